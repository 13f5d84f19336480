/* snapshot: a copy of the workspace from before a live run, and how the workspace differs from it now.
 *
 * It is `snapshot` in the run's directory. Each tree is there as `N`. `index` says which file of the host
 * each copy was made from, so that one that has not changed need not be read. `about` has the format and the
 * paths of the trees, each ended by a NUL.
 *
 * Trust:     an earlier workload may have shaped the trees, and another may be changing them now.
 * Invariant: no link is followed. A snapshot counts only once `about` is there, and is then whole and on the
 *            disk. Its files are never written to, and are shared with other snapshots alone. */
#pragma once

#include "workspace/changes.h"

struct snapshot_request {
    const char *run, *previous;  /* runs' directories; the second has a snapshot to share with, or is NULL */
    struct strings trees;        /* canonical; the workspace first */
    void (*tick)(void *context); /* called for each file */
    void *context;
};

/* FIFOs, sockets and devices are left out, and so is the directory of runs. A failure leaves nothing. */
MUST_USE int snapshot_take(struct arena *a, const struct snapshot_request *r, struct error *err);

/* Empty if the run has no snapshot. */
MUST_USE int snapshot_trees(struct arena *a, const char *run, struct strings *ret, struct error *err);

/* Adds a change for each difference, and keeps the order. `before` is the snapshot's, `after` and `host` are
 * the host's, and there is neither `layer` nor `held`. Without a snapshot it adds nothing. */
MUST_USE int snapshot_compare(const char *run, struct changes *c, struct error *err);
