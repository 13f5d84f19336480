#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/shortage.h"

static void wipe_and_free(uint8_t *data, size_t capacity)
{
    if (data)
        explicit_bzero(data, capacity);
    free(data);
}

void buf_free(struct buf *b)
{
    wipe_and_free(b->data, b->capacity);
    *b = (struct buf)BUF_INIT(b->max);
}

/* Makes room for n more bytes and the NUL. Not realloc, which would leave a copy unwiped. */
static bool reserve(struct buf *b, size_t n)
{
    if (!b->failure && n > b->max - b->len)
        b->failure = -EMSGSIZE;
    if (b->failure)
        return false;
    if (b->len + n < b->capacity)
        return true;

    size_t capacity = b->capacity > 0 ? 2 * b->capacity : 256;
    if (capacity <= b->len + n)
        capacity = b->len + n + 1;
    uint8_t *data = malloc(capacity);
    if (!data) {
        shortage_note_memory();
        b->failure = -ENOMEM;
        return false;
    }
    memcpy(data, buf_text(b), b->len + 1);
    wipe_and_free(b->data, b->capacity);
    b->data = data;
    b->capacity = capacity;
    return true;
}

void buf_expect(struct buf *b, size_t n)
{
    if (n > 0 && n <= b->max - b->len)
        (void)reserve(b, n);
}

void buf_add(struct buf *b, struct slice bytes)
{
    if (bytes.len == 0 || !reserve(b, bytes.len))
        return;
    memcpy(b->data + b->len, bytes.ptr, bytes.len);
    b->len += bytes.len;
    b->data[b->len] = 0;
}

void buf_add_decimal(struct buf *b, uint64_t value)
{
    uint8_t digits[20];
    size_t first = sizeof digits;

    do
        digits[--first] = (uint8_t)('0' + value % 10);
    while ((value /= 10) > 0);
    buf_add(b, slice_from(digits + first, sizeof digits - first));
}

void buf_vprintf(struct buf *b, const char *fmt, va_list ap)
{
    char brief[256];
    va_list first;

    va_copy(first, ap);
    int n = vsnprintf(brief, sizeof brief, fmt, first);
    va_end(first);
    if (reserve(b, n < 0 ? SIZE_MAX : (size_t)n)) {
        if ((size_t)n < sizeof brief)
            memcpy(b->data + b->len, brief, (size_t)n + 1);
        else
            (void)vsnprintf((char *)b->data + b->len, (size_t)n + 1, fmt, ap);
        b->len += (size_t)n;
    }
    explicit_bzero(brief, sizeof brief);
}

void buf_printf(struct buf *b, const char *fmt, ...)
{
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(b, fmt, ap);
    va_end(ap);
}

void buf_add_uint(struct buf *b, size_t width, uint32_t value)
{
    uint8_t bytes[4] = { (uint8_t)(value >> 24), (uint8_t)(value >> 16), (uint8_t)(value >> 8),
                         (uint8_t)value };

    if (width > sizeof bytes || (uint64_t)value >> (8 * width) != 0)
        b->failure = -EMSGSIZE;
    else
        buf_add(b, slice_from(bytes + sizeof bytes - width, width));
}

void buf_add_counted(struct buf *b, size_t width, struct slice bytes)
{
    if (bytes.len > UINT32_MAX)
        b->failure = -EMSGSIZE;
    buf_add_uint(b, width, (uint32_t)bytes.len);
    buf_add(b, bytes);
}

void buf_truncate(struct buf *b, size_t len)
{
    if (len >= b->len)
        return;
    b->len = len;
    b->data[len] = 0;
}

void buf_consume(struct buf *b, size_t n)
{
    size_t rest = n < b->len ? b->len - n : 0;

    if (rest > 0)
        memmove(b->data, b->data + n, rest);
    buf_truncate(b, rest);
}

int buf_check(const struct buf *b, struct error *err)
{
    if (b->failure == -EMSGSIZE)
        return error_set(err, -EMSGSIZE, "larger than the limit of %zu bytes", b->max);
    return b->failure ? error_nomem(err) : 0;
}

struct slice buf_slice(const struct buf *b)
{
    return slice_from(buf_text(b), b->len);
}

const char *buf_text(const struct buf *b)
{
    return b->data ? (const char *)b->data : "";
}
