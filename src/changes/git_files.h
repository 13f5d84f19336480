/* git_files: changes files in the host's git directory, by git's own rules of locking.
 *
 * Trust:     a workload may have shaped the directory, and the user's git may be at work in it.
 * Invariant: no link is followed, and a file is replaced whole. Our lock is a symbolic link, which keeps git
 * out as its own would, and can be told from git's and taken over after a crash. So two paddocks must keep
 * each other out by other means. */
#pragma once

#include <limits.h>

#include "base/file.h"

struct git_lock {
    int dir;
    char name[NAME_MAX + 1];
};

#define AUTO_GIT_LOCK __attribute__((cleanup(git_unlock))) struct git_lock
#define GIT_LOCK_INIT                                                                                        \
    {                                                                                                        \
        -1                                                                                                   \
    }

/* Locks the file `name` beneath the canonical `git_dir`, and makes its directories. -EBUSY: git has it
 * locked. */
MUST_USE int git_lock(const char *git_dir, const char *name, struct git_lock *ret, struct error *err);
void git_unlock(struct git_lock *l);

/* Removes the lock on `prefix` + `name` if a paddock that was killed has left it. No other may be at work. */
void git_clear_stale_lock(const char *git_dir, const char *prefix, const char *name);

/* Appends the locked file's content; nothing if it is absent. */
MUST_USE int git_locked_read(const struct git_lock *l, struct buf *out, struct error *err);

/* Replaces it, and waits for the disk. `modified` may be NULL. */
MUST_USE int git_locked_write(const struct git_lock *l, struct slice bytes, const struct timespec *modified,
                              struct error *err);
MUST_USE int git_locked_remove(const struct git_lock *l, struct error *err);

/* Removes the directories of `name` that are empty, but for the first `kept` levels. */
void git_prune_directories(const char *git_dir, const char *name, unsigned kept);
