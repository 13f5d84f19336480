/* managed/network: the ceilings' part in the decisions. No I/O.
 *
 * A ceiling is a network policy of its own. What the run may do is what its policy and every ceiling allow,
 * so it does not matter where an entry of the policy came from, or when.
 *
 * Invariant: the ceilings are asked first. Their denial offers no cure, and is never put to the user. */
#pragma once

#include "policy/policy.h"
#include "policy/request/decide.h"

struct net_ceiling {
    enum key key; /* KEY_PRESET, KEY_ALLOW, KEY_HOST_PORTS or KEY_PUBLISH: the part of `most` that counts */
    struct origin origin;
    struct net_policy most;
};

/* `m` may be NULL. */
MUST_USE int ceilings_collect(struct arena *a, const struct managed *m, struct net_ceilings *ret,
                              struct error *err);
void ceilings_encode(const struct net_ceilings *all, struct buf *out);
MUST_USE int ceilings_decode(struct arena *a, struct slice *in, struct net_ceilings *ret, struct error *err);

/* For net_decide and net_decide_tls_name. They change *d only on a denial. */
bool ceilings_allow(const struct net_ceilings *all, const struct net_target *t, struct decision *d);
bool ceilings_allow_tls_name(const struct net_ceilings *all, const struct net_target *t, struct slice name,
                             struct decision *d);

/* For request_rules_apply and request_decide. The second returns 1 for a denial, which *ret then has. */
bool ceilings_judge_requests(const struct net_ceilings *all, const struct net_target *t);
MUST_USE int ceilings_deny_request(const struct net_ceilings *all, const struct net_request *q,
                                   struct request_verdict *ret, struct error *err);

/* The rest return the line that forbids the thing, or NULL. They are for refusing it early and clearly. */

const struct origin *ceilings_forbid_port(const struct net_ceilings *all, enum key key, uint16_t port);

/* An allow entry of which nothing is beneath some ceiling. */
const struct origin *ceilings_forbid_rule(const struct net_ceilings *all, const struct net_rule *rule);

/* An allow entry for every host, which would be the preset `open` by another name. */
const struct origin *ceilings_forbid_wildcard(const struct net_ceilings *all, const struct net_rule *rule);
