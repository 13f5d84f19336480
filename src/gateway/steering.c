#include "gateway/steering.h"

#include "base/file.h"
#include "gateway/connection.h"
#include "gateway/http/front.h"
#include "gateway/http/pool.h"
#include "policy/request/decide.h"

bool steering_lets_stay(const struct gateway *g, const struct net_target *t, unsigned has,
                        struct decision *ret_denial)
{
    struct decision d;

    if (!net_decide(&g->policy, t, &d)) {
        *ret_denial = d;
        ret_denial->askable = ASK_NEVER;
        text_format(ret_denial->reason, sizeof ret_denial->reason, "it was cut: %.600s", d.reason);
        return false;
    }
    if ((stages_for(g, t) & ~has) == 0)
        return true;
    net_deny(t, "it was cut, since the host's requests are inspected from now on", ret_denial);
    return false;
}

/* Its body may be gone, so a request that the rule would have to read is cut too. */
static bool may_be_denied_by(const struct net_rule *rule, const struct exchange *x)
{
    struct net_rule only = *rule;
    struct net_policy p = { .preset = NET_OPEN, .deny = { &only, 1 } };
    bool bodiless = x->websocket || x->request.length == 0;
    struct net_request q = { x->target, &x->request.head, x->secure, x->websocket,
                             bodiless ? BODY_NONE : BODY_UNKNOWN };
    struct request_verdict v;
    struct error err;

    if (!rule->scope || rule->audit || !net_rule_covers(rule, x->target))
        return false;
    return request_decide(&p, &q, &v, &err) < 0 || !v.decision.allow || *v.decision.reason;
}

/* The words are not taken from the request, which by now may hold a secret. */
static void review_requests(struct gateway *g, const struct net_rule *new_deny)
{
    for (struct transit *t = TAILQ_FIRST(&g->inspection.transits); t; t = TAILQ_NEXT(t, link)) {
        struct decision d;

        if (t->cancelled || t->up.state == LEG_AWAITED)
            continue;
        if (!steering_lets_stay(g, t->x.target, t->route.stages, &d)) {
            memcpy(d.kind, t->x.decision.kind, sizeof d.kind);
            memcpy(d.target, t->x.decision.target, sizeof d.target);
            transit_end_with(t, 403, &d);
        } else if (new_deny && may_be_denied_by(new_deny, &t->x)) {
            transit_refuse(t, 403, "it was cut, since a new deny rule may match it");
        }
    }
}

int steering_take_policy(struct gateway *g, int fd, struct error *err)
{
    AUTO_FD owned = fd;
    AUTO_BUF bytes = BUF_INIT(256 * MIB);
    AUTO(arena) a = arena_new();
    struct net_policy p;

    if (!a)
        return error_nomem(err);
    if (fd_read_all(owned, &bytes, err) < 0 || net_policy_decode(a, buf_slice(&bytes), &p, err) < 0)
        return err->code;

    bool denies_more = p.deny.len > g->policy.deny.len;
    p.rules = g->policy.rules;
    p.history = g->policy.history;
    g->policy = p;
    arena_free(g->policy_arena);
    g->policy_arena = MOVE(a);

    connections_review(g);
    review_requests(g, denies_more ? &p.deny.items[p.deny.len - 1] : NULL);
    fronts_review(g);
    backs_review(g);
    gateway_flush_reports(g);
    gateway_tell(g, MSG_READY, 0, slice_of(""));
    return 0;
}
