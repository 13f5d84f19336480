/* settings: the changes to a git directory in a layer that are guarded by name, but can run nothing.
 *
 * Trust:     the workload wrote them.
 * Invariant: in doubt, a change is not harmless. */
#pragma once

#include "workspace/changes.h"
#include "workspace/gitconfig.h"

/* `c` lies at the relative path `in_git` of a git directory. Harmless are a new repository's sample
 * hooks, and a configuration that differs from the host's in harmless settings alone. */
MUST_USE int settings_are_harmless(struct arena *a, const struct change *c, const char *in_git, bool *ret,
                                   struct error *err);

/* Whether `c` is the `config` of a `.git` that the host lacks. */
bool settings_are_of_new_repository(struct arena *a, const struct change *c);

/* For one of those: appends the harmless settings. *ret_whole: there are no others. */
MUST_USE int settings_filter(struct arena *a, const struct change *c, struct buf *out, bool *ret_whole,
                             struct error *err);
