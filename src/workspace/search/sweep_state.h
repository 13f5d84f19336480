/* sweep_state: a sweep in progress. Private to the sweep*.c files. */
#pragma once

#include <sys/stat.h>

#include "workspace/search/sweep.h"

enum { COPIED_MAX = 256 };

/* A file that could only be copied to the held changes. Whoever has it open may write more. */
struct copied {
    int fd;
    const char *path, *reason;
    struct stat st;
};

/* A new repository's configuration, from which settings were taken. */
struct filtered {
    const char *path;
    struct slice taken, left;
    bool in_pieces; /* no one held version has all that was taken */
};

struct sweep {
    struct arena *arena;
    struct arena *scratch; /* lasts for one call of sweep.h */
    const struct places *places;
    const char *run;
    const struct outset *outset;
    struct sweep_hooks hooks;
    struct finder finder;

    const struct outsets *others; /* set for the last sweep only */
    bool incomplete, locked_out;

    struct strings covered_late; /* by hooks.cover */
    struct strings tolerated;    /* git directories, pointers and applied files that the workload can write */
    LIST(struct awaited) awaited;
    size_t awaited_taken; /* of the outset's */
    LIST(struct filtered) filtered;
    struct copied copied[COPIED_MAX];
    size_t n_copied; /* ever; the array is a ring */
};

/* sweep.c */

void sweep_fail(struct sweep *s, const struct error *why);
void sweep_watch(const struct sweep *s, const char *dir, unsigned purpose, const char *reason);

/* Whether the path was the user's when the run began, and still is. */
bool sweep_is_known(const struct sweep *s, const char *path);

/* Guards a path that has no link in it from now on. */
MUST_USE int sweep_await(struct sweep *s, const char *path, const char *rule, struct error *err);

/* Notes a file or git directory for sweep_again. */
MUST_USE int sweep_tolerate(struct sweep *s, const char *path, struct error *err);

/* sweep_hold.c */

/* Holds what is at `path`; of a directory, each file in it. Absent is no failure. */
MUST_USE int sweep_hold(struct sweep *s, const char *path, const char *reason, struct error *err);

/* The same for a name in a directory whose other names may stay. Directories go at once, and get no copy. */
MUST_USE int sweep_hold_outright(struct sweep *s, const char *path, const char *reason, struct error *err);

/* Holds `name` in `dir` as the change to `path`. */
struct hold;
MUST_USE int sweep_hold_file(struct sweep *s, const struct hold *h, struct error *err);

/* Holds `text` as a later version of `path`. */
MUST_USE int sweep_hold_text(struct sweep *s, const char *path, const char *reason, struct slice text,
                             struct error *err);

/* Whether the user has applied the file, which is then covered if it can be. */
bool sweep_is_accepted(struct sweep *s, const char *path, int dir, const char *reason);

/* Leaves every held file complete, and with no other name. */
MUST_USE int sweep_seal(struct sweep *s, struct error *err);

/* sweep_git.c */

MUST_USE int sweep_git_directory(struct sweep *s, const char *dir, struct error *err);
MUST_USE int sweep_git_pointer(struct sweep *s, const char *file, struct error *err);

/* The git directory that a new `name` in `dir` may bear on, or NULL. */
const char *sweep_git_concerned(struct sweep *s, const char *dir, const char *name);

/* sweep_orders.c: for the open `git_dir`, which lies at `dir`. */
MUST_USE int sweep_orders(struct sweep *s, int git_dir, const char *dir, struct error *err);

/* sweep_config.c: takes all but the harmless settings out of `path`, which lies in the open `git_dir`. */
MUST_USE int sweep_config(struct sweep *s, int git_dir, const char *path, const char *reason,
                          struct error *err);
