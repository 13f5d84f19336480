/* json_relaxed: turns JSON as programs and people leave it in settings into JSON that jansson takes. No I/O.
 */
#pragma once

#include "base/buf.h"

/* Appends the text less a byte-order mark, comments and trailing commas, and with U+FFFD for each escaped NUL
 * or lone surrogate. Lines keep their numbers. What is malformed in any other way stays so. */
void json_relax(struct slice text, struct buf *out);

/* Appends the text, with nothing left inside each object at TOP.`key`.NAME unless `keep` wants that NAME,
 * which has no escape. Parsing those can take far longer than this. Text with comments is appended from the
 * first of them as it is. */
void json_thin(struct slice text, const char *key, bool (*keep)(const void *context, struct slice name),
               const void *context, struct buf *out);
