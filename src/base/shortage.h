/* shortage: counts the times that this process has run out of memory or of descriptors.
 *
 * Much code takes a look-up that fails for a file that is not there. That is wrong if the kernel could not
 * look, and a secret that was not found is not hidden. So whatever has to be complete, such as a plan or a
 * sweep, is trusted only if the count has not risen while it was made.
 *
 * The errors, arenas, buffers, files and paths of this folder count their own. Threads may share it. */
#pragma once

#include "base/error.h"

/* Returns `result`, that of a system call. If that is negative, errno is looked at. */
int shortage_note(int result);

/* For an allocation that has failed. */
void shortage_note_memory(void);

unsigned shortage_count(void);

/* For a forked child, whose own work has lacked nothing so far. */
void shortage_forget(void);

/* Fails, with the latest cause, if the count is no longer `since`. */
MUST_USE int shortage_check(unsigned since, struct error *err);

/* After a shortage, a complaint may be about something that only seemed to be missing or damaged. Says so. */
void shortage_mention(struct error *failure);
