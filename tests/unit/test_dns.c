#include "proto/dns.h"
#include "rows.h"

#define HEAD(flags, questions) "\x12\x34" flags "\0" questions "\0\0\0\0\0\0"
#define QUERY HEAD("\1\0", "\1")
#define A "\0\1\0\1"
#define TEN "zzzzzzzzzz"
#define SIXTY TEN TEN TEN TEN TEN TEN
#define THREE_LABELS "\77" SIXTY "zzz\77" SIXTY "zzz\77" SIXTY "zzz"

enum { HEADER_BYTES = 12 };

static const struct row {
    const char *name;
    struct slice packet;
    enum dns_code fault;
    bool wants_ipv4;
    const char *asked;
} rows[] = {
    { "A", SLICE_INIT(QUERY "\3wWw\4test\0" A), DNS_OK, true, "wWw.test" },
    { "AAAA", SLICE_INIT(QUERY "\4test\0\0\34\0\1"), DNS_OK, false, "test" },
    { "another class", SLICE_INIT(QUERY "\4test\0\0\1\0\3"), DNS_OK, false, "test" },
    { "the root", SLICE_INIT(QUERY "\0" A), DNS_OK, true, "" },
    { "the longest name", SLICE_INIT(QUERY THREE_LABELS "\75" SIXTY "z\0" A), DNS_OK, true,
      SIXTY "zzz." SIXTY "zzz." SIXTY "zzz." SIXTY "z" },
    { "a longer name", SLICE_INIT(QUERY THREE_LABELS "\76" SIXTY "zz\0" A), DNS_MALFORMED },
    { "a long label", SLICE_INIT(QUERY "\100" SIXTY "zzzz\0" A), DNS_MALFORMED },
    { "compression", SLICE_INIT(QUERY "\300\14" A), DNS_MALFORMED },
    { "a dot in a label", SLICE_INIT(QUERY "\6x.test\0" A), DNS_NO_SUCH_NAME },
    { "NUL in a label", SLICE_INIT(QUERY "\6test\0x\0" A), DNS_NO_SUCH_NAME },
    { "no question", SLICE_INIT(HEAD("\1\0", "\0")), DNS_MALFORMED },
    { "two questions", SLICE_INIT(HEAD("\1\0", "\2") "\1x\0" A "\1y\0" A), DNS_MALFORMED },
    { "an update", SLICE_INIT(HEAD("\50\0", "\1") "\1x\0" A), DNS_UNSUPPORTED },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF answer = BUF_INIT(DNS_ANSWER_MAX);
    struct addr address = addr_loopback(AF_INET);
    struct dns_query q;

    assert_true(dns_parse_query(row->packet, &q));
    assert_int_equal(q.fault, row->fault);
    if (row->asked) {
        assert_string_equal(q.name, row->asked);
        assert_int_equal(q.wants_ipv4, row->wants_ipv4);
    }
    dns_add_answer(&q, q.fault, &address, &answer);
    assert_int_equal(answer.failure, 0);
    assert_false(dns_parse_query(buf_slice(&answer), &q)); /* or two servers could talk for ever */

    for (size_t len = 0; len < row->packet.len; len++) {
        bool answerable = dns_parse_query(slice_from(row->packet.ptr, len), &q);
        assert_int_equal(answerable, len >= HEADER_BYTES);
        assert_true(!answerable || q.fault == DNS_MALFORMED || q.fault == DNS_UNSUPPORTED);
    }
}

static const struct answer {
    const char *name;
    enum dns_code code;
    bool has_address;
    struct slice want;
} answers[] = {
    { "an address", DNS_OK, true,
      SLICE_INIT("\x12\x34\x85\x80\0\1\0\1\0\0\0\0\1X\0" A "\300\14" A "\0\0\16\20\0\4\177\0\0\1") },
    { "no record", DNS_OK, false, SLICE_INIT("\x12\x34\x85\x80\0\1\0\0\0\0\0\0\1X\0" A) },
    { "no name", DNS_NO_SUCH_NAME, false, SLICE_INIT("\x12\x34\x85\x83\0\1\0\0\0\0\0\0\1X\0" A) },
};

static void check_answer(void **state)
{
    static const struct slice with_edns =
        SLICE_INIT("\x12\x34\1\40\0\1\0\0\0\0\0\1\1X\0" A "\0\0\51\20\0\0\0\0\0\0\0");
    const struct answer *row = *state;
    AUTO_BUF answer = BUF_INIT(DNS_ANSWER_MAX);
    struct addr address = addr_loopback(AF_INET);
    struct dns_query q;

    assert_true(dns_parse_query(with_edns, &q));
    dns_add_answer(&q, row->code, row->has_address ? &address : NULL, &answer);
    assert_int_equal(answer.len, row->want.len);
    assert_memory_equal(answer.data, row->want.ptr, answer.len);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(answers, check_answer);
}
