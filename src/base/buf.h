/* buf: the one growable buffer. It has a maximum, and is wiped when freed.
 *
 * Invariant: failure is sticky. After an append that did not fit, later ones
 *            do nothing, so a writer appends freely and calls buf_check once. */
#pragma once

#include <stdarg.h>

#include "base/slice.h"

struct buf {
    uint8_t *data;
    size_t len, capacity, max;
    int failure; /* 0, -ENOMEM or -EMSGSIZE */
};

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define BUF_INIT(limit)                                                                                      \
    {                                                                                                        \
        .max = (limit)                                                                                       \
    }
#define AUTO_BUF __attribute__((cleanup(buf_free))) struct buf

/* Leaves an empty buffer with the same maximum. */
void buf_free(struct buf *b);

void buf_add(struct buf *b, struct slice bytes);

/* Makes room at once for `n` more bytes, if they would fit. Growing in steps copies and wipes at each. */
void buf_expect(struct buf *b, size_t n);

static inline void buf_add_text(struct buf *b, const char *text)
{
    buf_add(b, slice_of(text));
}

void buf_add_decimal(struct buf *b, uint64_t value);
PRINTF(2, 3) void buf_printf(struct buf *b, const char *fmt, ...);
PRINTF(2, 0) void buf_vprintf(struct buf *b, const char *fmt, va_list ap);

/* The counterparts of slice_take_uint and slice_take_counted. */
void buf_add_uint(struct buf *b, size_t width, uint32_t value);
void buf_add_counted(struct buf *b, size_t width, struct slice bytes);

/* Drops all but the first `len` bytes; drops the first `n` bytes. */
void buf_truncate(struct buf *b, size_t len);
void buf_consume(struct buf *b, size_t n);

MUST_USE int buf_check(const struct buf *b, struct error *err);

/* Both borrow until the next append. The contents are always followed by a NUL. */
struct slice buf_slice(const struct buf *b);
const char *buf_text(const struct buf *b);
