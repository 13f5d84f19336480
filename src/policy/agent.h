/* agent: the policy's `agent` section, which says how one coding agent starts and what it needs of the home.
 *
 * Invariant: every path in it starts with ~/ and is clean, so its place inside is in the private home. */
#pragma once

#include "policy/places.h"
#include "policy/policy.h"

/* `always` and `yolo`. */
struct agent_switches {
    struct strings arguments;
    const struct node *env; /* a map of texts, or NULL */
};

/* An item of `settings`. The entry's text is the file. */
struct agent_settings {
    const char *by_project;  /* JSON: an object at the top whose keys are directories; or NULL */
    struct strings omit;     /* JSON: keys at the top */
    struct strings mask;     /* patterns for fields that are secret, though they do not look it */
    const struct node *keys; /* a map from patterns for fields to names of secrets, or NULL */
};

/* An item of `endpoints`. */
struct agent_endpoint {
    struct strings urls;      /* "$VARIABLE", or a pattern for fields of the settings */
    struct strings secrets;   /* those that go there. If none is named, the credentials beside the field do */
    struct strings variables; /* patterns for the fields beside it that name a credential's variable */
    bool allow;               /* the server is allowed, too */
};

/* The keys' checks. Those of structured keys leave one of the above in e->detail. */
MUST_USE int agent_check_command(struct arena *a, struct entry *e, struct error *err);
MUST_USE int agent_check_text(struct arena *a, struct entry *e, struct error *err);
MUST_USE int agent_check_switches(struct arena *a, struct entry *e, struct error *err);
MUST_USE int agent_check_moved(struct arena *a, struct entry *e, struct error *err);
MUST_USE int agent_check_path(struct arena *a, struct entry *e, struct error *err);
MUST_USE int agent_check_settings(struct arena *a, struct entry *e, struct error *err);
MUST_USE int agent_check_endpoint(struct arena *a, struct entry *e, struct error *err);

/* Where the host has what appears inside as the ~/ path: there, unless a variable of `moved` is set.
 * NULL without memory. */
const char *agent_source(const struct policy *p, const struct places *places, const char *path);

/* Appends the ~/ path. If its last component has a wildcard, appends what that matches on the host. */
MUST_USE int agent_expand(const struct policy *p, const struct places *places, const char *path,
                          struct strings *out, struct error *err);

/* Whether the ~/ path is one of the settings or instructions, of which the workload gets a copy. */
bool agent_is_copied(const struct policy *p, const char *path);
