/* mask: one entry of the policy's `files.mask`. No I/O. */
#pragma once

#include "policy/binding.h"
#include "policy/policy.h"
#include "proto/fields.h"

struct mask {
    const char *file; /* as spelt */
    bool has_format;
    enum fields_format format;
    struct strings fields;  /* patterns. What looks secret is masked besides */
    struct net_rules hosts; /* for those fields, or without any for all that is masked */
    bool is_inherited;      /* by an MCP server: it holds only in the workspace, and grants nothing */
};

/* The check of KEY_MASK. It leaves a struct mask in e->detail. */
MUST_USE int mask_check(struct arena *a, struct entry *e, struct error *err);

/* Whether the pattern matches the field's name, the name of something that holds it, or its key alone. */
bool mask_pattern_matches(const char *pattern, const struct field *f);

/* Appends the entry's hosts that may have this field's value. Unless the entry names fields, a value that the
 * file itself keeps for one host, as .netrc does, goes only to that host and its subdomains. */
MUST_USE int mask_hosts_for(struct arena *a, const struct mask *m, const struct fields *all,
                            const struct field *f, struct net_rules *out, struct error *err);

/* bindings_put for a value that npm or Docker may keep in base64 under `key`. *ret stands for all of it.
 * -EMSGSIZE: the run has too many secrets. */
MUST_USE int mask_value(struct bindings *b, struct binding how, const char *key, struct slice value,
                        const char **ret, struct error *err);
