/* upper: tidies overlayfs's upper directory while it is not mounted, without changing what it would show.
 *
 * `lower` is what lies beneath: the host's directory, or a clone's checkout.
 *
 * Trust:     the workload shaped `upper`.
 * Invariant: no link is followed, and `lower` is only read. Being killed at any point changes nothing that
 *            is shown but the mode of a locked directory. */
#pragma once

#include "workspace/changes.h"

/* Spells out each opaque directory as whiteouts, so that any entry can then be taken out by itself. Opens up
 * the directories that are locked against the user, until changes_close(c). */
MUST_USE int upper_flatten(struct changes *c, const char *upper, const char *lower, struct error *err);

/* Removes whatever is the same in `lower`. It would only hide the host's later edits. The directory `spared`
 * is not entered. Call it once flattened. */
MUST_USE int upper_prune(struct arena *a, const char *upper, const char *lower, const char *spared,
                         struct error *err);

/* Marks `name` as removed. That something is there already is no failure. */
MUST_USE int upper_white_out(int dir, const char *name, struct error *err);

/* Describes an entry; a whiteout is absent, as in a change, but has its `at`. */
MUST_USE int upper_examine(const char *path, struct version *ret, struct error *err);
