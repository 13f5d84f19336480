/* git: merges one file, in a repository from host_git_open. */
#pragma once

#include "run/reviews/host_git.h"

/* Appends `ours` with the changes from `base` to `theirs`. If they overlap, or a side is binary, *ret_clean
 * is false and `out` is of no use. */
MUST_USE int git_merge_file(const struct host_git *g, struct slice ours, struct slice base,
                            struct slice theirs, struct buf *out, bool *ret_clean, struct error *err);
