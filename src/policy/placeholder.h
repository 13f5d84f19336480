/* placeholder: makes the stand-in for a secret. No I/O but the kernel's random numbers.
 *
 * Invariant: it shows the secret's length, its vendor's prefix and which alphabet it is written in. Of a JWT
 *            it also shows the header, the claims' names and numbers, and the claims that clients act on.
 *            Nothing else in it depends on the secret. */
#pragma once

#include "base/buf.h"

/* Appends exactly value.len bytes. A very short value may come out unchanged, by chance. */
MUST_USE int placeholder_make(struct slice value, struct buf *out, struct error *err);
