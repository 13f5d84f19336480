#include "rows.h"

#include "base/fifo.h"

static const struct row {
    const char *name;
    size_t add, take, backlog;
} rows[] = {
    { "emptied every time", 700, 700, 0 },
    { "filling up", 700, 300, 0 },
    { "a byte at a time behind a backlog", 1, 1, 999 },
    { "large pieces behind a small backlog", 4000, 4000, 10 },
};

static void add(struct fifo *f, size_t n, size_t *counter)
{
    uint8_t *room = fifo_reserve(f, n);

    assert_non_null(room);
    for (size_t i = 0; i < n; i++)
        room[i] = (uint8_t)((*counter)++ % 251);
    fifo_commit(f, n);
}

static void bytes_keep_their_order_in_bounded_memory(void **state)
{
    const struct row *row = *state;
    struct fifo f = { 0 };
    size_t added = 0, taken = 0;

    assert_int_equal(fifo_take(&f, 1).len, 0);
    add(&f, row->backlog, &added);
    for (int round = 0; round < 5000; round++) {
        add(&f, row->add, &added);
        struct slice piece = fifo_take(&f, row->take);
        assert_int_equal(piece.len, row->take);
        for (size_t i = 0; i < piece.len; i++)
            assert_true(piece.ptr[i] == taken++ % 251);
        assert_int_equal(f.len, added - taken);
        assert_true(f.capacity <= 2 * (f.len + row->add) + 1000);
    }
    assert_null(fifo_reserve(&f, SIZE_MAX));
    fifo_add(&f, slice_of("x"));
    assert_true(f.failed && f.len == added - taken);
    fifo_free(&f);
}

int main(void)
{
    return RUN_ROWS(rows, bytes_keep_their_order_in_bounded_memory);
}
