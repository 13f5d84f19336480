/* graphql_tokens: the lexer that the readers of graphql.h share. Private to them. */
#pragma once

#include "proto/graphql.h"

/* Any other kind is the punctuator itself. */
enum { TOKEN_END, TOKEN_FAULT, TOKEN_NAME, TOKEN_VALUE, TOKEN_SPREAD };

struct selection {
    struct slice name, arguments;
    bool spread;
};

struct definition {
    const char *type; /* NULL for a fragment */
    struct slice name;
    LIST(struct selection) selections; /* those of its inline fragments too */
    const struct definition *reached_from;
};

struct parser {
    struct arena *arena;
    struct slice document, rest;
    int kind; /* the token that is next */
    struct slice text;
    LIST(struct definition) definitions;
    size_t steps;
};

/* A fault is sticky: no rule of the grammar accepts it. */
void graphql_advance(struct parser *p);

/* Each takes the next token, if it is such a one. */
bool graphql_accept(struct parser *p, int kind);
bool graphql_accept_name(struct parser *p, struct slice *ret);
bool graphql_accept_keyword(struct parser *p, const char *word);

/* Skips the group that `opener` begins, if one is next. */
MUST_USE int graphql_skip_group(struct parser *p, int opener, unsigned depth, struct error *err);
MUST_USE int graphql_skip_directives(struct parser *p, unsigned depth, struct error *err);

MUST_USE int graphql_malformed(const struct parser *p, struct error *err);
MUST_USE int graphql_too_deep(struct error *err);
