/* Whether an allowed connection goes through the proxy, and under what name. */
#include "policy/proxy.h"

#include "base/text.h"
#include "policy/address_class.h"
#include "policy/shortlist.h"

/* Names that mean the proxy's own machine, or its cloud's metadata service, though they mean nothing here. */
static const char inward_names[] =
    "instance-data instance-data.ec2.internal ip6-localhost ip6-loopback localhost4 "
    "localhost6 localhost.localdomain metadata metadata.goog metadata.google.internal";

struct exception {
    bool any;
    char domain[HOST_NAME_BYTES]; /* empty: it is a range */
    struct cidr range;
    uint16_t port; /* 0: all */
};

static bool parse_exception(struct slice item, struct exception *ret)
{
    struct slice host, port;
    struct error fault;

    *ret = (struct exception){ 0 };
    if (host_split(item, &host, &port, &fault) < 0 ||
        (port.len > 0 && net_port_parse(port, &ret->port, &fault) < 0))
        return false;
    ret->any = slice_is(host, "*");
    if (ret->any || cidr_parse(host, &ret->range))
        return true;
    if (!slice_skip(&host, "*."))
        (void)slice_skip(&host, ".");
    return host_name_parse(host, ret->domain, &fault) == 0;
}

bool proxy_exception_is_valid(struct slice item)
{
    return parse_exception(item, &(struct exception){ 0 });
}

static bool matches(const struct exception *e, const struct net_target *t)
{
    if (e->port != 0 && e->port != t->port)
        return false;
    if (e->any)
        return true;
    if (*e->domain)
        return text_is(t->name, e->domain) || host_is_below(t->name, e->domain);
    return !*t->name && cidr_has(&e->range, &t->address);
}

/* NO_PROXY has no standard, and so what cannot be read there is passed over, as other programs do. */
static bool is_excepted(struct slice list, const struct net_target *t)
{
    struct slice group, item;
    struct exception e;

    while (slice_next_field(&list, ',', &group))
        while (slice_next_field(&group, ' ', &item))
            if (item.len > 0 && parse_exception(item, &e) && matches(&e, t))
                return true;
    return false;
}

const struct proxy *proxies_find(const struct proxies *p, const struct net_target *t)
{
    const struct proxy *proxy = t->port == 80 ? p->plain : p->other;

    return !proxy || net_target_is_loopback(t) || is_excepted(slice_of(p->except), t) ? NULL : proxy;
}

/* Under "*" or `open` the workload may pick a name whose DNS it runs, and answer the proxy otherwise than us.
 */
bool proxies_take_name(const struct proxies *p, const struct net_policy *policy, const struct net_target *t)
{
    struct shortlist near = shortlist_for(&policy->allow, t);
    bool listed = p->any_name || t->approved;

    for (const struct net_rule *rule; !listed && (rule = shortlist_next(&near));)
        listed = rule->kind != NET_RULE_ANY && net_rule_covers(rule, t);
    return listed && *t->name && !text_among(t->name, inward_names);
}

/* A proxy takes the host from the request's URL, so that cannot hold an address in place of a name. */
bool proxies_take_requests(const struct proxies *p, const struct net_policy *policy,
                           const struct net_target *t)
{
    return t->port == 80 && proxies_find(p, t) && (!*t->name || proxies_take_name(p, policy, t));
}

static enum proxy_route deny_unresolved(const struct net_target *t, struct decision *ret)
{
    net_deny(t, "its name has no address here, so where the proxy would connect cannot be checked", ret);
    if (!text_among(t->name, inward_names))
        text_format(
            ret->cure, sizeof ret->cure,
            "--allow %s, or `network: {proxy: {any_name: true}}` if the proxy refuses internal addresses",
            ret->target);
    return PROXY_DENIED;
}

enum proxy_route proxies_route(const struct proxies *p, const struct net_policy *policy,
                               const struct net_target *t, const struct net_target *found, size_t count,
                               struct decision *ret)
{
    bool by_name = proxies_take_name(p, policy, t), loopback = false;

    if (count == 0)
        return by_name ? PROXY_BY_NAME : deny_unresolved(t, ret);

    /* Every one, as the proxy may pick any. */
    for (size_t i = 0; i < count; i++) {
        if (!net_decide(policy, &found[i], ret))
            return PROXY_DENIED;
        loopback = loopback || address_class(&found[i].address) == ADDRESS_LOOPBACK;
    }
    if (loopback)
        return PROXY_DIRECT; /* the proxy's loopback is not the one that was allowed */
    return by_name ? PROXY_BY_NAME : PROXY_BY_ADDRESS;
}
