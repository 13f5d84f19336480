/* load: reads a policy file, and the files and profiles that it extends.
 *
 * Trust:     the file may come from a hostile repository.
 * Invariant: nothing in a file is ignored. What is not understood, or cannot be enforced, is an error. */
#pragma once

#include "policy/policy.h"

enum { POLICY_BYTES_MAX = 1024 * 1024, POLICY_EXTENDS_DEPTH_MAX = 8, POLICY_FILES_MAX = 64 };

/* One layer, as it is being read. */
struct load {
    enum policy_layer layer;
    const char *home, *workspace;
    struct strings profile_dirs; /* the first that has NAME.yaml wins */
    bool untrusted;              /* the user named the file, but has not written it */
    struct policy policy;        /* set its arena */
    struct strings digests;      /* of the bytes that were parsed, in the order of policy.files */
};

/* `path` is absolute. -ENOENT only if it is not there; a failure inside it starts with "FILE:LINE: ". */
MUST_USE int load_file(struct load *l, const char *path, struct error *err);

/* One section, such as `files`, of a policy that is nested in another. */
MUST_USE int load_section(struct load *l, const struct node *section, struct error *err);

MUST_USE int load_profile(struct load *l, const char *name, struct error *err);

/* The profile's file, which for a shipped one is only a name, or NULL if there is none. */
const char *profile_find(struct arena *a, const struct strings *profile_dirs, const char *name);
