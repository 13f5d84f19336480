#include "gateway/stages/judge.h"

#include "gateway/approval.h"
#include "gateway/http/front.h"
#include "gateway/stages/confined.h"
#include "gateway/stages/rebuff.h"
#include "proto/inflate.h"

struct judge {
    struct inflater *inflater;
    struct buf decoded;
    size_t fed; /* how much of the held body the inflater has had */
    bool reading;
    struct error fault; /* why no more of the body can be read, if its code is set */

    struct exchange *x;
    struct waiter waiter;
    bool answered;
    char refusal[200]; /* empty for a yes */
};

static bool inspects(const struct gateway *g, const struct net_target *t)
{
    return request_rules_apply(&g->policy, t) || deed_needs_requests(&g->policy.rules, t) ||
           confined_inspects(g, t);
}

static int too_large(struct error *err)
{
    return error_set(err, -EMSGSIZE, "more than %zu MiB of its body would have to be read",
                     INSPECTED_BODY_MAX / MIB);
}

static int decompress(struct judge *j, const struct message *m, struct error *err)
{
    struct slice news = buf_slice(&m->held), old;

    if (!j->inflater && inflater_new(coding_of(&m->head), &j->inflater, err) < 0)
        return err->code;
    if (!slice_take(&news, j->fed, &old))
        return error_set(err, -EINVAL, "its body has been changed");
    j->fed = m->held.len;
    j->decoded.max = INSPECTED_BODY_MAX;

    int full = inflater_next(j->inflater, &news, &j->decoded, err);
    if (full != 0)
        return full < 0 ? full : too_large(err);
    return m->complete ? inflater_end(j->inflater, err) : 0;
}

/* A fault leaves what could be read before it, which is enough for a push with a large pack. */
static void show_body(struct judge *j, const struct message *m, struct net_request *q)
{
    bool compressed = coding_of(&m->head) != CODING_IDENTITY;
    struct error fault;

    if (!j->fault.code && ((compressed && decompress(j, m, &fault) < 0) ||
                           (m->held.len > INSPECTED_BODY_MAX && too_large(&fault) < 0)))
        j->fault = fault;
    q->body = buf_slice(compressed ? &j->decoded : &m->held);
    q->body_fault = j->fault.code ? j->fault.text : NULL;
    q->extent = m->complete && !q->body_fault ? BODY_WHOLE : BODY_PART;
}

static bool is_get(const struct http_head *h)
{
    return slice_is(h->method, "GET") || slice_is(h->method, "HEAD");
}

/* Last, so that only what the other rules allow is counted. */
static int ask_history(struct exchange *x, const struct net_request *q, struct request_verdict *v,
                       struct error *err)
{
    const struct net_policy *p = &x->g->policy;
    struct deed deed = { 0 };

    if (deed_of_request(&p->rules, q, &deed, err) < 0)
        return err->code;
    x->flow.rules |= deed.matches;
    if (!history_judge(p->history, &deed, v->decision.allow, history_now(), &v->decision)) {
        v->dialect = deed.dialect;
        v->decision.askable = ASK_NEVER;
    }
    return 0;
}

static bool has_left(void *owner)
{
    return front_has_left(transit_of(((struct judge *)owner)->x));
}

static void resume(void *owner, const char *refusal)
{
    struct judge *j = owner;

    j->answered = true;
    text_format(j->refusal, sizeof j->refusal, "%s", refusal ? refusal : "");
    exchange_wake(j->x);
}

/* True while it waits. Otherwise *d has become final. */
static bool ask_user(struct exchange *x, struct judge *j, struct decision *d)
{
    if (!j->answered) {
        j->x = x;
        j->waiter = (struct waiter){ has_left, resume, j };
        if (approval_seek(x->g, &x->target->program, d, &j->waiter))
            return true;
        j->answered = d->allow;
    } else if (*j->refusal) {
        decision_refuse(d, j->refusal);
    } else {
        decision_approve(d);
    }
    return false;
}

/* -EAGAIN: it needs more of the body. */
static int decide(struct exchange *x, struct judge *j, const struct net_request *q, struct error *err)
{
    struct request_verdict v;
    bool has_history = x->g->policy.rules.len > 0;

    /* The user is not asked about what a history rule would deny anyway. */
    if (request_decide(&x->g->policy, q, &v, err) < 0 ||
        (v.decision.askable && has_history && ask_history(x, q, &v, err) < 0))
        return err->code;
    if (v.decision.allow && *j->refusal && has_left(j))
        return error_set(err, -ECANCELED, "%s", j->refusal); /* its retry must not be a second copy */
    if (v.decision.askable && ask_user(x, j, &v.decision))
        return STAGE_WAIT;
    if (v.decision.allow &&
        (confined_entitle(x, q, err) < 0 || (has_history && ask_history(x, q, &v, err) < 0)))
        return err->code;
    x->decision = v.decision;
    return v.decision.allow ? STAGE_PASS : rebuff(x, q, v.dialect, err);
}

static int request(struct exchange *x, void *state, struct error *err)
{
    const struct message *m = &x->request;
    struct net_request q = { x->target, &m->head, x->secure, x->websocket, BODY_PART };
    struct judge *j = state;

    if (x->websocket || m->length == 0 || (m->complete && m->held.len == 0))
        q.extent = BODY_NONE;
    else if (m->length == LENGTH_UNKNOWN && m->held.len == 0 && is_get(&m->head))
        return STAGE_HOLD; /* an HTTP/2 client may yet end it without a byte */

    /* Most verdicts need no body, and then none is decompressed. */
    if (!j->reading) {
        int result = decide(x, j, &q, err);
        if (result != -EAGAIN)
            return result;
        j->reading = true;
    }
    show_body(j, m, &q);

    int result = decide(x, j, &q, err);
    return result == -EAGAIN ? STAGE_HOLD : result;
}

static void finish(struct exchange *x, void *state)
{
    struct judge *j = state;

    (void)x;
    approval_leave(&j->waiter);
    inflater_free(j->inflater);
    buf_free(&j->decoded);
}

const struct stage stage_judge = {
    .inspects = inspects, .state_size = sizeof(struct judge), .request = request, .finish = finish
};
