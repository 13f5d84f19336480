/* sentry: has each guarded file that appears during a live run swept away at once, and tells the user.
 *
 * Watches cost time to add and to close, so they are added only once the command has run for a moment, and a
 * child holds them last. Where they fail or overflow, whole sweeps take their place.
 *
 * Trust:     the workload chooses the names in events, and how many there are.
 * Invariant: the last sweep depends on no event. If it is not reached, the run stays unsettled: see
 * aftermath.h.
 */
#pragma once

#include <poll.h>

#include "run/record.h"
#include "workspace/search/sweep.h"

/* sentry_alarms.c: what the user hears of. */
struct alarms {
    const struct record *record;
    const char *run_id, *cwd;
    void *tallies;    /* a search tree, by path */
    struct buf first; /* of the paths that have not been told of */
    size_t untold, failures;
    int64_t quiet_until_ms, pause_ms; /* doubled in a flood */
    struct error verdict;             /* its code is set once the workload is to be stopped */
};

void alarms_held(struct alarms *n, const char *path, const char *reason);
void alarms_trouble(struct alarms *n, const char *text);

/* Says what is due. Returns when to call again, or 0. */
int64_t alarms_tell(struct alarms *n);
void alarms_close(struct alarms *n);

/* A zeroed one does nothing. */
struct sentry {
    struct sweep *sweep;
    struct arena *arena;
    const struct places *places;
    struct alarms alarms;
    pid_t init;

    int inotify, lifeline; /* the second leads to the child */
    void *posts;           /* a search tree, by watch descriptor */
    bool watching, blind;
    int64_t sweep_ms, again_ms; /* when each is due, or 0 */

    /* Optional: see sweep_hooks. */
    bool (*cover)(void *context, const char *path, const char *reason);
    void *context;
};

struct sentry_orders {
    const struct places *places;
    const struct outset *outset;
    const struct record *record;
    const char *run_id, *cwd;
    pid_t init;
    bool has_copies; /* which a crash would leave to be settled, even if there is no tree to sweep */
};

/* Before the command starts. */
MUST_USE int sentry_open(struct sentry *s, struct arena *a, const struct sentry_orders *o, struct error *err);

/* Fills in what to wait for, and returns the longest wait in milliseconds, or -1. */
int sentry_watch(struct sentry *s, struct pollfd *fd);

/* The outset covers less than it did: sweeps everything in the next turn. */
void sentry_hurry(struct sentry *s);

/* A failure means that the workload must be killed. */
MUST_USE int sentry_serve(struct sentry *s, const struct pollfd *fd, struct error *err);

/* Once nothing inside is alive: the last sweep. The run stays unsettled unless its copies are settled too. */
void sentry_close(struct sentry *s, bool copies_are_settled);
