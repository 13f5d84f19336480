/* always: keeps a yes in the user's own policy file for this repository.
 *
 * Invariant: the file is replaced whole or not at all. If it is a link, the link stays and its target
 * changes. */
#pragma once

#include "run/setting.h"

/* *ret_path is the file, as the layers name it. */
MUST_USE int always_allow(const struct setting *s, const char *rule, const char **ret_path,
                          struct error *err);
