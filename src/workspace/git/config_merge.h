/* config_merge: brings the host's git configuration and a workload's copy of it together. No I/O.
 *
 * Trust:     the copy is the workload's.
 * Invariant: the host's text gains only harmless settings, written anew, and keeps its comments. A key that
 *            the user has changed too stays the user's, and so do the addresses of the user's remotes. */
#pragma once

#include "workspace/git/gitconfig.h"

struct config_merge {
    struct slice base; /* what the other two last had in common */
    struct slice copy, host;

    /* Whether a workload gave the host's file this address. */
    bool (*is_workloads)(const void *context, const struct git_setting *address);
    const void *context;
};

/* Updates all three texts. Afterwards the copy differs from the base by what is to be held, and the host's
 * differs from it only if that is a conflict. Text that git would refuse is left as it is. */
MUST_USE int config_merge(struct arena *a, struct config_merge *m, struct error *err);

/* Whether two texts have the same settings and the same lines of comment. When in doubt, they have not. */
bool config_same(struct arena *a, struct slice one, struct slice other);

/* Whether only harmless settings have changed, and no address of a remote that had one. */
bool config_changed_harmlessly(struct arena *a, struct slice before, struct slice after);
