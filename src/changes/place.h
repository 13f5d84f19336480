/* place: changes the host's files, as a journal's steps say.
 *
 * Trust:     the user, and a live run's workload, may be changing the same files now.
 * Invariant: no link is followed, and nothing of the host's is destroyed. A file is renamed to the bench and
 *            examined there; if it is not the one that was planned for, it goes back. What has been done is
 *            told from the files themselves, so it may be called again after a crash. */
#pragma once

#include "changes/journal.h"
#include "policy/places.h"

/* Sets each step's `done` or `failure`. It fails only for what concerns them all, such as a full disk. */
MUST_USE int place_steps(struct journal *j, const struct places *p, struct error *err);
