#include "gateway/reach.h"

void reach_init(struct reach *r, struct gateway *g, const struct net_target *target, struct timer *timer,
                void (*wake)(void *), void *owner)
{
    *r = (struct reach){
        .target = *target,
        .dial = { .g = g, .port = target->port, .timer = timer, .wake = wake, .owner = owner },
    };
}

/* Chooses which of the allowed addresses a report will give. */
static void settle_address(struct reach *r, size_t index)
{
    r->target.has_address = true;
    r->target.address = r->dial.addresses[index];
    r->target.address_is_own = r->is_own[index];
}

/* Every address outside comes through here before it is dialled. One that is allowed is enough. */
static enum reach_result judge_addresses(struct reach *r, const struct addr *addresses, size_t count,
                                         struct decision *first)
{
    struct decision later;

    for (size_t i = 0; i < count; i++) {
        struct net_target t = r->target;

        t.has_address = true;
        t.address = addresses[i];
        t.address_is_own = addr_is_own(&t.address);
        if (net_decide(&r->dial.g->policy, &t, i == 0 ? first : &later)) {
            r->is_own[r->dial.count] = t.address_is_own;
            r->dial.addresses[r->dial.count++] = t.address;
        }
    }
    if (r->dial.count == 0)
        return REACH_DENIED;
    settle_address(r, 0);
    return REACH_WAITING;
}

static bool is_loopback(const struct reach *r)
{
    return r->dial.inside || net_target_is_loopback(&r->target);
}

/* A server may listen on either address, whichever the client chose. */
static enum reach_result choose_loopback(struct reach *r)
{
    sa_family_t chosen = r->target.address.family;

    r->dial.addresses[r->dial.count++] = addr_loopback(chosen);
    r->dial.addresses[r->dial.count++] = addr_loopback(chosen == AF_INET ? AF_INET6 : AF_INET);
    return REACH_WAITING;
}

static enum reach_result judge_target(struct reach *r, struct decision *d, struct error *err)
{
    struct dial *dial = &r->dial;

    if (!is_loopback(r) && r->target.has_address)
        return judge_addresses(r, &r->target.address, 1, d);
    if (!dial->inside && !net_decide(&dial->g->policy, &r->target, d))
        return REACH_DENIED;
    if (is_loopback(r))
        return choose_loopback(r);
    if (lookup_start(&dial->g->loop, r->target.name, dial->wake, dial->owner, &r->lookup, err) < 0)
        return REACH_FAILED;
    return REACH_WAITING;
}

static enum reach_result step_lookup(struct reach *r, struct decision *d, struct error *err)
{
    const struct lookup *l = r->lookup;

    if (!l->done)
        return REACH_WAITING;
    if (l->failure && error_set(err, -EHOSTUNREACH, "%s", l->failure) < 0)
        return REACH_FAILED;
    enum reach_result result = judge_addresses(r, l->addresses, l->count, d);
    lookup_free(MOVE(r->lookup));
    return result;
}

static enum reach_result step_dial(struct reach *r, struct watch **ret, struct error *err)
{
    size_t reached;
    int code = dial_step(&r->dial, ret, &reached, err);

    if (code < 0)
        return code == -EINPROGRESS ? REACH_WAITING : REACH_FAILED;
    if (!is_loopback(r))
        settle_address(r, reached);
    return REACH_CONNECTED;
}

enum reach_result reach_step(struct reach *r, struct watch **ret, struct decision *ret_denial,
                             struct error *err)
{
    enum reach_result result = REACH_WAITING;

    if (r->lookup)
        result = step_lookup(r, ret_denial, err);
    else if (r->dial.count == 0)
        result = judge_target(r, ret_denial, err);
    return result == REACH_WAITING && r->dial.count > 0 ? step_dial(r, ret, err) : result;
}

void reach_stop(struct reach *r)
{
    lookup_free(MOVE(r->lookup));
    dial_stop(&r->dial);
}
