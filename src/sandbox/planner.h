/* planner: turns a policy into a plan. It reads the host's files, and changes none of them.
 *
 * Trust:     whatever a workload could write, in this run or an earlier one, is hostile.
 * Invariant: no grant is reached through a link that a workload could have made. */
#pragma once

#include "policy/binding.h"
#include "policy/places.h"
#include "policy/policy.h"
#include "sandbox/plan.h"
#include "workspace/workspace.h"

/* Tells a package manager inside where its registry is. It holds placeholders, and no secret. */
struct pointer {
    const char *variable, *file; /* one of the two */
    const char *text;
};

struct pointers {
    struct pointer *items;
    size_t len;
};

struct request {
    const struct policy *policy;
    const struct net_policy *net;
    const struct places *places;
    const struct workspace *workspace;
    struct bindings *bindings; /* the planner adds what it masks */
    struct pointers pointers;
    struct strings argv;
    const char *run_id;
    const char *private_home;
    const char *resolv_conf;    /* as the back end wants it */
    struct strings executables; /* paddock's own; the first is the command */
};

struct draft;

/* In two steps, so that the back end can make the mounts while the search for covers goes on.
 * The first gives a plan whose mounts are final, but that lacks covers and must not be run. */
MUST_USE int plan_begin(struct arena *a, const struct request *request, struct draft **ret_draft,
                        struct plan *ret, struct error *err);
MUST_USE int plan_finish(struct draft *d, struct plan *ret, struct error *err);

/* Between the two: shows a copy of `content`, read-only, to whoever opens the clean, absolute `path` inside.
 * It covers the host's file if that is shown, and otherwise appears by itself, as in the private home.
 * A `hide` still wins. `rule` is for `why`. -EEXIST: something is shown for that file already. */
MUST_USE int plan_show(struct draft *d, const char *path, struct slice content, const char *rule,
                       struct error *err);
