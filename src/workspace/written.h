/* written: remembers every directory that a workload has been able to write.
 *
 * A link found in one may have been planted by an earlier run, in any project, to steer a later run's
 * grants. The record is an empty file for each directory, named by its key, under `written` in the state. */
#pragma once

#include "policy/places.h"

MUST_USE int written_record(struct arena *a, const struct places *p, const char *dir, struct error *err);

/* The file that stands for `dir`. NULL without memory. */
const char *written_marker(struct arena *a, const struct places *p, const char *dir);

/* Whether canonical `dir` itself is on record. When in doubt, it is. */
bool written_has(struct arena *a, const struct places *p, const char *dir);

/* The recorded directory that holds canonical `path`, or NULL. */
const char *written_above(struct arena *a, const struct places *p, const char *path);
