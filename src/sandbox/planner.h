/* planner: turns a policy into a plan. It reads the host's files, and changes nothing.
 *
 * Trust:     whatever a workload could write, in this run or an earlier one, is hostile.
 * Invariant: no grant is reached through a link that a workload could have made. */
#pragma once

#include "policy/places.h"
#include "policy/policy.h"
#include "sandbox/plan.h"
#include "workspace/workspace.h"

struct request {
    const struct policy *policy;
    const struct net_policy *net;
    const struct places *places;
    const struct workspace *workspace;
    struct strings argv;
    const char *run_id;
    const char *private_home;
    const char *resolv_conf;    /* as the back end wants it */
    struct strings executables; /* paddock's own; the first is the command */
};

MUST_USE int plan_make(struct arena *a, const struct request *request, struct plan *ret, struct error *err);
