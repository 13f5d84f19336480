/* request/decide: the one function that says whether a request may be sent. Pure.
 *
 *     scope      reads an entry's request rules, for the loader and again for the gateway
 *     reading    takes the request apart
 *     route      matches `requests`: method, path and query
 *     protocol   reduces a GraphQL, MCP, JSON-RPC or git request to acts, and matches those
 *
 * Trust:     the request is the workload's.
 * Invariant: the gateway and `paddock why` both ask here, so they cannot disagree. What cannot be read
 *            matches every deny rule that might apply to it, and no allow rule that needs it read.
 *            A decision quotes names (a ref, a tool, a field), and never a value. */
#pragma once

#include "policy/decide.h"
#include "proto/http.h"

/* The most that is read of a body, before and after decompression. */
enum { INSPECTED_BODY_MAX = 4 * 1024 * 1024 };

struct net_request {
    const struct net_target *target; /* net_decide has allowed it */
    const struct http_head *head;
    bool secure, websocket;

    enum body_extent {
        BODY_NONE,
        BODY_PART, /* `body` is its start, and may be empty */
        BODY_WHOLE,
        BODY_UNKNOWN, /* nobody has said what it would be: the answer is for the head alone */
    } extent;
    struct slice body;      /* without its Content-Encoding */
    const char *body_fault; /* with BODY_PART: why no more of it can be had */

    /* Whether a reply has named this id, for a secret's `only`. May be NULL. */
    bool (*is_remembered)(const void *context, struct slice id);
    const void *context;
};

/* Which kind of client sent it, as far as the rules have found out. */
enum dialect { DIALECT_HTTP, DIALECT_GRAPHQL, DIALECT_MCP, DIALECT_JSONRPC, DIALECT_GIT, DIALECTS };

struct request_verdict {
    struct decision decision;
    enum dialect dialect; /* of a denial */
    enum dialect allowed_as;
};

/* Sets the kind, and the target to the method and the URL without its query. */
void request_describe(const struct net_target *t, bool secure, const struct http_head *h, struct decision *d);

/* Whether any rule looks at the requests to this target. If none does, it need not be inspected. */
bool request_rules_apply(const struct net_policy *p, const struct net_target *t);

/* -EAGAIN: ask again with more of the body. */
MUST_USE int request_decide(const struct net_policy *p, const struct net_request *q,
                            struct request_verdict *ret, struct error *err);
