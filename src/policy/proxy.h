/* proxy: the user's own HTTP proxy, and which allowed connections go through it. No I/O.
 *
 * Trust:     the proxy is the user's choice, but it resolves names out of our sight.
 * Invariant: a proxy's URL may hold a password, so no message quotes one.
 *            The proxy is given a name only if the policy lists it; any other goes as its judged address. */
#pragma once

#include "policy/decide.h"
#include "policy/policy.h"

struct proxy {
    struct net_target server;
    const char *authorization; /* the value of Proxy-Authorization, or NULL */
    const char *shown;         /* http://HOST:PORT */
    const char *source;        /* the variable, or the line of policy, that names it */
};

struct proxies {
    const struct proxy *plain, *other; /* for port 80, and for every other. NULL: directly */
    const char *except;                /* as in NO_PROXY */
    bool any_name;                     /* it is trusted with names that the policy does not list */
};

/* [http://][USER[:PASSWORD]@]HOST[:PORT][/] */
MUST_USE int proxy_parse(struct arena *a, struct slice url, const char *source, const struct proxy **ret,
                         struct error *err);

/* The check of network.proxy. It takes the password out of the entry's text and node. */
MUST_USE int proxy_check(struct arena *a, struct entry *e, struct error *err);

/* Whether that entry's file holds a password. */
bool proxy_entry_has_password(const struct entry *e);

/* The policy's choice, or else that of the usual variables, which `variable` looks up. */
MUST_USE int proxies_choose(const struct policy *p, char *(*variable)(const char *), struct proxies *ret,
                            struct error *err);

enum { PROXIES_BYTES_MAX = 1024 * 1024 };

void proxies_encode(const struct proxies *p, struct buf *out);
MUST_USE int proxies_decode(struct arena *a, struct slice bytes, struct proxies *ret, struct error *err);

/* proxy_route.c */

/* One item of `except`: "*", a domain with its subdomains, an address or a range, and perhaps a port. */
bool proxy_exception_is_valid(struct slice item);

/* NULL if the target is reached directly. */
const struct proxy *proxies_find(const struct proxies *p, const struct net_target *t);

/* Whether the proxy may be asked for the target by its name. */
bool proxies_take_name(const struct proxies *p, const struct net_policy *policy, const struct net_target *t);

/* Whether plain HTTP for the target goes to the proxy request by request, and not through a tunnel. */
bool proxies_take_requests(const struct proxies *p, const struct net_policy *policy,
                           const struct net_target *t);

enum proxy_route { PROXY_DENIED, PROXY_DIRECT, PROXY_BY_NAME, PROXY_BY_ADDRESS };

/* For an allowed target that has a proxy. `found` is the target once for each address that it has here;
 * there may be none. Fills *ret on a denial. */
enum proxy_route proxies_route(const struct proxies *p, const struct net_policy *policy,
                               const struct net_target *t, const struct net_target *found, size_t count,
                               struct decision *ret);
