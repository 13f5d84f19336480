/* stamp: tells whether a work tree has changed, as a sandbox sees it.
 *
 * Trust:     the workload shapes the tree, and may be changing it now.
 * Invariant: no link is followed, and what cannot be examined is a failure. */
#pragma once

#include "base/digest.h"
#include "policy/places.h"
#include "policy/policy.h"
#include "workspace/workspace.h"

struct tree_view {
    int root; /* the sandbox's, or the host's own */
    const struct workspace *workspace;
    const struct places *places;
};

/* From the name, identity, size, mode and ctime of each file that the host's git tracks or does not ignore.
 * Nothing in a `.git` counts. The files are not opened, so it raises no alarm. */
MUST_USE int stamp_take(const struct tree_view *v, struct digest *ret, struct error *err);

/* -ESTALE, naming a file, if those that the patterns match are not the same as on the host. */
MUST_USE int stamp_compare_with_host(const struct tree_view *v, const struct entries *patterns,
                                     struct error *err);
