#include "gateway/http/transit.h"

#include "base/text.h"
#include "gateway/http/pool.h"
#include "gateway/rules.h"
#include "policy/request/decide.h"
#include "proto/http_check.h"

enum { TRIES_MAX = 3, INTERIM_MAX = 100 };

unsigned stages_for(const struct gateway *g, const struct net_target *t)
{
    unsigned taking_part = 0;

    for (size_t i = 0; stages[i]; i++)
        taking_part |= (unsigned)stages[i]->inspects(g, t) << i;
    return taking_part;
}

void transit_report(struct transit *t)
{
    gateway_report(t->x.g, &t->x.decision);
    t->reported = true;
}

/* For a request that was allowed, and for which a name may have been looked up. */
static void report_unsent(struct transit *t)
{
    if (!t->site || t->reported)
        return;
    text_format(t->x.decision.reason, sizeof t->x.decision.reason, "the client left before it could be sent");
    transit_report(t);
}

void transit_cancel(struct transit *t)
{
    pool_withdraw(t);
    t->cancelled = true;
    t->up.state = LEG_BROKEN;
    task_wake(t->up.from);
    task_wake(t->up.to);
    task_wake(&t->task);
}

void exchange_wake(struct exchange *x)
{
    struct transit *t = transit_of(x);

    t->up.waiting = t->down.waiting = false;
    task_wake(&t->task);
}

void exchange_persist(struct exchange *x)
{
    transit_of(x)->persistent = true;
}

static void advance(struct transit *t, struct leg *l)
{
    struct error err;
    int r = leg_judge(l, &err);

    if (r == STAGE_HOLD && l == &t->up)
        transit_proceed(t);
    if (r == STAGE_PASS)
        leg_open(l);
    if (r == STAGE_PASS && l == &t->up && !t->cancelled)
        pool_submit(t);
    if (r == STAGE_ANSWERED && (!t->reported || !t->x.decision.allow))
        transit_report(t);
    if (r < 0 && t->cancelled) { /* a stage's answer failed half way */
        t->down.state = LEG_BROKEN;
        transit_report(t);
    } else if (r < 0 && l == &t->up) {
        transit_refuse_unread(t, &err);
    } else if (r < 0) {
        transit_fail(t, err.text);
    }
}

/* Whether there is something left to do for a client that has gone. */
static bool is_owed(const struct transit *t)
{
    if (t->cancelled || !t->up.received || t->down.state > LEG_OPEN)
        return false;
    return t->persistent ||
           (!t->withdrawn && !t->up.delivered && !(t->x.websocket && t->up.state == LEG_OPEN));
}

static void transit_free(struct transit *t)
{
    struct inspection *all = &t->x.g->inspection;

    for (size_t i = 0; stages[i]; i++)
        if (t->states[i] && stages[i]->finish)
            stages[i]->finish(&t->x, t->states[i]);
    leg_stop(&t->up);
    leg_stop(&t->down);
    task_cancel(&t->task);
    TAILQ_REMOVE(&all->transits, t, link);
    all->n_transits--;
    arena_free(t->x.arena);
}

static void run(void *owner)
{
    struct transit *t = owner;
    bool orphaned = !t->down.to;

    if (t->up.state == LEG_HELD && (!orphaned || is_owed(t)))
        advance(t, &t->up);
    if (t->down.state == LEG_HELD && !t->cancelled)
        advance(t, &t->down);
    if (!orphaned)
        return;
    (void)leg_take(&t->down, SIZE_MAX);
    if (!t->cancelled && !is_owed(t)) {
        report_unsent(t);
        transit_cancel(t);
    }
    if (t->cancelled && !t->up.to)
        transit_free(t);
}

int transit_new(struct gateway *g, const struct route *route, struct task *front, struct transit **ret,
                struct error *err)
{
    AUTO(arena) a = arena_new();
    struct transit *t = a ? arena_alloc(a, sizeof *t) : NULL;

    if (!t)
        return error_nomem(err);
    t->route = *route;
    t->x.g = g;
    t->x.arena = MOVE(a);
    t->x.target = &t->route.target;
    t->x.secure = route->secure;
    t->x.request.held.max = t->x.response.held.max = 2 * (size_t)HELD_BODY_MAX; /* and what was on its way */
    t->up = (struct leg){ t, &t->x.request, .from = front };
    t->down = (struct leg){ t, &t->x.response, .to = front };
    t->task = (struct task){ &g->inspection.tasks, run, t };
    TAILQ_INSERT_TAIL(&g->inspection.transits, t, link);
    g->inspection.n_transits++;
    *ret = t;
    return 0;
}

/* Many sites share an address and a certificate, and this name picks among them. */
static bool names_target(struct slice authority, const struct route *r)
{
    struct slice host, port_text;
    char name[HOST_NAME_BYTES];
    uint16_t port = r->secure ? 443 : 80;
    struct addr address;
    struct error err;

    if (host_split(authority, &host, &port_text, &err) < 0 ||
        (port_text.len > 0 && net_port_parse(port_text, &port, &err) < 0) || port != r->target.port)
        return false;
    if (net_target_is_loopback(&r->target) && host_name_parse(host, name, &err) == 0)
        return host_is_localhost(name);
    if (*r->target.name)
        return host_name_parse(host, name, &err) == 0 && text_is(name, r->target.name);
    return addr_parse(host, &address) && addr_equal(&address, &r->target.address);
}

static int admit(struct transit *t, struct error *err)
{
    if (!names_target(t->x.request.head.authority, &t->route))
        return error_set(err, -EACCES, "its Host is not the host and port that were dialled");
    if (t->x.g->inspection.n_transits > TRANSITS_MAX)
        return error_set(err, -ENOBUFS, "the limit of %d inspected requests at once is reached",
                         TRANSITS_MAX);
    for (size_t i = 0; stages[i]; i++) {
        if (i == STAGES_MAX)
            return error_set(err, -E2BIG, "there are more than %d stages", STAGES_MAX);
        if (t->route.stages & 1U << i && !(t->states[i] = arena_alloc(t->x.arena, stages[i]->state_size)))
            return error_nomem(err);
    }
    return 0;
}

static void begin(struct leg *l, const struct http_head *head, int64_t length)
{
    l->message->head = *head;
    l->message->length = length;
    l->declared = length != LENGTH_UNKNOWN;
    l->state = LEG_HELD;
    task_wake(&l->transit->task);
}

void transit_request(struct transit *t, const struct http_head *head, int64_t length, bool websocket)
{
    struct error err;

    begin(&t->up, head, length);
    t->x.websocket = websocket;
    t->x.decision = (struct decision){ .allow = true };
    request_describe(t->x.target, t->x.secure, head, &t->x.decision);
    memcpy(t->x.decision.rule, t->route.rule, sizeof t->route.rule);
    if (admit(t, &err) < 0)
        transit_refuse_unread(t, &err);
    else if (!rules_admit_again(t->x.g, t->x.target, &t->x.flow, &t->x.decision))
        transit_end_with(t, 403, &t->x.decision);
}

void transit_response(struct transit *t, const struct http_head *head, int64_t length)
{
    if (t->cancelled)
        return;
    if (head->status == 101 && !t->x.websocket) {
        transit_fail(t, "the server switched protocols unasked");
    } else if (head->status >= 200 || head->status == 101) {
        begin(&t->down, head, length);
        t->down.bodiless = http_is_bodiless(t->x.request.head.method, head->status);
        t->up.replayable = false;
    } else if (++t->interim > INTERIM_MAX) {
        transit_fail(t, "the server sent interim responses without end");
    } else if (head->status == 100) {
        transit_proceed(t);
    }
}

void transit_proceed(struct transit *t)
{
    t->proceed = true;
    if (!t->up.received)
        task_wake(t->up.from);
}

bool transit_take_continue(struct transit *t)
{
    /* An empty body needs no leave. But without it, botocore misreads the connection's next response. */
    bool empty = t->up.received && t->x.request.length == 0 && !t->down.head_sent;

    if (t->continued || (!empty && (!t->proceed || t->up.received || t->down.state != LEG_AWAITED)))
        return false;
    t->continued = true;
    return http_lists(&t->x.request.head, "expect", "100-continue");
}

bool transit_is_idempotent(const struct transit *t)
{
    static const char *const methods[] = { "GET", "HEAD", "OPTIONS", "PUT", "DELETE" };

    for (size_t i = 0; i < COUNT(methods); i++)
        if (slice_is(t->x.request.head.method, methods[i]))
            return true;
    return false;
}

void transit_attach(struct transit *t, struct task *back, const struct net_target *reached)
{
    t->up.to = t->down.from = back;
    t->tries++;
    task_wake(back);
    if (t->reported)
        return;
    if (reached->has_address)
        addr_text(&reached->address, t->x.decision.address);
    gateway_gather_report(t->x.g, &t->x.decision); /* peer_flush sends it before the request */
    t->reported = true;
}

bool transit_retry(struct transit *t)
{
    if (t->cancelled || !t->up.replayable || t->up.replay.failed || t->tries == TRIES_MAX)
        return false;
    t->up.to = t->down.from = NULL;
    leg_rewind(&t->up);
    if (!t->cancelled)
        pool_submit(t);
    return true;
}

void transit_delivered(struct transit *t)
{
    t->up.delivered = true;
    if (!t->down.to)
        task_wake(&t->task);
}

void transit_front_leaves(struct transit *t, bool withdrawn)
{
    t->up.from = t->down.to = NULL;
    t->withdrawn = withdrawn;
    task_wake(&t->task);
}

void transit_back_leaves(struct transit *t)
{
    t->up.to = t->down.from = NULL;
    t->up.state = LEG_BROKEN;
    task_wake(t->up.from);
    task_wake(&t->task);
}

bool transits_owe(const struct inspection *all)
{
    for (const struct transit *t = TAILQ_FIRST(&all->transits); t; t = TAILQ_NEXT(t, link))
        if (is_owed(t))
            return true;
    return false;
}

void transits_abandon(struct inspection *all)
{
    for (struct transit *t = TAILQ_FIRST(&all->transits); t; t = TAILQ_NEXT(t, link))
        report_unsent(t);
}
