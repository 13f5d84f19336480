#include "gateway/rules.h"

int rules_take(struct gateway *g, uint32_t number, int fd, struct error *err)
{
    AUTO_FD owned = fd;
    struct history *h = g->policy.history;

    if (number == 0 && !h)
        return history_open(g->arena, fd_move(&owned), &g->policy.rules, false, &g->policy.history, err);
    if (!h || number == 0 || number > h->rules.len || h->alarms[number - 1] >= 0)
        return error_set(err, -EBADMSG, "an alarm arrived out of turn");
    h->alarms[number - 1] = fd_move(&owned);
    return 0;
}

bool rules_admit(struct gateway *g, const struct net_target *t, struct flow *flow,
                 struct decision *ret_denial)
{
    if (g->policy.rules.len == 0)
        return true;

    struct deed deed = { 0 };
    deed_of_connection(&g->policy.rules, t, &deed);
    deed.matches &= ~flow->rules;
    flow->rules |= deed.matches;
    net_deny(t, "", ret_denial);
    return history_judge(g->policy.history, &deed, true, history_now(), ret_denial);
}

bool rules_would_admit(struct gateway *g, const struct net_target *t, struct decision *d)
{
    struct deed deed = { 0 };

    if (g->policy.rules.len == 0)
        return true;
    deed_of_connection(&g->policy.rules, t, &deed);
    if (history_judge(g->policy.history, &deed, false, history_now(), d))
        return true;
    d->askable = ASK_NEVER;
    return false;
}

bool rules_admit_again(struct gateway *g, const struct net_target *t, struct flow *flow, struct decision *d)
{
    const struct history_rules *rules = &g->policy.rules;

    if (rules->len == 0)
        return true;

    struct deed deed = { 0 };
    deed_of_connection(rules, t, &deed);
    for (size_t n = 0; n < rules->len; n++)
        if (rules->items[n].kind == AT_MOST && !rules->items[n].of_bytes)
            deed.matches &= ~(UINT64_C(1) << n); /* it counts connections, and has counted this one */
    flow->rules |= deed.matches;
    return history_judge(g->policy.history, &deed, true, history_now(), d);
}
