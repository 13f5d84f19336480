/* layer: the copy-on-write side of one directory in a review or a clone.
 *
 * Each is `layers/N` in the run's directory: `about` (the format, when it began, the commit that was checked
 * out, and the path), overlayfs's `upper` and `work`, and for a clone `lower`, the checkout that stands in
 * for the host's directory. A linked worktree has a second layer, for the git directory that it shares.
 *
 * Trust: the workload shaped `upper`, overlayfs's whiteouts and `user.overlay.*` attributes included. */
#pragma once

#include <time.h>

#include "base/arena.h"

struct layer {
    const char *path;      /* the host's directory, canonical */
    struct timespec began; /* by the file system's clock: what has this ctime or a later one changed since */
    const char *head;      /* the commit that was checked out then, or "" */
    const char *dir, *upper, *work;
    const char *lower; /* NULL but for a clone */
};

struct layers_of_run {
    struct layer *items;
    size_t len;
};

/* Adds an empty layer to the run in directory `run`. With `is_clone`, `lower` is made too, empty. */
MUST_USE int layer_create(struct arena *a, const char *run, const char *path, const char *head, bool is_clone,
                          struct layers_of_run *all, struct error *err);

MUST_USE int layer_load(struct arena *a, const char *run, struct layers_of_run *ret, struct error *err);
