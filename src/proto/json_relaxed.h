/* json_relaxed: turns JSON as programs and people leave it in settings into JSON that jansson takes. No I/O.
 */
#pragma once

#include "base/buf.h"

/* Appends the text less a byte-order mark, comments and trailing commas, and with U+FFFD for each escaped NUL
 * or lone surrogate. Lines keep their numbers. What is malformed in any other way stays so. */
void json_relax(struct slice text, struct buf *out);
