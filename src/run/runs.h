/* runs: finds the runs that are on record. */
#pragma once

#include "policy/places.h"

struct run_info {
    const char *id, *dir;            /* the second is canonical */
    const char *name;                /* or "" */
    const char *started, *ended;     /* RFC 3339; the second is "" if it lives, or was killed */
    const char *workspace, *program; /* escaped for display */
    int status;                      /* if it has ended */
    int pid;                         /* the supervisor's, while it lives; or 0 */
    struct strings profiles;
    bool has_parent; /* it is another run's MCP server */
};

struct runs {
    struct run_info *items;
    size_t len;
};

/* The latest first. One whose record is damaged, or still being written, is left out. */
MUST_USE int runs_list(struct arena *a, const struct places *p, struct runs *ret, struct error *err);

bool run_is_alive(const struct run_info *run);
bool run_is_suspended(const struct run_info *run); /* of one that is alive */
bool run_is_in(const struct run_info *run, const char *workspace);

/* The latest run with this name, or the one whose id starts so; with NULL, the workspace's latest
 * that has no parent. */
MUST_USE int runs_pick(const struct runs *all, const char *wanted, const char *workspace,
                       struct run_info *ret, struct error *err);

/* runs_list, then runs_pick. */
MUST_USE int runs_find(struct arena *a, const struct places *p, const char *wanted, const char *workspace,
                       struct run_info *ret, struct error *err);

/* The same among the runs that are alive. -ESRCH: it has ended. */
MUST_USE int runs_find_alive(struct arena *a, const struct places *p, const char *wanted,
                             const char *workspace, struct run_info *ret, struct error *err);

/* Opens the file that whoever changes the layers of a finished run must lock. `workspace` is a run_info's. */
MUST_USE int runs_open_turn(struct arena *a, const struct places *p, const char *workspace, int *ret,
                            struct error *err);
