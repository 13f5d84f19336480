/* range: one range of bytes, as the Range and Content-Range headers spell it (RFC 9110, section 14). No I/O.
 */
#pragma once

#include "base/buf.h"

#define RANGE_OPEN ((uint64_t)INT64_MAX)

struct range {
    uint64_t first, last; /* `last` is part of it, or RANGE_OPEN */
    uint64_t suffix;      /* if not 0, it is so many bytes at the end instead */
};

/* False for several ranges, another unit, or anything malformed. */
MUST_USE bool range_parse(struct slice text, struct range *ret);
void range_write(struct range r, struct buf *out);

/* With `margin` more bytes on either side. */
struct range range_widen(struct range r, uint64_t margin);

/* *ret_total is RANGE_OPEN if the server does not know it. */
MUST_USE bool range_parse_content(struct slice text, struct range *ret, uint64_t *ret_total);
void range_write_content(struct range r, uint64_t total, struct buf *out);

/* The part of `given` that was `asked` for. False if there is none. */
MUST_USE bool range_narrow(struct range given, struct range asked, struct range *ret);
