#include "rows.h"

#include "proto/connect.h"

static const struct row {
    const char *name, *in;
    int code;
    unsigned status;
    const char *left;
} rows[] = {
    { "a tunnel", "HTTP/1.1 200 Connection established\r\n\r\n", 0, 200, "" },
    { "the server's bytes are left", "HTTP/1.0 200 OK\r\nVia: x\r\n\r\n\r\nSSH-2.0", 0, 200, "\r\nSSH-2.0" },
    { "no reason, and bare line feeds", "HTTP/1.1 200\n\nrest", 0, 200, "rest" },
    { "an interim answer", "HTTP/1.1 100 Go on\r\n\r\nHTTP/1.1 407 Who\r\nA: b\r\n\r\nbody", 0, 407, "body" },
    { "unfinished", "HTTP/1.1 200 OK\r\nVia: x\r\n", 0, 0, "" },
    { "another protocol", "SSH-2.0-OpenSSH_9.2\r\n", -EBADMSG },
    { "another version", "HTTP/2.0 200 OK\r\n\r\n", -EBADMSG },
    { "a longer number", "HTTP/1.1 2000 OK\r\n\r\n", -EBADMSG },
    { "a number out of range", "HTTP/1.1 099 OK\r\n\r\n", -EBADMSG },
    { "an empty head", "\r\n", -EBADMSG },
    { "an interim answer lends the next no status", "HTTP/1.1 100 Go on\r\n\r\nHTTP/1.1 2\n\n", -EBADMSG },
};

static void check_at_every_split(void **state)
{
    const struct row *row = *state;

    for (size_t at = 0; at <= strlen(row->in); at++) {
        struct slice first = slice_from(row->in, at), second = slice_of(row->in + at);
        struct connect_answer answer = { 0 };
        struct error err;

        int code = connect_read(&answer, &first, &err);
        assert_int_equal(code < 0 ? code : connect_read(&answer, &second, &err), row->code);
        assert_int_equal(answer.status, row->status);
        if (row->code == 0)
            assert_int_equal(first.len + second.len, strlen(row->left));
    }
}

static void endless_answers_are_refused(void **state)
{
    struct connect_answer answer = { 0 };
    struct error err;
    int code = 0;

    (void)state;
    for (size_t i = 0; code == 0 && i < CONNECT_ANSWER_MAX; i++)
        code = connect_read(&answer, &(struct slice)SLICE_INIT("HTTP/1.1 100 Go on\r\n\r\n"), &err);
    assert_int_equal(code, -EMSGSIZE);
}

int main(void)
{
    const struct CMUnitTest others[] = { cmocka_unit_test(endless_answers_are_refused) };

    return RUN_ROWS(rows, check_at_every_split) + cmocka_run_group_tests(others, NULL, NULL);
}
