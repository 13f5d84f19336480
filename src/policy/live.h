/* live: entries that the user adds to the network policy of a run that goes on. No I/O.
 *
 * Invariant: they pass the loader's checks, and none lifts what the policy's own deny list says. */
#pragma once

#include "policy/net.h"

/* One item of network.allow or network.deny, as YAML if it is in the long form. `order` tells which of two
 * is the later. */
MUST_USE int live_rule_parse(struct arena *a, struct slice text, bool deny, unsigned order,
                             struct net_rule *ret, struct error *err);

/* Adds it to *p, whose lists are made anew, so a copy of the old *p stays as it was. -EPERM: the policy
 * denies all of it. `remark` is told what would make it do less than it seems to. */
MUST_USE int live_rule_add(struct arena *a, struct net_policy *p, const struct net_rule *rule,
                           struct buf *remark, struct error *err);

/* Likewise for the HOST:PORT of a question that the user has answered. It lifts no deny, not even this run's:
 * the question did not show them. */
MUST_USE int live_admit(struct arena *a, struct net_policy *p, struct slice target, struct error *err);

/* Likewise for a host port. */
MUST_USE int live_host_port(struct arena *a, struct net_policy *p, uint16_t port, bool granted,
                            struct error *err);
