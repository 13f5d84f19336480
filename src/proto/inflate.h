/* inflate: undoes a body's Content-Encoding, piece by piece and within a bound. No I/O.
 *
 * Trust:     every byte is hostile, and a few of them may stand for gigabytes.
 * Invariant: the output does not depend on how the input was split, and never outgrows its buffer. */
#pragma once

#include "base/buf.h"
#include "proto/http.h"

enum coding { CODING_IDENTITY, CODING_GZIP, CODING_DEFLATE, CODING_UNKNOWN };

/* Several codings, one on top of another, count as unknown. */
enum coding coding_of(const struct http_head *h);

struct inflater;

/* For CODING_GZIP or CODING_DEFLATE. */
MUST_USE int inflater_new(enum coding coding, struct inflater **ret, struct error *err);

/* Accepts NULL. */
void inflater_free(struct inflater *z);
DEFINE_AUTO(inflater, inflater_free)

/* Consumes from *in and appends to *out. Returns 0 once all that the input yields has been appended, and 1
 * if *out reached its maximum first: make room and call again, even if *in is empty.
 * -EBADMSG: corrupt, or followed by something other than another gzip member. Errors are final. */
MUST_USE int inflater_next(struct inflater *z, struct slice *in, struct buf *out, struct error *err);

/* The input has ended. -EBADMSG if that cut the stream short. An empty body is not cut short. */
MUST_USE int inflater_end(const struct inflater *z, struct error *err);

/* A whole body, in any coding. -EMSGSIZE: it does not fit. -ENOTSUP: CODING_UNKNOWN. */
MUST_USE int inflate_all(enum coding coding, struct slice in, struct buf *out, struct error *err);
