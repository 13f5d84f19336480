/* trust: which versions of a repository's paddock.yaml the user has accepted.
 *
 * The record is the file `trust` in the repository's state directory: the line "paddock-trust 1", then a
 * line for each accepted version, with the SHA-256 of the file and of each file that it extends. */
#pragma once

#include "policy/load.h"

MUST_USE int trust_check(const char *state_dir, const struct load *l, bool *ret, struct error *err);
MUST_USE int trust_record(const char *state_dir, const struct load *l, struct error *err);

/* Forgets every version. */
MUST_USE int trust_revoke(struct arena *a, const char *state_dir, struct error *err);
