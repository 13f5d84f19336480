/* protocol: what the rules for GraphQL, MCP, JSON-RPC and git have in common. No I/O.
 *
 * A request is reduced to acts: one for each root field, call or ref. It is allowed if every act is, each by
 * any of the host's entries, and denied if any act is. */
#pragma once

#include "policy/request/glob.h"
#include "policy/request/route.h"
#include "policy/syntax.h"

/*             verb                             name         object
 * GraphQL     query, mutation, ..., persisted  operation    root field, or the persisted query's id
 * JSON-RPC    the method                       MCP's tool
 * git         fetch, push, delete, option      repository   ref or option; empty before any is named */
struct act {
    const char *verb;
    struct slice name, object;
    const json_t *params;
    const void *detail; /* the protocol's own */
};

struct acts {
    struct act *items;
    size_t len;
};

struct protocol;

/* The value of one protocol's key in one entry. */
struct clause {
    const struct protocol *protocol;
    bool deny;
    LIST(struct decoded_path) paths; /* its endpoints */
    bool paths_are_usual;            /* the entry named none */
    const void *terms;               /* the protocol's own */
};

struct protocol {
    const char *key, *title;
    enum dialect dialect;
    const struct syntax *keys; /* of its clause */
    const char *usual_paths;   /* separated by spaces; NULL if it takes no `path` */
    const char *markers;       /* likewise: keys or parameters by which its requests are known elsewhere */

    int (*parse)(struct arena *a, const struct node *n, struct clause *c, struct error *err);

    /* Whether a request that has reached an endpoint could do anything in this protocol. */
    bool (*concerns)(const struct reading *r, bool deny);

    /* Fails as reading_starved does; with -ENODATA, *out has what the head alone tells.
     * -EBADMSG: it cannot be read, and the text says why. */
    int (*read)(struct reading *r, struct acts *out, struct error *err);
    bool (*matches)(const struct clause *c, const struct act *act);

    /* True only if the terms of `wide` match every act that those of `c` do. Both allow, or both deny. */
    bool (*covers)(const struct clause *wide, const struct clause *c);

    /* "the tool search"; and the keys of a clause that allows these acts. */
    void (*describe)(const struct act *act, struct buf *out);
    void (*suggest)(const struct acts *acts, struct buf *out);

    /* May be NULL. Whether the act only prepares others, and so is not worth a question. */
    bool (*is_chore)(const struct reading *r, const struct act *act);
};

extern const struct protocol protocol_graphql, protocol_mcp, protocol_jsonrpc, protocol_git;

MUST_USE int clause_parse(struct arena *a, const struct protocol *protocol, const struct node *n, bool deny,
                          struct clause *ret, struct error *err);

/* Whether the request is surely at one of the clause's endpoints, and whether it may be. */
bool clause_reaches(const struct clause *c, const struct reading *r);
bool clause_may_reach(const struct clause *c, const struct reading *r);

bool clause_has_same_paths(const struct clause *a, const struct clause *b);

/* True only if `wide`, which may be NULL, allows or denies all that `c` does. */
bool clause_covers(const struct clause *wide, const struct clause *c);

/* 1 if a deny clause has to judge the request, and 0 if not. Fails as `read` does. */
MUST_USE int clause_watches(const struct clause *c, struct reading *r, struct error *err);

/* rpc.c: sets act->name if the act is a tools/call. -EBADMSG: it does not name one tool. */
MUST_USE int mcp_read_tool(struct act *act, struct error *err);

/* Whether an allow clause lets the tool be called, with some arguments at least. */
bool mcp_names_tool(const struct clause *allow, struct slice tool);

MUST_USE int acts_add(struct arena *a, struct acts *acts, struct act act, struct error *err);

/* Appends `, KEY: [...]` with what `pick` finds in the acts, each once. Nothing if it finds nothing. */
void acts_suggest(const struct acts *acts, const char *key, struct slice (*pick)(const struct act *act),
                  struct buf *out);
