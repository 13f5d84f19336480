/* setting: where paddock was started, and the policy that holds there. Shared by every command. */
#pragma once

#include "policy/binding.h"
#include "policy/layers.h"
#include "sandbox/planner.h"
#include "workspace/workspace.h"

/* What the command line asks for. */
struct options {
    struct strings profiles, policy_files;
    struct policy flags;
    const char *name;
    const struct run_info *resume; /* the run whose layers are taken over, or NULL */
    bool quiet;
    bool snapshot;
    bool yolo;
    bool login;
    bool trace_files;
    bool never_asks; /* a question is a no, as when nobody is there */
    bool permissive; /* for `paddock learn` alone */
    struct strings argv;

    /* For an MCP server's run. */
    const struct policy *policy; /* in place of the layers */
    struct served *served;

    /* For libpaddock. */
    struct owner *owner;
    bool attended; /* it answers questions, as a user on a terminal would */
};

struct setting {
    struct arena *arena;
    struct places places;
    struct workspace workspace;
    struct layers layers;
    const struct managed *managed; /* once a policy is loaded; NULL if the machine has none */
    struct policy policy;
    struct net_policy net;
    struct bindings *bindings; /* the registries' tokens, until a run is planned */
    struct pointers pointers;
    LIST(struct carried) carried; /* the agent's settings and instructions */
    struct strings argv;          /* the command, with what its profile adds */
    struct strings notes;         /* for the user, when a run starts */
    const char *agent_key;        /* the name of a key that the agent has, if its login would be a kept one */
    bool logs_in_anew;            /* the user asks for a login in place of the kept one */
    bool starts_run;              /* it is not only asked about */
    const char *run_dir;          /* after a run: where its record is, or NULL */
    struct buf asks;              /* after a failure: what an untrusted paddock.yaml asks for */
};

/* Finds the places and the workspace. */
MUST_USE int setting_find(struct arena *a, struct setting *ret, struct error *err);

/* The same for the canonical `cwd`, which need not exist. */
MUST_USE int setting_find_in(struct arena *a, const char *cwd, struct setting *ret, struct error *err);

/* Then loads the policy. `o` must last as long as the setting. */
MUST_USE int setting_load(struct setting *s, const struct options *o, struct error *err);

/* Only its first step, with no agent's or registry's additions. */
MUST_USE int setting_load_layers(struct setting *s, const struct options *o, struct policy *ret,
                                 struct error *err);

/* Lowers a policy to this machine's managed one. Both of the above do. */
MUST_USE int setting_impose(struct setting *s, struct policy *p, struct error *err);

enum { PROGRAM_PADDOCK, PROGRAM_INIT, PROGRAM_GATEWAY };

/* paddock's three executables. They are found from the running one, and never on PATH. */
MUST_USE int setting_programs(struct arena *a, struct strings *ret, struct error *err);

/* The private home of this repository and these profiles. NULL without memory. */
const char *setting_private_home(const struct setting *s);

/* Begins to plan a run; plan_finish does the rest. Changes nothing. */
MUST_USE int setting_plan(const struct setting *s, const struct strings *programs, const struct strings *argv,
                          const char *run_id, struct draft **ret_draft, struct plan *ret, struct error *err);
