/* remembered: the files of a repository that were once found untracked, and so stay masked.
 *
 * A workload can write git's index, so the index alone must not lift a mask. The record is a file for each
 * path, under `masks` in the repository's state, which lets runs add to it side by side. */
#pragma once

#include <sys/stat.h>

#include "policy/places.h"
#include "workspace/workspace.h"

struct remembered {
    const char *path;
    const char *stamp; /* tells the file after a parent is renamed */
};

struct memory {
    struct remembered *items;
    size_t len;
};

/* NULL without memory. */
MUST_USE const char *remembered_stamp(struct arena *a, const struct stat *st);

/* With those of the enclosing workspaces, since a workload can make any directory a repository. */
MUST_USE int remembered_load(struct arena *a, const struct places *p, const struct workspace *w,
                             struct memory *ret, struct error *err);

MUST_USE int remembered_add(struct arena *a, const struct places *p, const struct workspace *w,
                            struct remembered file, struct error *err);
