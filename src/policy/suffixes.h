/* suffixes: the distribution's copy of the Public Suffix List: the names under which anyone can get one.
 *
 * Only `paddock policy check` reads it. A suffix of several labels that is not ASCII is not recognised. */
#pragma once

#include "base/arena.h"

/* Looks in $XDG_DATA_DIRS. *ret is NULL if no list can be read. */
MUST_USE int suffixes_read(struct arena *a, const char **ret, struct error *err);

/* A public suffix that is `name` or lies beneath it, so that "*.name" reaches strangers. Empty if none. */
struct slice suffixes_within(const char *list, const char *name);
