/* schema: a JSON Schema (draft 7), for editors, from the tables that the loader goes by. No I/O.
 *
 * It knows shapes, and not whether a host or a path is well spelt. */
#pragma once

#include "policy/policy.h"

/* For a file whose top level has the rows of `top`, and the sections of `keys`. */
MUST_USE int schema_write(const char *title, const struct syntax *top, const struct key_info *keys,
                          size_t count, struct buf *out, struct error *err);
