/* shortlist: the few entries of a long list that could be about a target, so that a decision need not read
 * them all. Pure.
 *
 * Invariant: it yields every entry whose host takes in the target's name, its address or the address embedded
 *            in that, in the list's order. It may yield others, so the caller still tests each. */
#pragma once

#include "policy/decide.h"

enum { SHORTLIST_CHAINS_MAX = 24 };

struct shortlist {
    const struct net_rules *rules;
    bool is_whole; /* then next[0] counts through the list */
    size_t n_chains;
    uint32_t next[SHORTLIST_CHAINS_MAX]; /* of each chain, the entry that is due */
};

/* Call it once the list is complete. A list without an index, or that has changed since, is read whole. */
MUST_USE int shortlist_index(struct arena *a, struct net_rules *rules, struct error *err);

struct shortlist shortlist_for(const struct net_rules *rules, const struct net_target *t);

/* NULL at the end. */
const struct net_rule *shortlist_next(struct shortlist *s);
