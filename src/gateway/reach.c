#include "gateway/reach.h"

#include "base/text.h"
#include "policy/address_class.h"

/* Behind a proxy there is often no DNS for the outside, and not even a prompt refusal. */
enum { RESOLVER_PATIENCE_MS = 2000, SLOW_RESOLVER_PATIENCE_MS = 100 };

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

static void begin_tunnel(struct reach *r, bool by_name)
{
    struct tunnel *t = &r->tunnel;
    char address[ADDR_TEXT_MAX];
    const char *host = by_name ? r->target.name : addr_text(&r->target.address, address);

    if (!r->plain_http || !proxies_take_requests(&r->dial.g->proxies, &r->dial.g->policy, &r->target))
        text_format(t->authority, sizeof t->authority, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
                    r->target.port);
    t->dial = r->dial;
    r->tunnelling = true;
}

/* `count` may be 0: the proxy may know a name that our resolver does not. */
static enum reach_result judge_for_proxy(struct reach *r, const struct addr *addresses, size_t count,
                                         struct decision *d)
{
    const struct gateway *g = r->dial.g;
    struct net_target found[LOOKUP_ADDRESSES_MAX];

    for (size_t i = 0; i < count; i++) {
        found[i] = r->target;
        found[i].has_address = true;
        found[i].address = addresses[i];
        found[i].address_is_own = addr_is_own(&addresses[i]);
    }
    enum proxy_route route = proxies_route(&g->proxies, &g->policy, &r->target, found, count, d);
    if (route == PROXY_DENIED)
        return REACH_DENIED;
    if (route == PROXY_DIRECT) {
        struct addr loopback[LOOKUP_ADDRESSES_MAX];
        size_t n = 0;

        for (size_t i = 0; i < count; i++)
            if (address_class(&addresses[i]) == ADDRESS_LOOPBACK)
                loopback[n++] = addresses[i];
        return judge_addresses(r, loopback, n, d);
    }
    if (count > 0)
        r->target = found[0];
    begin_tunnel(r, route == PROXY_BY_NAME);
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

    r->tunnel.proxy = is_loopback(r) ? NULL : proxies_find(&dial->g->proxies, &r->target);
    if (!is_loopback(r) && r->target.has_address)
        return (r->tunnel.proxy ? judge_for_proxy : judge_addresses)(r, &r->target.address, 1, d);
    if (!dial->inside && !net_decide(&dial->g->policy, &r->target, d))
        return REACH_DENIED;
    if (is_loopback(r))
        return choose_loopback(r);
    if (lookup_start(&dial->g->loop, r->target.name, dial->wake, dial->owner, &r->lookup, err) < 0)
        return REACH_FAILED;
    if (r->tunnel.proxy)
        timer_set(dial->timer, dial->g->resolver_is_slow ? SLOW_RESOLVER_PATIENCE_MS : RESOLVER_PATIENCE_MS);
    return REACH_WAITING;
}

static enum reach_result step_lookup_for_proxy(struct reach *r, struct decision *d)
{
    const struct lookup *l = r->lookup;
    struct gateway *g = r->dial.g;

    if (!l->done && !(r->dial.timer->expired && proxies_take_name(&g->proxies, &g->policy, &r->target)))
        return REACH_WAITING;
    g->resolver_is_slow = !l->done;
    timer_cancel(r->dial.timer);
    enum reach_result result = judge_for_proxy(r, l->addresses, l->count, d);
    lookup_free(MOVE(r->lookup));
    return result;
}

/* As a denial, so that the person hears of it: a TLS client would report only a reset. */
static enum reach_result step_tunnel(struct reach *r, struct watch **ret, struct decision *d,
                                     struct error *err)
{
    struct tunnel *t = &r->tunnel;
    int code = tunnel_step(t, ret, err);

    if (code == 0 || code == -EINPROGRESS)
        return code == 0 ? REACH_CONNECTED : REACH_WAITING;
    tunnel_explain(t->proxy, &r->target, t->answer.status, err->text, d);
    tunnel_stop(t);
    return REACH_DENIED;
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
        result = r->tunnel.proxy ? step_lookup_for_proxy(r, ret_denial) : step_lookup(r, ret_denial, err);
    else if (r->dial.count == 0 && !r->tunnelling)
        result = judge_target(r, ret_denial, err);
    if (r->tunnelling)
        return step_tunnel(r, ret, ret_denial, err);
    return result == REACH_WAITING && r->dial.count > 0 ? step_dial(r, ret, err) : result;
}

const struct proxy *reach_proxy(const struct reach *r)
{
    return r->tunnelling && !*r->tunnel.authority ? r->tunnel.proxy : NULL;
}

void reach_stop(struct reach *r)
{
    lookup_free(MOVE(r->lookup));
    dial_stop(&r->dial);
    tunnel_stop(&r->tunnel);
}
