/* point: makes the directories, files and links that mounts need, in the sandbox's own directories.
 *
 * Trust:     the private home is one of those, and a workload has written it, or is writing it now.
 * Invariant: every step is relative to a descriptor, and no link is followed. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* `path` is relative to `dir`. A link in the way is removed, and anything else is renamed. */
MUST_USE int point_make(int dir, const char *path, bool is_directory, int *ret, struct error *err);
MUST_USE int point_make_link(int dir, const char *path, const char *target, struct error *err);
