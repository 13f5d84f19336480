/* fifo: bytes on their way through. Unlike a buf, it gives up its first bytes without moving the rest.
 *
 * It has no maximum: its owner stops filling it. A zeroed one is empty, and it is wiped when freed.
 *
 * Invariant: failure is sticky, so a writer appends freely and looks at `failed` once. */
#pragma once

#include "base/slice.h"

struct fifo {
    size_t len;
    bool failed; /* memory ran out */

    /* Private. */
    uint8_t *data;
    size_t start, capacity, touched;
};

void fifo_free(struct fifo *f);

void fifo_add(struct fifo *f, struct slice bytes);

/* Room for n more bytes, or NULL. fifo_commit says how many of them were filled. */
MUST_USE uint8_t *fifo_reserve(struct fifo *f, size_t n);
void fifo_commit(struct fifo *f, size_t n);

/* Both borrow until the next append. fifo_take removes the bytes that it returns. */
struct slice fifo_peek(const struct fifo *f);
struct slice fifo_take(struct fifo *f, size_t at_most);
