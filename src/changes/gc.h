/* gc: finds and frees the runs and private homes that have not been used for a while.
 *
 * Trust:     workloads shaped the homes and the layers. No link in them is followed.
 * Invariant: nothing in use is freed, and a repository's trust and masks never are. */
#pragma once

#include <time.h>

#include "policy/places.h"

struct garbage {
    const char *path;
    const char *what; /* for the user */
    bool is_home;
    bool unapplied; /* it holds work that exists nowhere else */
};

struct garbage_list {
    struct garbage *items;
    size_t len;
};

/* All that was last used before `cutoff`. Frees nothing. */
MUST_USE int gc_find(struct arena *a, const struct places *p, time_t cutoff, struct garbage_list *ret,
                     struct error *err);

/* -EBUSY: it has been taken into use meanwhile. */
MUST_USE int gc_free(struct arena *a, const struct garbage *g, struct error *err);

/* Frees the cached listings from before `cutoff`, and the records of accepted files that no run can need. */
MUST_USE int gc_free_notes(struct arena *a, const struct places *p, time_t cutoff, struct error *err);
