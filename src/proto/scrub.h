/* scrub: replaces secrets in a stream, however it is cut into pieces. No I/O.
 *
 * Trust:     the bytes are a server's, and the workload may have it say anything.
 * Invariant: the output is as long as the input, and does not depend on where that was cut.
 *
 * The end of a piece is held back only if it could be the start of a secret, so a stream is not delayed.
 * But a delay can be observed, and a workload with an echo could guess a secret byte by byte. So once
 * SCRUB_GUESSES bytes have been held, the scrubber turns wary for good: it then holds back any last word,
 * whatever that says. A line end is never held. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

enum { SCRUB_SHORTEST = 8, SCRUB_GUESSES = 4 };

struct scrubber;

MUST_USE int scrubber_new(struct scrubber **ret, struct error *err);

/* Accepts NULL. */
void scrubber_free(struct scrubber *s);
DEFINE_AUTO(scrubber, scrubber_free)

/* Replaces exactly these bytes. `fake` is cut or padded to their length. What the two start with alike is
 * taken to be public. Anything below SCRUB_SHORTEST is ignored. */
MUST_USE int scrubber_add_exact(struct scrubber *s, struct slice real, struct slice fake, struct error *err);

/* Also what base64, percent-encoding and JSON make of them. */
MUST_USE int scrubber_add(struct scrubber *s, struct slice real, struct slice fake, struct error *err);

bool scrubber_knows(const struct scrubber *s, struct slice real);
size_t scrubber_longest(const struct scrubber *s);

/* For something whole, such as a header. */
void scrub_in_place(const struct scrubber *s, uint8_t *bytes, size_t len);

/* Points *text at a scrubbed, NUL-terminated copy, if it needs one. */
MUST_USE int scrub_copy(const struct scrubber *s, struct arena *a, struct slice *text, struct error *err);

/* A zeroed one is ready. */
struct scrub_stream {
    struct buf carry; /* the end of the input so far, where a secret may have begun */
    size_t sent;      /* how much of that has gone out already, being public */
    struct buf work;
};

void scrub_stream_free(struct scrub_stream *st);

/* Turns the next piece into what may be sent now. With `flush` that is all: no secret spans this point.
 * The result lasts as long as the piece, or until the next call. */
MUST_USE int scrub_next(struct scrubber *s, struct scrub_stream *st, struct slice *data, bool flush,
                        struct error *err);
