/* json: the few things that we need of jansson everywhere. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* A string from any bytes, escaped for display: JSON holds only UTF-8, and a path need not be.
 * NULL without memory. */
json_t *json_escaped(const char *text);

/* Appends that string as JSON text. */
void json_add_escaped(const char *text, struct buf *out);

/* Appends one line. A NULL value, as a failed json_pack returns, is -ENOMEM. */
MUST_USE int json_line(const json_t *value, struct buf *out, struct error *err);
