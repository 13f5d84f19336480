/* history/deed: which of the history rules one connection, request, call or check concerns. Pure.
 *
 * Trust:     the target and the request are the workload's.
 * Invariant: what may be a rule's event counts against the workload, and only what surely is counts for it.
 */
#pragma once

#include "policy/history/rule.h"
#include "policy/request/decide.h"

struct act;

/* Bit n, and times[n], are for the nth rule. A zeroed deed concerns none. */
struct deed {
    uint64_t matches, causes;
    uint64_t uncountable;              /* it matches, but cannot be read, so nobody knows how often */
    uint64_t sequels;                  /* it belongs to a fetch that has been counted */
    uint32_t times[HISTORY_RULES_MAX]; /* a batch of calls counts as each of them */
    enum dialect dialect;              /* in which a denial is best explained */
};

/* Each adds to *d. */
void deed_of_connection(const struct history_rules *rules, const struct net_target *t, struct deed *d);

/* -EAGAIN: ask again with more of the body. */
MUST_USE int deed_of_request(const struct history_rules *rules, const struct net_request *q, struct deed *d,
                             struct error *err);

/* A call to a local MCP server. */
void deed_of_local_call(const struct history_rules *rules, const struct act *call, struct deed *d);

/* Starting a check. Its passing is told with history_note_check. */
void deed_of_check(const struct history_rules *rules, const char *name, struct deed *d);

/* Whether any rule looks at the requests to this target. */
bool deed_needs_requests(const struct history_rules *rules, const struct net_target *t);
