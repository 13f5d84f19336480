#include "rows.h"

#include "base/buf.h"
#include "proto/git_index.h"

static const char *const names[] = { "a/.env", "a/.env.local", "b" };

static const struct row {
    const char *title;
    uint32_t version;
    size_t id_bytes;
} rows[] = {
    { "version 2", 2, 20 },          { "version 3, with extended flags", 3, 20 },
    { "version 4", 4, 20 },          { "SHA-256", 2, 32 },
    { "SHA-256, version 4", 4, 32 },
};

static void add_repeated(struct buf *out, size_t n, uint32_t byte)
{
    while (n-- > 0)
        buf_add_uint(out, 1, byte);
}

/* The n-th entry's id is all n + 1. */
static void make_index(const struct row *row, struct buf *out)
{
    buf_add_text(out, "DIRC");
    buf_add_uint(out, 4, row->version);
    buf_add_uint(out, 4, COUNT(names));
    for (uint32_t i = 0; i < COUNT(names); i++) {
        const char *before = i > 0 ? names[i - 1] : "";
        size_t start = out->len, shared = 0;
        add_repeated(out, 40, 0);
        add_repeated(out, row->id_bytes, i + 1);
        buf_add_uint(out, 2, (uint32_t)strlen(names[i]) | (row->version == 3 ? 0x4000 : 0));
        add_repeated(out, row->version == 3 ? 2 : 0, 0);
        while (row->version == 4 && before[shared] && before[shared] == names[i][shared])
            shared++;
        add_repeated(out, row->version == 4, (uint32_t)(strlen(before) - shared));
        buf_add_text(out, names[i] + shared);
        add_repeated(out, row->version == 4 ? 1 : 8 - (out->len - start) % 8, 0);
    }
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF index = BUF_INIT(MIB);
    struct slice id;

    make_index(row, &index);
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_true(git_index_find(buf_slice(&index), names[i], &id));
        assert_int_equal(id.len, row->id_bytes);
        assert_int_equal(id.ptr[0], i + 1);
    }
    assert_false(git_index_find(buf_slice(&index), ".env", &id));
    assert_false(git_index_find(buf_slice(&index), "a", &id));
    assert_false(git_index_find(buf_slice(&index), "c", &id));
}

static void check_damage_at_every_byte(void **state)
{
    AUTO_BUF index = BUF_INIT(MIB);
    struct slice id;

    make_index(*state, &index);
    for (size_t at = 0; at < index.len; at++) {
        assert_false(git_index_find(slice_from(index.data, at), "b", &id));
        index.data[at] ^= 0xff;
        assert_false(git_index_find(buf_slice(&index), "c", &id));
        index.data[at] ^= 0xff;
    }
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(rows, check_damage_at_every_byte);
}
