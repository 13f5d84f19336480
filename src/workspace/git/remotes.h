/* remotes: remembers which addresses of remotes and submodules a workload chose, and so the user did not.
 *
 * The record is an empty file for each, under `remotes.1` in the state of the repository. */
#pragma once

#include "policy/places.h"
#include "workspace/git/gitconfig.h"

/* `git_dir` is canonical, and holds the `config` that has the `url` or `pushurl` setting `address`. */
MUST_USE int remotes_record(struct arena *a, const struct places *p, const char *git_dir,
                            const struct git_setting *address, struct error *err);

/* Records every address in the configuration `text` that `before` lacks. Text that git would refuse has none.
 */
MUST_USE int remotes_record_new(struct arena *a, const struct places *p, const char *git_dir,
                                struct slice text, struct slice before, struct error *err);

/* When in doubt, it is. */
bool remotes_is_workloads(struct arena *a, const struct places *p, const char *git_dir,
                          const struct git_setting *address);
