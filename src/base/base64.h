/* base64: RFC 4648, in both alphabets. */
#pragma once

#include "base/buf.h"

enum { BASE64_URL = 1, BASE64_UNPADDED = 2 };

void base64_encode(struct buf *out, struct slice bytes, unsigned flags);

/* Appends. Takes either alphabet, padded or not, and nothing else: no spaces or line ends.
 * False, with `out` as it was, if `text` is malformed or does not fit. */
MUST_USE bool base64_decode(struct buf *out, struct slice text);
