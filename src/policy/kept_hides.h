/* kept_hides: the `hide` lists that a repository's paddock.yaml has had, which hold until the user lifts
 * them.
 *
 * A workload cannot change the host's paddock.yaml, but it can commit a weaker one, which the user's next
 * checkout puts in its place. The record is a file for each list, under `hides` in the repository's state. */
#pragma once

#include "policy/policy.h"

/* Adds each recorded list that `now`, the file's present one, could be weaker than. `base` is as in an entry.
 */
MUST_USE int kept_hides_recall(const char *state_dir, const struct entries *now, const char *base,
                               struct policy *p, struct error *err);

/* Records the list that `p` has from the workspace's own file. *ret_recalled: one that `p` has only from the
 * record, or NULL. */
MUST_USE int kept_hides_record(const char *state_dir, const struct policy *p, const char **ret_recalled,
                               struct error *err);

bool kept_hides_exist(struct arena *a, const char *state_dir);
MUST_USE int kept_hides_forget(struct arena *a, const char *state_dir, struct error *err);
