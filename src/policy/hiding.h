/* hiding: whether `files.hide` takes in a file that would be copied into the sandbox. The search for covers
 * sees only what is mounted. */
#pragma once

#include "base/path.h"
#include "policy/policy.h"

/* The first entry that hides the file, a link on the way to it or a directory above either; or NULL. In
 * doubt, one does. */
const struct entry *hiding_entry(const struct policy *p, const char *workspace, const char *home,
                                 const struct resolved *file);

/* Whether the managed policy's does. That also keeps out what paddock would pass on by itself. */
bool hiding_is_forced(const struct policy *p, const char *workspace, const char *home,
                      const struct resolved *file);
