/* cover: hides, guards, replaces and pins paths with mounts.
 *
 * Trust: needs CAP_SYS_ADMIN in the sandbox's mount namespace. The workload may be changing the tree.
 *
 * The kernel refuses to rename or remove whatever is a mount point anywhere in the namespace, even in a
 * copy of the tree that nobody can reach. So pins are mounted in such a copy, kept in the storeroom.
 * Mounted in the visible tree, each would be a boundary, and `git mv` across it would fail with EXDEV. */
#pragma once

#include "base/confine.h"
#include "sandbox/plan.h"

/* Makes the storeroom in the new root, once the plan's mounts are in place. */
MUST_USE int cover_make_storeroom(const struct plan *p, int root, int *ret, struct error *err);

/* Covers the storeroom itself. From then on only its descriptor leads into it. */
MUST_USE int cover_close_storeroom(int storeroom, struct error *err);

/* Hides what `point` refers to. */
MUST_USE int cover_hide(int storeroom, int point, struct error *err);

/* Applies each of the plan's covers that is not in place. Paths that are gone are passed over. */
MUST_USE int cover_apply(const struct plan *p, int root, int storeroom, struct error *err);

/* Landlock does not see a grant's rule through a copy that covers the whole grant. */
MUST_USE int cover_allow_copies(const struct plan *p, int storeroom, const struct landlock *rules,
                                struct error *err);

/* Whether cover_apply has anything to do. */
bool cover_is_needed(const struct plan *p, int root, int storeroom);
