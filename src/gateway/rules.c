#include "gateway/rules.h"

#include <poll.h>

#include "base/clock.h"

enum { STAMP_WAIT_MS = 10000 };

struct stamp_line {
    struct channel channel;
    uint32_t serial;
};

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

/* An answer to an earlier question, which came too late for that, says nothing about the tree now. */
static bool tree_has_stamp(void *context, struct slice stamp)
{
    struct stamp_line *line = context;
    int64_t deadline = clock_ms() + STAMP_WAIT_MS;
    struct error doubt;
    struct msg m;

    if (channel_say(&line->channel, MSG_NEED_STAMP, ++line->serial, &doubt) < 0)
        return false;
    for (int64_t left; (left = deadline - clock_ms()) > 0;) {
        if (poll(&(struct pollfd){ line->channel.fd, POLLIN }, 1, (int)left) <= 0)
            continue;
        if (channel_expect(&line->channel, MSG_STAMP, &m, &doubt) < 0)
            return false;
        if (m.number == line->serial)
            return history_is_stamp(stamp, m.body);
    }
    return false;
}

int rules_take_stamp_line(struct gateway *g, int fd, struct error *err)
{
    AUTO_FD owned = fd;
    struct stamp_line *line = arena_alloc(g->arena, sizeof *line);
    struct history *h = g->policy.history;

    if (!line)
        return error_nomem(err);
    if (!h || h->tree_has_stamp)
        return error_set(err, -EBADMSG, "the line for stamps arrived out of turn");
    line->channel = (struct channel){ fd_move(&owned), PARTY_GATEWAY, PARTY_AIDE };
    h->tree_has_stamp = tree_has_stamp;
    h->context = line;
    return 0;
}

static bool admit(struct gateway *g, const struct net_target *t, bool surely, struct flow *flow,
                  struct decision *ret_denial)
{
    const struct history_rules *rules = &g->policy.rules;

    if (rules->len == 0)
        return true;

    struct deed deed = { 0 };
    deed_of_connection(rules, t, &deed);
    for (size_t n = 0; !surely && n < rules->len; n++)
        if (rules->items[n].kind == ONLY_AFTER)
            deed.causes &= ~(UINT64_C(1) << n);
    deed.matches &= ~flow->rules;
    flow->rules |= deed.matches;
    net_deny(t, "", ret_denial);
    return history_judge(g->policy.history, &deed, true, history_now(), ret_denial);
}

bool rules_admit(struct gateway *g, const struct net_target *t, struct flow *flow,
                 struct decision *ret_denial)
{
    return admit(g, t, true, flow, ret_denial);
}

bool rules_admit_as_claimed(struct gateway *g, const struct net_target *t, struct flow *flow,
                            struct decision *ret_denial)
{
    return admit(g, t, false, flow, ret_denial);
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
