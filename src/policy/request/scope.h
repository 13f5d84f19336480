/* scope: the request rules of one entry of network.allow or network.deny. No I/O.
 *
 * Invariant: the loader and the gateway both make it from the entry's node, with scope_read. */
#pragma once

#include "policy/request/protocol.h"

/* Ends in NULL. */
extern const struct protocol *const protocols[];

struct scope {
    LIST(struct route) routes;
    LIST(struct clause) clauses;
};

/* Sets rule->scope, audit and ask from rule->node, if it has one. -EINVAL: with file, line and cure. */
MUST_USE int scope_read(struct arena *a, struct net_rule *rule, struct error *err);

/* NULL if the entry has none for that protocol. */
const struct clause *scope_clause(const struct scope *s, const struct protocol *protocol);

/* True only if `wide` allows every request that `route` does as an item of `own`. */
bool scope_covers_route(const struct scope *wide, const struct scope *own, const struct route *route);

/* The first item of `requests` that allows the request, or NULL. What belongs to one of the entry's own
 * clauses is not allowed by a path with a wildcard: "GET anything" is no way round the rule beside it. */
const struct route *scope_find_route(const struct scope *s, const struct reading *r);
