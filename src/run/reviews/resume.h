/* resume: hands the layers of a review or a clone from one run to the next.
 *
 * The old run's directory keeps its log, and gains `continued`, a link whose target is the new run's id.
 *
 * Invariant: the layers move in one rename, from a run that is over, so no two runs ever have them. */
#pragma once

#include "run/runs.h"

/* Replaces *run with the one that has its layers now, if they were handed on. */
void resume_follow(const struct runs *all, struct run_info *run);

/* The run to resume; with NULL, the workspace's latest that has layers. */
MUST_USE int resume_find(struct arena *a, const struct places *p, const char *wanted, const char *workspace,
                         struct run_info *ret, bool *ret_is_clone, struct error *err);

/* *ret keeps other resumptions, and apply, undo and discard, away from the run until it is closed. */
MUST_USE int resume_take_turn(struct arena *a, const struct places *p, const struct run_info *run, int *ret,
                              struct error *err);

/* With the turn. Both are runs' directories. */
MUST_USE int resume_take_over(const char *old, const char *new, struct error *err);
