/* graphql_reach: the keys of a GraphQL allow rule that look past a root field's name. No I/O.
 *
 * Trust:     the document and its variables are the workload's.
 * Invariant: an argument that cannot be read for certain matches nothing. */
#pragma once

#include "policy/request/reading.h"

struct graphql_reach {
    const struct node *args; /* or NULL */
    bool bounded;            /* `through` was given */
    struct strings through, remembered;
};

/* What an act needs besides its names. */
struct graphql_use {
    const struct net_request *request;
    struct slice arguments;
    const json_t *variables;     /* or NULL */
    const struct strings *steps; /* of the whole document; NULL if they cannot be told */
};

MUST_USE int graphql_reach_parse(struct arena *a, const struct node *clause, bool deny,
                                 struct graphql_reach *ret, struct error *err);

/* `in_doubt` is for a question: only an argument that surely is another rules the use out. */
bool graphql_reach_matches(const struct graphql_reach *reach, const struct graphql_use *use, bool in_doubt);

/* True only if `wide` allows every use that `reach` does. */
bool graphql_reach_covers(const struct graphql_reach *wide, const struct graphql_reach *reach);
