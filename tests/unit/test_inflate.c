#include "proto/inflate.h"
#include "rows.h"

/* "hello", and a thousand times "a". */
#define GZIP                                                                                                 \
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xcb\x48\xcd\xc9\xc9\x07\x00\x86\xa6\x10\x36\x05\x00\x00"       \
    "\x00"
#define ZLIB "\x78\x9c\xcb\x48\xcd\xc9\xc9\x07\x00\x06\x2c\x02\x15"
#define GZIP_1000                                                                                            \
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x4c\x1c\x05\xa3\x60\x14\x0c\x77\x00\x00\x03\xda\x38"       \
    "\x9a\xe8\x03\x00\x00"

static const struct row {
    const char *name;
    enum coding coding;
    struct slice in;
    size_t max;
    int status;
    const char *want;
} rows[] = {
    { "gzip", CODING_GZIP, SLICE_INIT(GZIP), 100, 0, "hello" },
    { "deflate", CODING_DEFLATE, SLICE_INIT(ZLIB), 100, 0, "hello" },
    { "an exact fit", CODING_GZIP, SLICE_INIT(GZIP), 5, 0, "hello" },
    { "two members", CODING_GZIP, SLICE_INIT(GZIP GZIP), 100, 0, "hellohello" },
    { "no body", CODING_GZIP, SLICE_INIT(""), 100, 0, "" },
    { "a byte too long", CODING_GZIP, SLICE_INIT(GZIP), 4, -EMSGSIZE, "hell" },
    { "a bomb", CODING_GZIP, SLICE_INIT(GZIP_1000), 3, -EMSGSIZE, "aaa" },
    { "bytes after gzip", CODING_GZIP, SLICE_INIT(GZIP "junk"), 100, -EBADMSG, "hello" },
    { "a second zlib stream", CODING_DEFLATE, SLICE_INIT(ZLIB ZLIB), 100, -EBADMSG, "hello" },
    { "cut short", CODING_GZIP, { (const uint8_t *)GZIP, sizeof GZIP - 2 }, 100, -EBADMSG, "hello" },
    { "the other coding", CODING_GZIP, SLICE_INIT(ZLIB), 100, -EBADMSG, "" },
};

static int inflate_in_two(const struct row *row, size_t cut, struct buf *out)
{
    struct slice parts[2] = { [1] = row->in };
    AUTO(inflater) z = NULL;
    struct error err;

    assert_true(slice_take(&parts[1], cut, &parts[0]));
    assert_int_equal(inflater_new(row->coding, &z, &err), 0);
    for (size_t i = 0; i < COUNT(parts); i++) {
        int status = inflater_next(z, &parts[i], out, &err);
        if (status < 0 || (status > 0 && (parts[i].len > 0 || i > 0)))
            return status < 0 ? status : -EMSGSIZE;
    }
    return inflater_end(z, &err);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF whole = BUF_INIT(row->max);
    struct error err;

    assert_int_equal(inflate_all(row->coding, row->in, &whole, &err), row->status);
    assert_string_equal(buf_text(&whole), row->want);
    for (size_t cut = 0; cut <= row->in.len; cut++) {
        AUTO_BUF out = BUF_INIT(row->max);
        assert_int_equal(inflate_in_two(row, cut, &out), row->status);
        assert_string_equal(buf_text(&out), row->want);
    }
}

static void a_small_buffer_can_be_emptied_and_refilled(void **state)
{
    struct slice in = SLICE_INIT(GZIP_1000);
    AUTO_BUF out = BUF_INIT(7);
    AUTO(inflater) z = NULL;
    struct error err;
    size_t total = 0;
    int full;

    (void)state;
    assert_int_equal(inflater_new(CODING_GZIP, &z, &err), 0);
    do {
        buf_truncate(&out, 0);
        full = inflater_next(z, &in, &out, &err);
        total += out.len;
    } while (full > 0 && total <= 1000);
    assert_int_equal(full, 0);
    assert_int_equal(total, 1000);
    assert_int_equal(inflater_end(z, &err), 0);
}

static const struct coding_row {
    const char *header;
    enum coding coding;
} codings[] = {
    { "identity", CODING_IDENTITY }, { "GZip", CODING_GZIP },  { "x-gzip", CODING_GZIP },
    { "deflate", CODING_DEFLATE },   { "br", CODING_UNKNOWN }, { "gzip, gzip", CODING_UNKNOWN },
};

static void check_coding(void **state)
{
    const struct coding_row *row = *state;
    struct http_field field = { SLICE_INIT("Content-Encoding"), slice_of(row->header) };
    struct http_field fields[] = { field, field };

    assert_int_equal(coding_of(&(struct http_head){ .fields = { fields, 1 } }), row->coding);
    assert_int_equal(coding_of(&(struct http_head){ .fields = { fields, 2 } }), CODING_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_small_buffer_can_be_emptied_and_refilled) };

    return RUN_ROWS(rows, check_row) + RUN_ROWS(codings, check_coding) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
