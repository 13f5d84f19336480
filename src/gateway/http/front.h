/* front: a connection from the workload to a host that is inspected. The gateway is its server.
 *
 *     GREETING -> SHAKING_HANDS -> SERVING -> CLOSING
 *         `---------- no TLS --------^
 *
 * Nothing is looked up or dialled for it until a request has passed the stages.
 *
 * Invariant: all that it can carry is HTTP requests for the host and port that were dialled. */
#pragma once

#include "gateway/http/transit.h"

/* Takes `fd`, even on failure. `allowed` is the verdict on the target. */
MUST_USE int front_add(struct gateway *g, int fd, const struct net_target *target,
                       const struct decision *allowed, struct error *err);

/* Whether the client of a request has closed its connection. */
bool front_has_left(const struct transit *t);

/* Resets those that the policy, which has changed, would not make so. */
void fronts_review(struct gateway *g);

/* For inspection_owes. */
bool fronts_owe(const struct inspection *all);
