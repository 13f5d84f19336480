/* line_diff: which lines of two texts differ, by Myers's algorithm in linear space. No I/O.
 *
 * Trust:     both texts are hostile, so the work is bounded. Past the bound the answer is longer than it need
 *            be, and still right.
 * Invariant: the lines that are not marked are the same on both sides, in the same order. */
#pragma once

#include "base/arena.h"

struct line {
    struct slice text; /* with its newline, if it has one */
    uint64_t hash;
    bool changed;
};

struct lines {
    struct line *items;
    size_t len;
};

/* The lines borrow from the texts. */
MUST_USE int line_diff(struct arena *a, struct slice old, struct slice new, struct lines *ret_old,
                       struct lines *ret_new, struct error *err);
