/* glob: the wildcards of request rules. No I/O.
 *
 * One star stands for any run of bytes without a slash, and two for any run at all. A segment that is two
 * stars may also stand for no segment. Nothing else is special.
 *
 * Trust: patterns and texts may both be hostile, so matching never backtracks. */
#pragma once

#include "policy/node.h"

enum { GLOB_BYTES_MAX = 1024 };

enum glob_flags {
    GLOB_PLAIN = 0,
    GLOB_ANY_CASE = 1,
    GLOB_FLAT = 2, /* a slash is like any other byte */
};

bool glob_matches(const char *glob, struct slice text, unsigned flags);
bool globs_match(const struct strings *globs, struct slice text, unsigned flags);

/* True only if `wide` matches all that `glob` does. It may fail to see that it does. */
bool glob_covers(const char *wide, const char *glob, unsigned flags);
bool globs_cover(const struct strings *wide, const struct strings *globs, unsigned flags);

/* A text, or a list of them, none empty or too long. */
MUST_USE int globs_read(struct arena *a, const struct node *n, struct strings *out, struct error *err);
