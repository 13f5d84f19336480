/* patch: one change as text, in git's unified format. git is not run, so no attribute or driver has a say.
 *
 * Invariant: what the workload wrote is escaped, names and lines alike. Only tabs pass as they are. */
#pragma once

#include "changes/selection.h"

struct patch_count {
    size_t added, removed;
    bool binary; /* or too large to show */
};

/* Appends the patch to `out`, and counts its lines; either may be NULL. A directory has none. */
MUST_USE int patch_render(const struct item *item, bool colour, struct buf *out, struct patch_count *ret,
                          struct error *err);

/* Whether output to `fd` should be coloured. */
bool patch_wants_colour(int fd);

/* "added", "deleted", "modified", "mode" or "type". */
const char *patch_verb(const struct change *c);
