/* git_targets: the files and folders that a git directory's configuration has git read or run.
 *
 * Trust: the configuration may be hostile. */
#pragma once

#include "base/arena.h"

extern const char git_targets_rule[];

/* Appends absolute paths, which need be neither clean nor there. Relative ones start at `work_tree`. */
MUST_USE int git_targets(struct arena *a, const char *git_dir, const char *work_tree, const char *home,
                         struct strings *out, struct error *err);
