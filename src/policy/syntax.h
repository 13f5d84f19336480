/* syntax: what a value in a policy file may look like, and what it is for. No I/O.
 *
 * Invariant: these tables are the only lists of keys. The loader refuses a key that they lack, and
 *            `paddock policy schema` is written from them. */
#pragma once

#include "policy/node.h"

enum {
    /* What one value may be. */
    SYNTAX_TEXT = 1 << 0,    /* any single value, or one of `choices` */
    SYNTAX_FLAG = 1 << 1,    /* true or false */
    SYNTAX_PORT = 1 << 2,    /* 1 to 65535 */
    SYNTAX_MAP = 1 << 3,     /* with keys from `members` */
    SYNTAX_NAMES = 1 << 4,   /* a map with any keys, each value as members[0] says; never in a list */
    SYNTAX_SECTION = 1 << 5, /* the same as the file's own section of that name */

    /* How many of them. */
    SYNTAX_LIST = 1 << 6,   /* one, or a list */
    SYNTAX_WORDS = 1 << 7,  /* a list, and never one alone */
    SYNTAX_FILLED = 1 << 8, /* the list has an item */
    SYNTAX_EMPTY = 1 << 9,  /* none will do too */

    /* Within its map. */
    SYNTAX_REQUIRED = 1 << 10,
    SYNTAX_ONE_OF = 1 << 11,  /* exactly one of the members with this mark is there */
    SYNTAX_SOME_OF = 1 << 12, /* at least one is */
};

struct syntax {
    const char *name; /* NULL ends a table */
    unsigned is;
    const char *about;
    const struct syntax *members;
    const char *choices;          /* separated by spaces */
    const char *needs;            /* a key that must stand beside it */
    const struct syntax *in_list; /* a map's keys within a list, if they are not `members` */
};

/* NULL if the table has no such row. */
const struct syntax *syntax_member(const struct syntax *members, const char *name);

/* Appends the rows' names, separated by spaces. */
void syntax_list(const struct syntax *members, struct buf *out);

/* A map, or nothing, whose keys are all in the table. `name` says in the message what the map is. */
MUST_USE int syntax_expect(const struct node *n, const char *name, const struct syntax *members,
                           struct error *err);

/* syntax_tables.c: the structured values of policy_keys, and the maps within them. */
extern const struct syntax syntax_top[], syntax_allow[], syntax_deny[], syntax_git[], syntax_graphql[],
    syntax_mcp[], syntax_jsonrpc[], syntax_call[], syntax_mask[], syntax_proxy[], syntax_secret[],
    syntax_source[], syntax_oauth[], syntax_first[], syntax_aws[], syntax_switches[], syntax_settings[],
    syntax_endpoint[], syntax_rule[], syntax_match[], syntax_cause[], syntax_budget[], syntax_code_host[],
    syntax_server[], syntax_server_deny[], syntax_each_secret[], syntax_each_check[], syntax_each_server[];
