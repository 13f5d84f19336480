/* history/rule: an item of `rules`: what it is about, and what it remembers. No I/O.
 *
 *     rule     reads an item, for the loader and again for the gateway
 *     deed     says which rules a connection, request, call or check concerns
 *     memory   the sliding window, and the time of a cause
 *     history  keeps the memory in a file that runs share, and judges deeds by it
 *
 * Invariant: a rule only ever takes away. It is asked after the rest of the policy has allowed something. */
#pragma once

#include "policy/policy.h"

enum { HISTORY_RULES_MAX = 64 }; /* a set of them is one word */

/* A kind of event: `match`, or the cause in `only_after` and `never_after`. */
struct happening {
    enum { HAPPENING_NETWORK, HAPPENING_READ, HAPPENING_CHECK } kind;
    const char *text; /* as it was written, less `within` and `unchanged` */

    struct net_rules hosts;    /* read as deny rules */
    bool any_host;             /* none was named, so it is about local MCP servers too */
    const struct scope *scope; /* NULL if it is about connections */
    struct strings paths;
    const char *check;
};

struct history_rule {
    const char *name;
    enum { AT_MOST, ONLY_AFTER, NEVER_AFTER } kind;
    struct happening match;
    struct net_rules except; /* read as allow rules */

    uint64_t limit; /* AT_MOST */
    bool of_bytes;
    struct happening cause; /* the others */
    bool unchanged;
    int64_t window_ms; /* `per` or `within`; 0 for ever */

    const char *key; /* names its memory. Rules with one cause share it */
    const struct node *node;
    struct origin origin;
};

/* The check of KEY_RULES. */
MUST_USE int history_rule_check(struct arena *a, struct entry *e, struct error *err);

/* Each rule once, however many layers state it. */
MUST_USE int history_rules_collect(const struct policy *p, struct history_rules *ret, struct error *err);

void history_rules_encode(const struct history_rules *rules, struct buf *out);
MUST_USE int history_rules_decode(struct arena *a, struct slice *in, struct history_rules *ret,
                                  struct error *err);
