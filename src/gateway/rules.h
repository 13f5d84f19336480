/* rules: the history rules, as the gateway's connections and requests meet them.
 *
 * Each function is true if there are no such rules, and fills in the denial otherwise. */
#pragma once

#include "gateway/gateway.h"
#include "policy/history/history.h"

/* For MSG_HISTORY. Takes the descriptor. */
MUST_USE int rules_take(struct gateway *g, uint32_t number, int fd, struct error *err);

/* Likewise for MSG_STAMP_LINE. A rule that says `unchanged` then holds up the loop while a stamp is taken. */
MUST_USE int rules_take_stamp_line(struct gateway *g, int fd, struct error *err);

/* For a connection that the policy allows. It is counted, by the rules that are not in *flow yet. */
bool rules_admit(struct gateway *g, const struct net_target *t, struct flow *flow,
                 struct decision *ret_denial);

/* The same for the name in its handshake. That is the workload's claim, and so no cause for only_after. */
bool rules_admit_as_claimed(struct gateway *g, const struct net_target *t, struct flow *flow,
                            struct decision *ret_denial);

/* Before the user is asked about *d, which a denial here replaces. Nothing is counted. */
bool rules_would_admit(struct gateway *g, const struct net_target *t, struct decision *d);

/* For a request on a connection that was admitted earlier. *d describes the request. */
bool rules_admit_again(struct gateway *g, const struct net_target *t, struct flow *flow, struct decision *d);

/* For bytes that have been received and are about to be passed on. `outbound` are those from the workload. */
static inline bool rules_let_flow(struct gateway *g, struct flow flow, uint64_t outbound, struct decision *d)
{
    return flow.rules == 0 || history_lets_flow(g->policy.history, flow, outbound, history_now(), d);
}
