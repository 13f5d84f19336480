/* root: builds the sandbox's file system from the plan, and moves into it.
 *
 * Trust:     runs in paddock-init, with capabilities, before the workload exists.
 * Invariant: the root starts empty, and nothing is ever created in a directory of the host's.
 *            Landlock is given the same grants, so a slip in one layer meets the other. */
#pragma once

#include "base/confine.h"
#include "sandbox/plan.h"

struct root {
    int fd;
    int storeroom; /* see cover.h */
    int listener;  /* INSIDE_SOCKET */
    int agent;     /* INSIDE_AGENT, or -1 */
    int usher;     /* once it is finished: the supervisor's end of the usher's line, or -1 */
};

/* Makes the mounts, and moves in. A failure leaves nothing to do but exit. */
MUST_USE int root_enter(struct arena *a, const struct plan *p, const struct landlock *rules, struct root *ret,
                        struct error *err);

/* Adds the generated files and the covers, and closes r->fd. */
MUST_USE int root_finish(struct root *r, const struct plan *p, const struct landlock *rules,
                         struct error *err);
