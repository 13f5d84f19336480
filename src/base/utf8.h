/* utf8: characters to bytes and back. */
#pragma once

#include "base/buf.h"

/* Returns the length of the well-formed character at the front of `s`, which is not empty, or 0. */
size_t utf8_decode(struct slice s, uint32_t *ret);

bool utf8_is_valid(struct slice s);

/* `code` is at most 0x10ffff. A surrogate is written like any other, and so is not valid. */
void utf8_add(struct buf *out, uint32_t code);
