/* layers: stacks the defaults, the files and the flags into one policy.
 *
 * Invariant: a file that a workload could have written widens nothing until the user has trusted its bytes.
 */
#pragma once

#include "policy/load.h"
#include "policy/places.h"

struct layers {
    struct arena *arena;
    const struct places *places;
    const char *root, *identity; /* of the workspace */
    struct strings outer;        /* directories above it, which may be workspaces too */
    struct strings outer_identities;
    struct strings profiles; /* by name */
    struct strings files;    /* from --policy; absolute */
    const struct policy *flags;
};

/* Prepares to read one layer. */
MUST_USE int layers_begin(const struct layers *l, enum policy_layer layer, struct load *ret,
                          struct error *err);

/* All that comes before the workspace's own file. */
MUST_USE int layers_load_users(const struct layers *l, struct policy *ret, struct error *err);

/* -EPERM: the workspace's file is not trusted, and `asks` has a line for each thing that it asks for. */
MUST_USE int layers_load(const struct layers *l, struct policy *ret, struct buf *asks, struct error *err);
