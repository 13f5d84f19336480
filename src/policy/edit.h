/* edit: adds an item to network.allow in the text of a policy file. No I/O.
 *
 * Invariant: nothing is removed but a `null`, so comments and layout stay. The result has been parsed again,
 * and differs from the original by that item alone. */
#pragma once

#include "policy/node.h"

/* `file` is for messages. */
MUST_USE int edit_add_allow(struct arena *a, const char *file, struct slice text, const char *item,
                            struct buf *out, struct error *err);
