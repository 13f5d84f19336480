/* history/memory: what one rule remembers, in a fixed size. It is also the stored form. Pure.
 *
 * A budget is a ring of running totals, so what a window holds is one search and one subtraction. A count
 * that fits in the ring is exact. Anything else is merged into a thousand steps of the window, each dated by
 * its latest part, so a budget may lift that much late, and never early.
 *
 * Trust: the gateway can write it, so no value in it may lead out of bounds. */
#pragma once

#include "base/digest.h"
#include "policy/history/rule.h"

enum { MEMORY_RING = 1024 };

struct memory_cell {
    char key[sizeof(struct digest) - 1];

    int64_t caused_ms;                    /* when the cause last happened, by the wall clock; 0 if never */
    uint32_t assumed;                     /* nobody saw it happen, but a run that was watching died */
    uint32_t watchers;                    /* the runs that watch for it and have not ended well */
    char tree[sizeof(struct digest) - 1]; /* for a check: the stamp of the tree that passed */

    uint64_t entries;       /* ever made; the latest is ring[(entries - 1) % MEMORY_RING] */
    uint64_t dropped_total; /* the total before the oldest that is kept */
    struct memory_entry {
        int64_t at_ms;
        uint64_t total;
    } ring[MEMORY_RING];
};

/* How much of the rule's budget is in use. */
uint64_t memory_spent(const struct memory_cell *m, const struct history_rule *rule, int64_t now_ms);
void memory_spend(struct memory_cell *m, const struct history_rule *rule, uint64_t amount, int64_t now_ms);

/* When `amount` more will fit: now_ms if it does, and -1 if it never can. */
int64_t memory_fits_at(const struct memory_cell *m, const struct history_rule *rule, uint64_t amount,
                       int64_t now_ms);

/* Whether the cause has happened, and within the rule's window. */
bool memory_has_cause(const struct memory_cell *m, const struct history_rule *rule, int64_t now_ms);

void memory_forget(struct memory_cell *m);
