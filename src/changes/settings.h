/* settings: the changes to a git directory in a layer that are guarded by name, but can run nothing.
 *
 * Trust:     the workload wrote them.
 * Invariant: in doubt, a change is not harmless. */
#pragma once

#include "workspace/changes.h"
#include "workspace/git/gitconfig.h"

/* `c` lies at the relative path `in_git` of a git directory. Harmless are a new repository's sample
 * hooks, and a configuration that differs from the host's in harmless settings alone. */
MUST_USE int settings_are_harmless(struct arena *a, const struct change *c, const char *in_git, bool *ret,
                                   struct error *err);

/* Whether `c` is the `config` of a `.git` that the host lacks. */
bool settings_are_of_new_repository(struct arena *a, const struct change *c);

/* For one of those: appends the harmless settings. *ret_whole: there are no others. */
MUST_USE int settings_filter(struct arena *a, const struct change *c, struct buf *out, bool *ret_whole,
                             struct error *err);

struct settings_merge {
    bool is_clean;     /* the rest is set only then */
    bool is_harmless;  /* the host's configuration gains nothing else */
    struct slice text; /* what it would become */
};

/* A clone has a configuration of paddock's making, so a change to it is merged into the host's setting by
 * setting, not line by line. Any other change is not clean. */
MUST_USE int settings_merge(struct arena *a, const struct change *c, struct settings_merge *ret,
                            struct error *err);
