/* home: looks after the private home between runs.
 *
 * Trust: a workload has written it, and another may be writing it now.
 *
 * A mount inside the home needs a mount point there, which outlasts the run. Left behind, an empty
 * ~/.tool.json would confuse the next run's tools. So they are listed in HOME:points ("paddock-points 1",
 * then paths, each ended by NUL), and a run that has the home to itself removes those it does not need. */
#pragma once

#include "sandbox/plan.h"

/* `dir` appears inside as `inside`. *ret_lock is to be held for as long as the run lasts. */
MUST_USE int home_prepare(struct arena *a, const char *dir, const char *inside, const struct plan *p,
                          int *ret_lock, struct error *err);

/* Lists the mount points of the finished plan's stand-ins too. */
MUST_USE int home_add_stand_ins(struct arena *a, const char *inside, const struct plan *p, int lock,
                                struct error *err);

/* Whether the clean `path` inside is a place in the private home, and not one that a mount fills. */
bool home_holds(const struct plan *p, const char *path);

/* Where such a place is on the host. NULL without memory. */
const char *home_place(struct arena *a, const struct plan *p, const char *path);

/* For such a place: makes it a regular file, empty if it was none, and opens the directory that holds it. */
MUST_USE int home_clear_place(struct arena *a, const struct plan *p, const char *path, int *ret_dir,
                              struct error *err);
