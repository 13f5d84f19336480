/* policies: a policy from text, as the loader reads a file of the user's. `extends` is passed over, since it
 * names other files. */
#pragma once

#include "fuzz.h"
#include "policy/policy.h"

MUST_USE bool policy_of(struct arena *a, struct slice text, struct policy *ret);

/* For a target's own policy. It is read once, and lasts: pass the same *cache each time. */
const struct policy *policy_kept(const char *text, struct policy *cache);

/* As the gateway gets it. */
MUST_USE bool network_of(const struct policy *p, struct net_policy *ret);
