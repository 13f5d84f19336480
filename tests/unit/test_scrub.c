#include "proto/range.h"
#include "proto/scrub_frames.h"
#include "rows.h"

#define REAL "key_Real/Secret+0123"
#define FAKE "key_FakeFakeFakeFake"
#define BARE "0123456789abcdef"
#define BARE_FAKE "fedcba9876543210"

static const struct row {
    const char *name;
    enum framing framing;
    struct slice in, want; /* nothing wanted: it is refused */
} rows[] = {
    { "nothing to do", FRAMING_NONE, SLICE_INIT("key_Real/Secret+012 key_"),
      SLICE_INIT("key_Real/Secret+012 key_") },
    { "alone", FRAMING_NONE, SLICE_INIT(REAL), SLICE_INIT(FAKE) },
    { "back to back", FRAMING_NONE, SLICE_INIT("<" REAL REAL BARE ">"),
      SLICE_INIT("<" FAKE FAKE BARE_FAKE ">") },
    { "after a false start", FRAMING_NONE,
      SLICE_INIT("key_Rekey_" REAL "\0"
                 "01" BARE),
      SLICE_INIT("key_Rekey_" FAKE "\0"
                 "01" BARE_FAKE) },
    { "inside a false start", FRAMING_NONE, SLICE_INIT("key_" BARE), SLICE_INIT("key_" BARE_FAKE) },
    { "percent", FRAMING_NONE, SLICE_INIT("key_Real%2FSecret%2B0123"),
      SLICE_INIT("key_FakeFakeFakeFa%6B%65") },
    { "percent, lower case", FRAMING_NONE, SLICE_INIT("key_Real%2fSecret%2b0123"),
      SLICE_INIT("key_FakeFakeFakeFa%6B%65") },
    { "JSON", FRAMING_NONE, SLICE_INIT("key_Real\\/Secret+0123"), SLICE_INIT(FAKE "_") },
    { "base64", FRAMING_NONE, SLICE_INIT("a2V5X1JlYWwvU2VjcmV0KzAxMjM="),
      SLICE_INIT("a2V5X0Zha2VGYWtlRmFrZUZha2U=") },
    { "base64 after one byte", FRAMING_NONE, SLICE_INIT("OmtleV9SZWFsL1NlY3JldCswMTIz"),
      SLICE_INIT("OmtleV9GYWtlRmFrZUZha2VGYWtl") },
    { "base64 after two", FRAMING_NONE, SLICE_INIT("dTprZXlfUmVhbC9TZWNyZXQrMDEyMw=="),
      SLICE_INIT("dTprZXlfRmFrZUZha2VGYWtlRmFrZQ==") },
    { "a frame", FRAMING_WEBSOCKET, SLICE_INIT("\x81\x14" REAL), SLICE_INIT("\x81\x14" FAKE) },
    { "long lengths", FRAMING_WEBSOCKET, SLICE_INIT("\x82\x7e\0\x14" REAL "\x82\x7f\0\0\0\0\0\0\0\x14" REAL),
      SLICE_INIT("\x82\x7e\0\x14" FAKE "\x82\x7f\0\0\0\0\0\0\0\x14" FAKE) },
    { "fragments around a ping", FRAMING_WEBSOCKET,
      SLICE_INIT("\x01\x06key_Re\x00\x00\x89\x14" REAL "\x00\x0e"
                 "al/Secret+0123\x80\x00"),
      SLICE_INIT("\x01\x06key_Fa\x00\x00\x89\x14" FAKE "\x00\x0ekeFakeFakeFake\x80\x00") },
    { "a compressed frame", FRAMING_WEBSOCKET, SLICE_INIT("\xc1\x01x") },
    { "a masked frame", FRAMING_WEBSOCKET, SLICE_INIT("\x81\x81mask.") },
    { "a long control frame", FRAMING_WEBSOCKET, SLICE_INIT("\x89\x7e\x01\x00") },
    { "envelopes", FRAMING_ENVELOPES,
      SLICE_INIT("\0\0\0\0\0"
                 "\0\0\0\0\x14" REAL),
      SLICE_INIT("\0\0\0\0\0"
                 "\0\0\0\0\x14" FAKE) },
    { "a compressed envelope", FRAMING_ENVELOPES, SLICE_INIT("\x01\0\0\0\x01x") },
};

static struct scrubber *make_scrubber(void)
{
    struct scrubber *s = NULL;
    struct error err;

    assert_int_equal(scrubber_new(&s, &err), 0);
    assert_int_equal(scrubber_add(s, slice_of(REAL), slice_of(FAKE), &err), 0);
    assert_int_equal(scrubber_add(s, slice_of(BARE), slice_of(BARE_FAKE), &err), 0);
    return s;
}

/* A first piece of `first` bytes, and then pieces of `size`. */
static void check_cuts(struct scrubber *s, const struct row *row, size_t first, size_t size)
{
    struct scrub_frames f = { row->framing };
    AUTO_BUF out = BUF_INIT(KIB);
    struct slice rest = row->in, piece;
    struct error err;
    int status = 0;

    for (size_t n = first, last = false; status == 0 && !last; n = size) {
        last = rest.len == 0;
        assert_true(slice_take(&rest, n < rest.len ? n : rest.len, &piece));
        status = scrub_frames_next(s, &f, &piece, last, &err);
        buf_add(&out, piece);
    }
    scrub_frames_free(&f);
    assert_int_equal(status, row->want.ptr ? 0 : -EBADMSG);
    if (status == 0) {
        assert_int_equal(out.len, row->want.len);
        assert_memory_equal(out.data, row->want.ptr, out.len);
    }
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(scrubber) seasoned = make_scrubber(); /* soon wary */

    for (size_t cut = 1; cut <= row->in.len; cut++) {
        AUTO(scrubber) fresh = make_scrubber();
        check_cuts(fresh, row, cut, SIZE_MAX);
        check_cuts(seasoned, row, cut, SIZE_MAX);
        check_cuts(seasoned, row, cut, cut);
    }
}

static void a_secret_is_found_at_every_offset(void **state)
{
    AUTO(scrubber) s = make_scrubber();
    uint8_t bytes[300];

    (void)state;
    for (size_t at = 0; at + strlen(REAL) <= sizeof bytes; at++) {
        memset(bytes, 'k', sizeof bytes);
        memcpy(bytes + at, REAL, sizeof REAL - 1);
        scrub_in_place(s, bytes, sizeof bytes);
        assert_memory_equal(bytes + at, FAKE, strlen(FAKE));
    }
}

static size_t held(struct scrubber *s, enum framing framing, struct slice piece)
{
    struct scrub_frames f = { framing };
    size_t len = piece.len;
    struct error err;

    assert_int_equal(scrub_frames_next(s, &f, &piece, false, &err), 0);
    scrub_frames_free(&f);
    return len - piece.len;
}

static void delays_give_away_only_a_few_bytes(void **state)
{
    AUTO(scrubber) s = make_scrubber();

    (void)state;
    assert_int_equal(held(s, FRAMING_NONE, slice_of("a word")), 0);
    assert_int_equal(held(s, FRAMING_NONE, slice_of("a key_")), 0);
    assert_int_equal(held(s, FRAMING_NONE, slice_of("a key_Rea")), 3);
    assert_int_equal(held(s, FRAMING_NONE, slice_of("a key_Reax")), 0);
    assert_int_equal(held(s, FRAMING_NONE, slice_of("a key_Real")), SCRUB_GUESSES);

    assert_int_equal(held(s, FRAMING_NONE, slice_of("a key_Real/")), strlen("key_Real/"));
    assert_int_equal(held(s, FRAMING_NONE, slice_of("a key_Realx")), strlen("key_Realx"));
    assert_int_equal(held(s, FRAMING_NONE, slice_of("data: key_Real\n")), 0);
    assert_int_equal(held(s, FRAMING_WEBSOCKET, slice_of("\x81\x08key_Real")), 0);
    assert_int_equal(held(s, FRAMING_ENVELOPES, (struct slice)SLICE_INIT("\0\0\0\0\x08key_Real")), 0);
}

static const struct range_row {
    const char *asked, *widened, *given, *narrowed;
} range_rows[] = {
    { "bytes=100-199", "bytes=90-209", "bytes 90-209/1000", "bytes 100-199/1000" },
    { "bytes=5-", "bytes=0-", "bytes 0-999/*", "bytes 5-999/*" },
    { "bytes=-20", "bytes=-30", "bytes 970-999/1000", "bytes 980-999/1000" },
    { "bytes=-21", "bytes=-31", "bytes 0-9/10", "bytes 0-9/10" },
    { "bytes=1000-", "bytes=990-", "bytes 990-999/1000" },
    { "bytes=0-0", "bytes=0-10", "bytes 0-10/10" },
    { "bytes=0-1,3-4" },
    { "bytes=2-1" },
    { "bytes=-0" },
    { "items=0-1" },
    { "bytes=0-18446744073709551615" },
};

static void check_range(void **state)
{
    const struct range_row *row = *state;
    AUTO_BUF text = BUF_INIT(KIB);
    struct range asked, given, part = { 0 };
    uint64_t total = 0;

    assert_int_equal(range_parse(slice_of(row->asked), &asked), row->widened != NULL);
    if (!row->widened)
        return;
    range_write(range_widen(asked, 10), &text);
    assert_string_equal(buf_text(&text), row->widened);
    assert_int_equal(range_parse_content(slice_of(row->given), &given, &total) &&
                         range_narrow(given, asked, &part),
                     row->narrowed != NULL);
    buf_truncate(&text, 0);
    range_write_content(part, total, &text);
    if (row->narrowed)
        assert_string_equal(buf_text(&text), row->narrowed);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_secret_is_found_at_every_offset),
                                        cmocka_unit_test(delays_give_away_only_a_few_bytes) };

    return RUN_ROWS(rows, check_row) + RUN_ROWS(range_rows, check_range) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
