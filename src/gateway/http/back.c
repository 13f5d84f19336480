#include "gateway/http/pool.h"

#include <stdlib.h>

#include "base/text.h"
#include "gateway/meter.h"
#include "gateway/steering.h"

enum {
    HANDSHAKE_MS = 30000,
    IDLE_MS = 30000,
    FRESH_MS = 4000, /* Node.js and Apache close an idle connection after five seconds */
    LAST_BYTES_MS = 30000,
};

static void set_counted(bool *flag, bool value, size_t *count)
{
    *count = *count - *flag + value;
    *flag = value;
}

/* Keeps the site's list, the counts and the idle timer true. */
static void take_stock(struct back *b)
{
    const struct peer *p = &b->peer;
    bool room = p->protocol && p->protocol->has_room(p), idle = p->protocol && p->active == 0;

    if (b->listed && !room)
        TAILQ_REMOVE(&b->site->with_room, b, in_site);
    if (!b->listed && room) {
        TAILQ_INSERT_HEAD(&b->site->with_room, b, in_site);
        if (b->site->n_waiting > 0)
            task_wake(&b->site->task);
    }
    b->listed = room;
    if (idle && !b->idle) {
        b->idle_since = uv_now(&p->g->loop);
        timer_set(b->timer, p->g->inspection.n_idle_backs < IDLE_BACKS_MAX ? IDLE_MS : 0);
    }
    set_counted(&b->serving, p->protocol != NULL, &b->site->n_serving);
    set_counted(&b->idle, idle, &p->g->inspection.n_idle_backs);
}

static enum back_phase hang_up(struct back *b, const char *cause, const struct decision *denial)
{
    peer_hang_up(&b->peer, cause, denial);
    take_stock(b);
    timer_set(b->timer, LAST_BYTES_MS);
    return b->peer.wire.watch && !b->peer.must_reset ? BACK_CLOSING : BACK_OVER;
}

static enum back_phase give_up(struct back *b, unsigned status, const struct decision *denial,
                               const char *cause)
{
    char text[sizeof denial->reason];

    text_format(text, sizeof text, "the server cannot be reached: %s", cause);
    set_counted(&b->dialling, false, &b->site->n_dialling);
    site_fail(b->site, status, denial, text);
    return hang_up(b, text, denial);
}

static enum back_phase serve(struct back *b)
{
    bool http2 = b->site->speech == SPEAK_HTTP2 || tls_chose_http2(&b->peer.wire);
    struct error err;

    if (peer_speak(&b->peer, http2 ? &http2_back : &http1_back, &err) < 0)
        return give_up(b, 0, NULL, err.text);
    set_counted(&b->dialling, false, &b->site->n_dialling);
    b->site->one_by_one = !http2;
    take_stock(b);
    /* At once, so that a server that only hangs up uses up a request's tries, and is not dialled for ever. */
    site_dispatch(b->site);
    return BACK_SERVING;
}

static enum back_phase step_reach(struct back *b)
{
    struct gateway *g = b->peer.g;
    struct site *s = b->site;
    struct watch *server;
    struct decision d;
    struct error err;
    enum reach_result result = reach_step(&b->reach, &server, &d, &err);

    if (result == REACH_WAITING)
        return BACK_REACHING;
    if (result != REACH_CONNECTED)
        return result == REACH_DENIED ? give_up(b, 403, &d, "") : give_up(b, 0, NULL, err.text);
    wire_start(&b->peer.wire, server);
    if (!net_decide(&g->policy, &b->reach.target, &d))
        return give_up(b, 403, &d, ""); /* the policy has changed meanwhile */
    gateway_report(g, &d);
    b->peer.wire.traffic = meter_for(&s->target);
    b->peer.wire.traffic->connections++;
    b->peer.proxy = reach_proxy(&b->reach);
    if (!s->secure)
        return serve(b);
    if (tls_connect(g, &s->target, s->speech == SPEAK_EITHER, &b->notes, &b->peer.wire, &err) < 0)
        return give_up(b, 0, NULL, err.text);
    timer_set(b->timer, HANDSHAKE_MS);
    return BACK_SHAKING_HANDS;
}

static enum back_phase step_handshake(struct back *b)
{
    const struct wire *w = &b->peer.wire;
    struct decision d;
    char cause[200];

    if (tls_is_established(w))
        return serve(b);
    if (!w->ended && !b->timer->expired)
        return BACK_SHAKING_HANDS;
    if (tls_deny_server(w, &b->reach.target, &d))
        return give_up(b, 502, &d, "");
    if (b->notes.asked_certificate) {
        tls_deny_client_certificate(&b->reach.target, &d);
        return give_up(b, 502, &d, "");
    }
    text_format(cause, sizeof cause, "its TLS handshake failed: %s", w->ended ? tls_failure(w) : "timed out");
    return give_up(b, 0, NULL, cause);
}

/* Many servers ask for a client certificate and do without. One that insists hangs up after what TLS 1.3
 * makes look like a good handshake, or else, as nginx does, answers with one of these. */
static bool lacks_certificate(const struct back *b, bool hung_up)
{
    unsigned status = b->peer.first_status;

    return b->notes.asked_certificate && (status == 400 || status == 496 || (hung_up && !b->peer.wire.spoke));
}

static enum back_phase step_serving(struct back *b)
{
    struct peer *p = &b->peer;
    struct decision d;
    struct error err;
    bool over = p->protocol->step(p, &err) < 0;

    if (lacks_certificate(b, over && p->wire.ended)) {
        b->notes.asked_certificate = false;
        tls_deny_client_certificate(&b->reach.target, &d);
        if (!p->wire.spoke)
            return hang_up(b, "", &d);
        gateway_report(p->g, &d);
    }
    if (over)
        return hang_up(b, err.text, NULL);
    take_stock(b);
    return b->idle && b->timer->expired ? hang_up(b, "", NULL) : BACK_SERVING;
}

static enum back_phase step_closing(struct back *b)
{
    (void)fifo_take(&b->peer.wire.in, SIZE_MAX);
    peer_flush(&b->peer);
    return wire_is_flushed(&b->peer.wire) || b->timer->expired ? BACK_OVER : BACK_CLOSING;
}

static void back_free(struct back *b)
{
    struct inspection *all = &b->peer.g->inspection;

    TAILQ_REMOVE(&all->backs, b, link);
    all->n_backs--;
    b->site->n_backs--;
    reach_stop(&b->reach);
    timer_free(b->timer);
    peer_stop(&b->peer);
    free(b);
}

static void run(void *owner)
{
    static enum back_phase (*const steps[BACK_OVER])(struct back *) = {
        [BACK_REACHING] = step_reach,
        [BACK_SHAKING_HANDS] = step_handshake,
        [BACK_SERVING] = step_serving,
        [BACK_CLOSING] = step_closing,
    };
    struct back *b = owner;
    enum back_phase next = b->phase;

    if (b->phase != BACK_REACHING)
        wire_receive(&b->peer.wire);
    do {
        b->phase = next;
        next = steps[b->phase](b);
    } while (next != b->phase && next != BACK_OVER);
    if (next == BACK_OVER)
        back_free(b);
    else if (next != BACK_REACHING && next != BACK_CLOSING)
        peer_flush(&b->peer);
}

int back_add(struct site *s, struct error *err)
{
    struct inspection *all = &s->g->inspection;

    if (all->n_backs == BACKS_MAX)
        return error_set(err, -EMFILE, "the limit of %d connections to inspected servers is reached",
                         BACKS_MAX);
    struct back *b = malloc(sizeof *b);
    if (!b)
        return error_nomem(err);
    *b = (struct back){ .site = s, .peer = { s->g, { &all->tasks, run, b } }, .notes = { &s->session } };
    if (timer_new(&s->g->loop, task_wake, &b->peer.task, &b->timer, err) < 0) {
        free(b);
        return err->code;
    }
    reach_init(&b->reach, s->g, &s->target, b->timer, task_wake, &b->peer.task);
    b->reach.plain_http = !s->secure && s->speech == SPEAK_EITHER;
    TAILQ_INSERT_TAIL(&all->backs, b, link);
    all->n_backs++;
    s->n_backs++;
    set_counted(&b->dialling, true, &s->n_dialling);
    task_wake(&b->peer.task);
    return 0;
}

/* Some proxies, such as Tinyproxy, close after every response without saying so. */
static bool is_likely_to_close(const struct back *b)
{
    return uv_now(&b->peer.g->loop) - b->idle_since > FRESH_MS || (b->peer.proxy && b->peer.served > 0);
}

void back_offer(struct back *b, struct transit *t)
{
    struct peer *p = &b->peer;
    struct error err;

    /* What could not be sent again must not meet the server's close. HTTP/2 says what it has not seen. */
    if (p->protocol == &http1_back && !transit_is_idempotent(t) && is_likely_to_close(b)) {
        b->phase = hang_up(b, "", NULL); /* it is idle, so that is BACK_CLOSING */
        task_wake(&p->task);
        return;
    }
    pool_withdraw(t);
    p->wire.traffic->requests += t->tries == 0;
    if (p->protocol->carry(p, t, &err) < 0)
        transit_fail(t, err.text);
    else
        transit_attach(t, &p->task, &b->reach.target);
    take_stock(b);
}

void backs_review(struct gateway *g)
{
    for (struct back *b = TAILQ_FIRST(&g->inspection.backs), *next; b; b = next) {
        struct decision d;

        next = TAILQ_NEXT(b, link);
        if (steering_lets_stay(g, &b->reach.target, ~0U, &d))
            continue;
        b->peer.must_reset = b->peer.wire.watch != NULL;
        (void)(b->dialling ? give_up(b, 403, &d, "") : hang_up(b, "", &d));
        back_free(b);
    }
}

bool backs_owe(const struct inspection *all)
{
    for (const struct back *b = TAILQ_FIRST(&all->backs); b; b = TAILQ_NEXT(b, link))
        if (b->phase >= BACK_SERVING && !wire_is_flushed(&b->peer.wire))
            return true;
    return false;
}
