/* names: the made-up address, in 198.18.0.0/15, of each name that the workload has asked for. No I/O.
 *
 * The workload dials that address, and so the gateway learns which name it meant.
 *
 * Invariant: an address is never given to a second name, since a program may keep one for ever.
 *            A full table refuses new names instead. */
#pragma once

#include "base/addr.h"
#include "base/arena.h"

enum { NAMES_MAX = 100000, NAMES_BUCKETS = 4096 };

struct name_entry {
    const char *name;
    uint32_t next; /* in its bucket. Entries are numbered from 1 */
};

/* Zeroed, but for the arena, it is empty. */
struct names {
    struct arena *arena;
    LIST(struct name_entry) entries;
    uint32_t buckets[NAMES_BUCKETS];
};

/* `name` must be normalised. -ENOSPC: it is new, and the table is full. */
MUST_USE int names_assign(struct names *n, const char *name, struct addr *ret, struct error *err);

/* NULL if no name has that address. */
const char *names_find(const struct names *n, const struct addr *address);
