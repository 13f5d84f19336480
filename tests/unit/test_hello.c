#include "base/buf.h"
#include "proto/hello.h"
#include "rows.h"

#define RANDOM "01234567890123456789012345678901"
#define START "\3\3" RANDOM "\0\0\2\23\1\1\0"
#define NAME "\0\0\0\13\0\11\0\0\6x.test"
#define VERSIONS "\0\53\0\3\2\3\4"

/* The body of a ClientHello, which the test wraps in records of every size. */
static const struct body {
    const char *name;
    struct slice bytes;
    const char *want; /* NULL if it is refused */
} bodies[] = {
    { "a name", SLICE_INIT(START "\0\26" VERSIONS NAME), "x.test" },
    { "no name", SLICE_INIT(START "\0\7" VERSIONS), "" },
    { "no extensions", SLICE_INIT(START), "" },
    { "two extensions with names", SLICE_INIT(START "\0\36" NAME NAME) },
    { "two names in a list", SLICE_INIT(START "\0\16\0\0\0\12\0\10\0\0\1x\0\0\1y") },
    { "another type of name", SLICE_INIT(START "\0\12\0\0\0\6\0\4\1\0\1x") },
    { "an empty name", SLICE_INIT(START "\0\11\0\0\0\5\0\3\0\0\0") },
    { "NUL in the name", SLICE_INIT(START "\0\14\0\0\0\10\0\6\0\0\3x\0y") },
    { "bytes after the list", SLICE_INIT(START "\0\13\0\0\0\7\0\4\0\0\1xy") },
    { "a name after the extensions", SLICE_INIT(START "\0\7" VERSIONS NAME) },
    { "an extension that overruns", SLICE_INIT(START "\0\5\0\53\0\3\2") },
    { "no cipher suites", SLICE_INIT("\3\3" RANDOM "\0") },
};

static void wrap(struct slice body, size_t record_size, struct buf *out)
{
    AUTO_BUF message = BUF_INIT(MIB);
    struct slice part;

    buf_add_uint(&message, 1, 1);
    buf_add_counted(&message, 3, body);
    for (struct slice rest = buf_slice(&message); rest.len > 0;) {
        assert_true(slice_take(&rest, rest.len < record_size ? rest.len : record_size, &part));
        buf_add_text(out, "\26\3\1");
        buf_add_counted(out, 2, part);
    }
}

static void check_split(const struct body *row, size_t record_size)
{
    AUTO_BUF wire = BUF_INIT(MIB);
    struct hello hello;
    struct error err;

    wrap(row->bytes, record_size, &wire);
    for (size_t len = 0; len < wire.len; len++) {
        assert_int_equal(hello_parse(slice_from(wire.data, len), false, &hello, &err), 0);
        assert_int_equal(hello.kind, HELLO_INCOMPLETE);
        assert_int_equal(hello_parse(slice_from(wire.data, len), true, &hello, &err), len < 2 ? 0 : -EBADMSG);
    }
    for (int early_data = 0; early_data < 2; early_data++) {
        assert_int_equal(hello_parse(buf_slice(&wire), false, &hello, &err), row->want ? 0 : -EBADMSG);
        if (row->want) {
            assert_int_equal(hello.kind, HELLO_TLS);
            assert_string_equal(hello.name, row->want);
        }
        buf_add_text(&wire, "\27\3\3");
    }
}

static void check_body(void **state)
{
    const struct body *row = *state;

    for (size_t record_size = 1; record_size <= row->bytes.len + 4; record_size++)
        check_split(row, record_size);
}

static const struct opening {
    const char *name;
    struct slice bytes;
    int want; /* a kind, or an error */
} openings[] = {
    { "HTTP", SLICE_INIT("G"), HELLO_NOT_TLS },
    { "a length that begins like a record", SLICE_INIT("\27\0"), HELLO_NOT_TLS },
    { "one that begins like a handshake", SLICE_INIT("\26\1\0\0\1\0\0\0"), HELLO_NOT_TLS },
    { "too little to tell", SLICE_INIT("\26\1\0\0\1"), HELLO_INCOMPLETE },
    { "a hello with an odd record version", SLICE_INIT("\26\0\0\0\55\1\0\0\51" START), HELLO_TLS },
    { "an alert first", SLICE_INIT("\25\3\3\0\2\1\132"), -EBADMSG },
    { "an alert with an odd version first", SLICE_INIT("\25\0\0\0\2\1\132"), -EBADMSG },
    { "a change of cipher first", SLICE_INIT("\24\3\3\0\1\1"), -EBADMSG },
    { "data in the middle", SLICE_INIT("\26\3\1\0\1\1\27"), -EBADMSG },
    { "an empty record", SLICE_INIT("\26\3\1\0\0"), -EBADMSG },
    { "an overlong record", SLICE_INIT("\26\3\1\100\1"), -EBADMSG },
    { "another message", SLICE_INIT("\26\3\1\0\4\0\0\0\0"), -EBADMSG },
    { "a second message in the record", SLICE_INIT("\26\3\1\0\56\1\0\0\51" START "\1"), -EBADMSG },
};

static void check_opening(void **state)
{
    const struct opening *row = *state;
    struct hello hello;
    struct error err;
    int r = hello_parse(row->bytes, false, &hello, &err);

    assert_int_equal(r < 0 ? r : (int)hello.kind, row->want);
}

static void a_hello_over_the_limit_is_refused_without_waiting(void **state)
{
    static const uint8_t zeros[HELLO_BYTES_MAX];
    AUTO_BUF wire = BUF_INIT(MIB);
    struct hello hello;
    struct error err;

    (void)state;
    wrap(slice_from(zeros, sizeof zeros), 1000, &wire);
    assert_int_equal(hello_parse(slice_from(wire.data, HELLO_BYTES_MAX - 1), false, &hello, &err), 0);
    assert_int_equal(hello_parse(slice_from(wire.data, HELLO_BYTES_MAX), false, &hello, &err), -EMSGSIZE);
    assert_int_equal(hello_parse(buf_slice(&wire), false, &hello, &err), -EMSGSIZE);
}

int main(void)
{
    const struct CMUnitTest others[] = { cmocka_unit_test(
        a_hello_over_the_limit_is_refused_without_waiting) };

    return RUN_ROWS(bodies, check_body) + RUN_ROWS(openings, check_opening) +
           cmocka_run_group_tests(others, NULL, NULL);
}
