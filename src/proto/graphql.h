/* graphql: finds what a GraphQL document asks of the schema's roots. No I/O.
 *
 * It follows the grammar down to the root fields, through fragments and past aliases. Beneath them it
 * only checks the tokens and the brackets.
 *
 * Trust:     every byte is hostile.
 * Invariant: an error never quotes the text. What two lexers might divide differently is refused. */
#pragma once

#include "base/arena.h"

enum { GRAPHQL_DEPTH_MAX = 64, GRAPHQL_DEFINITIONS_MAX = 1024, GRAPHQL_ROOTS_MAX = 1024 };

struct graphql_root {
    const char *type;       /* "query", "mutation" or "subscription" */
    struct slice operation; /* its name; empty if it has none */
    struct slice field;     /* never the alias */
    struct slice arguments; /* with their parentheses; empty if there are none */
};

struct graphql_roots {
    struct graphql_root *items;
    size_t len;
};

/* Appends the root fields of every operation, at least one. They borrow from the document.
 * -EBADMSG: malformed, or over a limit. */
MUST_USE int graphql_parse(struct arena *a, struct slice document, struct graphql_roots *roots,
                           struct error *err);

enum given { GIVEN_NOT, GIVEN_PLAINLY, GIVEN_OTHERWISE };

/* graphql_steps.c. An argument is given plainly if it is there once, as a string without escapes or as a
 * variable. *ret is then the string, or the variable's name. */
MUST_USE enum given graphql_argument(struct slice arguments, struct slice name, struct slice *ret,
                                     bool *ret_is_variable);

/* Appends each step that the document takes from one object to another beneath the roots: "FIELD.CHILD" where
 * CHILD has a selection of its own, and "ALIAS:FIELD" for an alias. A fragment counts wherever it is spread.
 * The wrappers of a list (nodes, edges, node, pageInfo) are no step. The document has passed graphql_parse,
 * and this fails as that does. */
MUST_USE int graphql_steps(struct arena *a, struct slice document, struct strings *out, struct error *err);
