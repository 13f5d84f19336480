/* base_refs: the refs that a review or a clone began with. Overlayfs keeps no original, and the host moves
 * on.
 *
 * In the run's `layers` directory, `refs` has the loose ones, an empty line and the packed ones, and
 * `refs.applied` those that have been brought to the host since. */
#pragma once

#include "workspace/git/refs.h"

MUST_USE int base_refs_save(const char *run, const struct repository_refs *refs, struct error *err);

/* In ret->all, what has been applied takes the place of the rest.
 * -ENOENT: the run began without a repository. */
MUST_USE int base_refs_load(struct arena *a, const char *run, struct repository_refs *ret, struct error *err);

/* Records what the run and the host now agree on. Without layers it does nothing. */
MUST_USE int base_refs_agree(struct arena *a, const char *run, const struct refs *values, struct error *err);
