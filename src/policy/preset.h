/* preset: the entries that a network preset adds to a policy. No I/O.
 *
 * Invariant: they come last and have the origin LAYER_DEFAULT, so the user's own entries displace them. */
#pragma once

#include "policy/policy.h"

/* Adds balanced.yaml, which is compiled in. */
MUST_USE int preset_add_balanced(struct policy *p, struct error *err);

/* SCHEME://[LOGIN@]HOST[PATH], where a package manager finds its registry. The parts borrow from the text. */
struct registry_url {
    struct slice scheme, login, host, path; /* the host has its port; the path has no final slash */
};

/* False unless it is an http or https URL. */
MUST_USE bool registry_url_parse(struct slice text, struct registry_url *ret);

/* False if no rule can allow its host, as for loopback. */
MUST_USE bool preset_registry_host(struct arena *a, const struct registry_url *u, struct net_rule *ret);

struct registry {
    struct registry_url url;
    bool is_npm;       /* which audits by POST */
    bool is_git;       /* an index that is fetched by POST */
    bool is_chosen;    /* by the user, who may mean a private address; not a tool's default */
    const char *where; /* the file or variable that names it */
};

/* Allows the registry: to read it under `balanced`, and to reach it under `open`. *ret is its host, for
 * binding a token. That is empty, and nothing is added, if no rule can allow the host, as for loopback. */
MUST_USE int preset_add_registry(struct policy *p, const struct registry *r, struct net_rules *ret,
                                 struct error *err);
