/* pattern: gitignore's patterns, tied to a directory and matched against absolute paths. No I/O.
 *
 * Trust: patterns and paths may both be hostile, so matching takes polynomial time. */
#pragma once

#include "base/arena.h"

struct pattern {
    const char *root;     /* the base and the leading components that hold no wildcard */
    struct strings globs; /* the remaining components; none for a plain path */
    bool directories_only;
    bool negated;
};

/* -EINVAL, with the cure, for a pattern that could never match what its writer meant. */
MUST_USE int pattern_check(const char *text, struct error *err);

/* `text` has passed pattern_check. A leading "/" anchors it at `base`, and "~/" at `home`.
 * Make ret->root canonical before matching. */
MUST_USE int pattern_compile(struct arena *a, const char *text, const char *base, const char *home,
                             struct pattern *ret, struct error *err);

/* `path` is canonical. What lies beneath a match does not itself match. */
bool pattern_matches(const struct pattern *p, const char *path, bool is_directory);

/* Whether something beneath `dir` could match. */
bool pattern_reaches_into(const struct pattern *p, const char *dir);
