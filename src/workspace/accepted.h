/* accepted: the guarded files that the user has applied, which a run that is alive must leave alone.
 *
 * The record is a file for each path, under `accepted` in the state, with a digest of the content.
 *
 * Trust:     no workload can write the record. One can write the path, so only that content passes.
 * Invariant: a record counts only for runs that had begun when it was made. */
#pragma once

#include <time.h>

#include "policy/places.h"

/* Call it BEFORE the file appears at `path`, which is canonical but for its last component. `name` in `dir`
 * is the file or link that will be put there. Put it there whole, by rename. */
MUST_USE int accepted_record(struct arena *a, const struct places *p, const char *path, int dir,
                             const char *name, struct error *err);

/* Whether `name` in `dir`, which lies at `path`, is what was recorded for it at or after `since`. */
bool accepted_has(struct arena *a, const struct places *p, const char *path, int dir, const char *name,
                  time_t since);
