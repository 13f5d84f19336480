/* sweep: moves the guarded files that have appeared in a live run's trees to that run's held changes.
 *
 * Trust:     the workload shaped the trees, and until the last sweep may be changing them.
 * Invariant: no link is followed to a file that is changed, and nothing is deleted but empty directories.
 * What the outset has covered, and what the user has applied, is left alone. A failure is told, and the sweep
 * goes on. Every step can be repeated, and two runs may sweep one tree at once. */
#pragma once

#include "base/cleanup.h"
#include "policy/places.h"
#include "workspace/search/outset.h"

/* Why a directory is to be watched. The lower bits are the finder's. */
enum {
    FOR_HOLDING = FOR_CALLER,     /* all that appears in it is guarded */
    FOR_WRITES = FOR_CALLER << 1, /* some file in it may stay for as long as its content is harmless */
    FOR_AWAITED = FOR_CALLER << 2,
};

struct sweep_hooks {
    void (*held)(void *context, const char *path, const char *reason);
    void (*failed)(void *context, const struct error *why);
    void *context;

    /* The rest are optional. `reason` lasts as long as the sweep, and is NULL without FOR_HOLDING. */
    void (*watch)(void *context, const char *dir, unsigned purpose, const char *reason);

    /* Offers a new guarded directory, before it is emptied, or a file that the user has applied. True: the
     * workload now writes to a copy of it. */
    bool (*cover)(void *context, const char *path, const char *reason);
};

struct sweep;

/* `run` is the run's directory. All the arguments must outlive the sweep. */
MUST_USE int sweep_new(struct arena *a, const struct places *p, const char *run, const struct outset *b,
                       struct sweep_hooks hooks, struct sweep **ret, struct error *err);

/* Accepts NULL. */
void sweep_free(struct sweep *s);
DEFINE_AUTO(sweep, sweep_free)

void sweep_all(struct sweep *s);

/* Looks at one name that has appeared, or was written, in a directory that `watch` was told of.
 * False: the way to it is locked, and only sweep_all gets there. */
MUST_USE bool sweep_entry(struct sweep *s, const char *dir, unsigned purpose, const char *reason,
                          const char *name, bool is_directory);

/* Looks again at the files that were let stay, since not every write can be watched. False: there are none.
 */
bool sweep_again(struct sweep *s);

/* When nothing inside is alive. `others` are the runs that may still be. False: something guarded could not
 * be moved, so it is to be tried again. */
MUST_USE bool sweep_last(struct sweep *s, const struct outsets *others);
