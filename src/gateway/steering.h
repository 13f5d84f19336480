/* steering: the policy changes while connections are open.
 *
 * Invariant: by the time the supervisor hears that a change is in force, all that it forbids has been cut.
 *            The history rules and their memory never change. */
#pragma once

#include "gateway/gateway.h"
#include "policy/decide.h"

/* For a further MSG_NET_POLICY. Takes `fd`. */
MUST_USE int steering_take_policy(struct gateway *g, int fd, struct error *err);

/* Whether a connection that is open, with the stages in `has`, is still one that the policy would make. */
bool steering_lets_stay(const struct gateway *g, const struct net_target *t, unsigned has,
                        struct decision *ret_denial);
