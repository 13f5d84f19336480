/* baseline: the moment after which a change on the host conflicts with one in a layer.
 *
 * At first that is when the layer began. An apply, an undo or a resumed run moves it to the present, because
 * the workload will start from what the host has then. It is `baseline` in the layer's directory: the format
 * and the time, each on a line, and the paths that were in conflict already, each ended by a NUL.
 *
 * Invariant: moving it never hides a conflict in a change that is pending. */
#pragma once

#include "workspace/layer.h"

struct baseline {
    int64_t time;             /* in nanoseconds: what has this ctime or a later one changed since */
    struct strings contested; /* in path_compare's order */
};

/* A NULL `ret`, as a failed allocation gives, is -ENOMEM. */
MUST_USE int baseline_load(struct arena *a, const struct layer *l, struct baseline *ret, struct error *err);

bool baseline_contests(const struct baseline *b, const char *path);

/* Moves the baseline of each of the run's layers. `ours`, in path_compare's order, are paths where paddock
 * itself has just put back what the workload started from. */
MUST_USE int baseline_advance(struct arena *a, const char *run, struct strings ours, struct error *err);
