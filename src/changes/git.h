/* git: what merging a file needs from git. Both calls take a repository from host_git_open; the first needs
 * host_git_share too. */
#pragma once

#include "run/reviews/host_git.h"

/* Appends the regular file at `path`, relative to the work tree, in `commit`. -ENOENT: there is none. */
MUST_USE int git_read_blob(const struct host_git *g, const char *commit, const char *path, struct buf *out,
                           struct error *err);

/* Appends `ours` with the changes from `base` to `theirs`. If they overlap, or a side is binary, *ret_clean
 * is false and `out` is of no use. */
MUST_USE int git_merge_file(const struct host_git *g, struct slice ours, struct slice base,
                            struct slice theirs, struct buf *out, bool *ret_clean, struct error *err);
