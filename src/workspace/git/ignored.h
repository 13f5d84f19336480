/* ignored: whether the host's git would ignore a path, told without running git.
 *
 * Invariant: only the host's own .gitignore files count, so a review cannot hide a file by ignoring it. */
#pragma once

#include "policy/pattern.h"
#include "workspace/git/tracked.h"

/* Set the tracker's first two fields, and `global`. Ask about paths in path_compare's order, for speed. */
struct ignorer {
    struct tracker tracker;
    const char *global; /* the user's own list */
    LIST(struct ignore_level) levels;
    LIST(struct pattern) patterns;
};

/* *ret is the outermost ignored thing at or above canonical `path` that holds nothing tracked, or NULL. */
MUST_USE int ignorer_ask(struct ignorer *g, const char *path, bool is_directory, const char **ret,
                         struct error *err);
