/* lapses: what follows when the host removes or replaces a covered path, which takes its cover off.
 *
 * Trust:     until the workload is frozen, it can write the host's path, and nothing says who did.
 * Invariant: a guarded path that stays away is new from then on, and the sentry's. One that is back at once
 * is held if there are signs of the workload, and otherwise named when the run ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Inode numbers are used again at once. All zero if nothing is there. */
struct identity {
    uint64_t inode;
    int64_t born_ns;
};

struct lapse {
    const char *path;
    const char *guard; /* its rule; NULL if it is only masked */
    struct identity covered;
    bool given_up, in_doubt;
};

struct lapses {
    struct lapse *items;
    size_t len;
};

struct run;

/* Once the copies are made, and before anything is covered. */
MUST_USE int lapses_open(struct run *r, struct error *err);

/* Whether lapses_review has anything to do. */
bool lapses_are_due(const struct run *r);

/* While the workload is frozen, and before the copies follow. A failure means that it must be killed. */
MUST_USE int lapses_review(struct run *r, struct error *err);

/* The workload has been frozen since the last review, so what was replaced meanwhile is the user's. */
void lapses_excuse(struct run *r);

/* When nothing inside is alive, and before the copies are closed. */
void lapses_close(struct run *r);
