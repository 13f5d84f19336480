/* decide: the one function that says whether a connection may be made. Pure.
 *
 * Trust:     the target is chosen by the workload, and its address by whoever runs its DNS.
 * Invariant: the gateway and `paddock why` both ask here, so they cannot disagree. */
#pragma once

#include "policy/host.h"
#include "policy/net.h"
#include "policy/program.h"
#include "proto/decision.h"

enum { TARGET_TEXT_MAX = HOST_NAME_BYTES + 8 };

struct net_target {
    char name[HOST_NAME_BYTES]; /* normalised; empty when the workload dialled an address */
    uint16_t port;
    bool has_address; /* false until a name has been looked up */
    struct addr address;
    bool address_is_own;    /* one of this machine's interfaces has it */
    bool approved;          /* the user has said yes to this connection */
    struct program program; /* that connects to it */
};

/* HOST:PORT, as a person types it. A numeric spelling of an address becomes that address. */
MUST_USE int net_target_parse(struct slice text, struct net_target *ret, struct error *err);

bool net_target_is_loopback(const struct net_target *t);
bool net_target_equal(const struct net_target *a, const struct net_target *b);

/* HOST:PORT, which is also a rule for exactly that. Returns `out`. */
const char *net_target_text(const struct net_target *t, char out[TARGET_TEXT_MAX]);

/* The narrowest rule that a person would write for the target. Returns `out`. */
const char *net_target_as_rule(const struct net_target *t, char out[TARGET_TEXT_MAX]);

/* Whether an entry of the allow or the deny list is about the target. */
bool net_rule_covers(const struct net_rule *rule, const struct net_target *t);

/* Whether a deny entry that was added during the run gives way, for this target, to a later allow. */
bool net_deny_is_lifted(const struct net_policy *p, const struct net_rule *deny, const struct net_target *t);

/* Whether the user has answered this decision's question with a yes for the whole run. */
bool net_is_granted(const struct net_policy *p, const struct decision *d);

/* Whether one of the rules, read as an allow rule, names the target. */
bool net_rules_reach(const struct net_rules *rules, const struct net_target *t);

/* Whether an entry lets the target lead to a private address. */
bool net_may_be_private(const struct net_policy *p, const struct net_target *t);

/* Whether the run is permissive towards the target. It never is towards those, or a host that gets a secret.
 */
bool net_is_lenient(const struct net_policy *p, const struct net_target *t);

/* Ask before looking a name up, and again for each address before dialling it.
 * A loopback address or `localhost` is judged by host_ports. Fills *ret either way.
 * What would be asked about is a denial, with ret->askable set. */
bool net_decide(const struct net_policy *p, const struct net_target *t, struct decision *ret);

/* For an allowed connection that has begun a TLS handshake: may it ask the server for `name`?
 * Many sites share an address, and that name picks among them. Fills *ret only on a denial. */
bool net_decide_tls_name(const struct net_policy *p, const struct net_target *t, struct slice name,
                         struct decision *ret);

/* Denials that no rule can lift: for one of the gateway's limits, and for a handshake that cannot be read. */
void net_deny(const struct net_target *t, const char *reason, struct decision *ret);
void net_deny_tls(const struct net_target *t, const char *fault, struct decision *ret);
