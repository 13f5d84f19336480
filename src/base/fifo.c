#include "base/fifo.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 1000 };

void fifo_free(struct fifo *f)
{
    if (f->data)
        explicit_bzero(f->data, f->touched);
    free(f->data);
    *f = (struct fifo){ 0 };
}

/* Not realloc, which would leave a copy unwiped. */
static bool grow(struct fifo *f, size_t n)
{
    size_t len = f->len, capacity = 2 * len + (n > FIRST_CAPACITY ? n : FIRST_CAPACITY);
    uint8_t *data = n < SIZE_MAX / 4 ? malloc(capacity) : NULL;

    if (!data)
        return false;
    memcpy(data, fifo_peek(f).ptr, len);
    fifo_free(f);
    *f = (struct fifo){ .len = len, .data = data, .capacity = capacity, .touched = len };
    return true;
}

uint8_t *fifo_reserve(struct fifo *f, size_t n)
{
    /* Only when that frees as much as it moves, or else a full fifo would move all for every byte. */
    if (f->start > 0 && f->start >= f->len && (f->len == 0 || n > f->capacity - f->start - f->len)) {
        memcpy(f->data, f->data + f->start, f->len);
        f->start = 0;
    }
    if (!f->failed && (!f->data || n > f->capacity - f->start - f->len))
        f->failed = !grow(f, n);
    return f->failed ? NULL : f->data + f->start + f->len;
}

void fifo_commit(struct fifo *f, size_t n)
{
    f->len += n;
    if (f->start + f->len > f->touched)
        f->touched = f->start + f->len;
}

void fifo_add(struct fifo *f, struct slice bytes)
{
    uint8_t *room = bytes.len > 0 ? fifo_reserve(f, bytes.len) : NULL;

    if (!room)
        return;
    memcpy(room, bytes.ptr, bytes.len);
    fifo_commit(f, bytes.len);
}

struct slice fifo_peek(const struct fifo *f)
{
    return f->data ? slice_from(f->data + f->start, f->len) : slice_of("");
}

struct slice fifo_take(struct fifo *f, size_t at_most)
{
    struct slice taken = fifo_peek(f);

    if (taken.len > at_most)
        taken.len = at_most;
    f->start += taken.len;
    f->len -= taken.len;
    return taken;
}
