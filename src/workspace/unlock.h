/* unlock: opens up a directory of the user's that a workload has locked, until the scope ends. */
#pragma once

#include <sys/types.h>

struct unlocked_directory {
    int dir; /* borrowed; -1 if nothing was changed */
    mode_t mode;
};

/* Most are never read, and clang before 15 does not count the cleanup as a use. */
#define AUTO_UNLOCK __attribute__((cleanup(unlock_undo), unused)) struct unlocked_directory

/* `dir` may be O_PATH, or -1. It must stay open for as long as the result lives. */
struct unlocked_directory unlock(int dir);

/* Keeps errno. */
void unlock_undo(struct unlocked_directory *u);
