#include "rows.h"

#include "base/fifo.h"
#include "proto/h1.h"

#define GET "GET / HTTP/1.1\r\nHost: h\r\n"
#define POST "POST / HTTP/1.1\r\nHost: h\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

/* `want` is the head as it would be written, the data, and "|" with the trailers and what is left over.
 * After "!" it is part of the error instead. */
static const struct row {
    const char *name;
    const char *answers; /* the method, for a response */
    const char *in, *want;
} rows[] = {
    { "a request", NULL, GET "A: b\r\n\r\n", GET "A: b\r\n\r\n|" },
    { "the next one is left", NULL, GET "\r\nGET", GET "\r\n|GET" },
    { "empty lines before it", NULL, "\r\n\r\n" GET "\r\n", GET "\r\n|" },
    { "spaces around a value", NULL, GET "A:\t b c \r\nE:\r\n\r\n", GET "A: b c\r\nE: \r\n\r\n|" },
    { "the target is not touched", NULL, "GET /@a%2Fb/../?x=%zz HTTP/1.1\r\nhost: h\r\n\r\n",
      "GET /@a%2Fb/../?x=%zz HTTP/1.1\r\nHost: h\r\n\r\n|" },
    { "absolute form", NULL, "GET http://h HTTP/1.1\r\nHost: h\r\n\r\n", GET "\r\n|" },
    { "HTTP/1.0 closes", NULL, "GET / HTTP/1.0\r\nHost: h\r\n\r\n", GET "Connection: close\r\n\r\n|" },
    { "hop fields go", NULL, GET "Connection: x\r\nKeep-Alive: 1\r\nTE: gzip, trailers\r\n\r\n",
      GET "TE: trailers\r\n\r\n|" },
    { "a length", NULL, POST "content-length: 003\r\n\r\nabcd", POST "Content-Length: 3\r\n\r\nabc|d" },
    { "chunks", NULL, POST CHUNKED "1;a=b\r\na\r\n000000000000000A \r\n0123456789\r\n0\r\n\r\nx",
      POST CHUNKED "a0123456789|x" },
    { "trailers", NULL, POST CHUNKED "0\r\nA: b\r\n\r\n", POST CHUNKED "|A: b;" },
    { "a WebSocket handshake", NULL, GET "connection: keep-alive, upgrade\r\nupgrade: WebSocket\r\n\r\nx",
      GET UPGRADE "|x" },
    { "an offer of h2c goes", NULL,
      POST "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n" CHUNKED
           "0\r\n\r\n",
      POST CHUNKED "|" },
    { "an offer of TLS goes", NULL, GET "Connection: Upgrade\r\nUpgrade: TLS/1.2\r\n\r\n", GET "\r\n|" },
    { "not whole yet", NULL, GET, "" },

    { "two lengths", NULL, POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\n", "!more than one" },
    { "a list of lengths", NULL, POST "Content-Length: 1, 1\r\n\r\n", "!plain number" },
    { "a signed length", NULL, POST "Content-Length: +1\r\n\r\n", "!plain number" },
    { "a length that overflows", NULL, POST "Content-Length: 9223372036854775808\r\n\r\n", "!plain number" },
    { "a length and chunks", NULL, POST "Content-Length: 0\r\n" CHUNKED, "!both" },
    { "chunked twice", NULL, POST "Transfer-Encoding: chunked\r\n" CHUNKED, "!Transfer-Encoding" },
    { "another coding", NULL, POST "Transfer-Encoding: identity\r\n\r\n", "!Transfer-Encoding" },
    { "chunks in HTTP/1.0", NULL, "POST / HTTP/1.0\r\nHost: h\r\n" CHUNKED, "!Transfer-Encoding" },
    { "a disguised coding", NULL, POST "Transfer_Encoding: chunked\r\n\r\n", POST "\r\n|" },
    { "a disguised length", NULL, POST "Content_Length: 1\r\n\r\n", "!Content_Length" },
    { "a space before the colon", NULL, POST "Content-Length : 1\r\n\r\n", "!header's name" },
    { "no colon", NULL, GET "A\r\n\r\n", "!no colon" },
    { "folded", NULL, GET "A: b\r\n\tc\r\n\r\n", "!folded" },
    { "a bare LF", NULL, GET "A: b\n\r\n", "!bare" },
    { "a bare CR", NULL, GET "A: b\rC: d\r\n\r\n", "!bare" },
    { "DEL in a value", NULL, GET "A: \x7f\r\n\r\n", "!control character" },
    { "no Host", NULL, "GET / HTTP/1.1\r\n\r\n", "!no Host" },
    { "two Hosts", NULL, GET "Host: h\r\n\r\n", "!more than one Host" },
    { "absolute form for another host", NULL, "GET http://i/ HTTP/1.1\r\nHost: h\r\n\r\n", "!another host" },
    { "the Host as user name", NULL, "GET http://h@i/ HTTP/1.1\r\nHost: h\r\n\r\n", "!another host" },
    { "a fragment", NULL, "GET /a#b HTTP/1.1\r\nHost: h\r\n\r\n", "!its target" },
    { "a space of Latin-1 in the target", NULL, "GET /a/..\xa0 HTTP/1.1\r\nHost: h\r\n\r\n", "!its target" },
    { "a tab in the target", NULL, "GET /a\tb HTTP/1.1\r\nHost: h\r\n\r\n", "!its target" },
    { "two spaces", NULL, "GET  / HTTP/1.1\r\n", "!first line" },
    { "HTTP/0.9", NULL, "GET /\r\n", "!first line" },
    { "a method in lower case", NULL, "post / HTTP/1.1\r\nHost: h\r\n\r\n", "!capitals" },
    { "CONNECT", NULL, "CONNECT h:443 HTTP/1.1\r\nHost: h\r\n\r\n", "!tunnel" },
    { "a method override", NULL, GET "x_http_method_override: PUT\r\n\r\n", "!another request" },
    { "h2c", NULL, GET "Connection: Upgrade\r\nUpgrade: websocket, h2c\r\n\r\n", "!upgrade other" },
    { "a handshake with a body", NULL, GET "Content-Length: 1\r\n" UPGRADE, "!no body" },
    { "another protocol", NULL, "\x01", "!not HTTP" },
    { "a chunk size with a prefix", NULL, POST CHUNKED "0x1\r\n", "!chunk's size" },
    { "an empty chunk size", NULL, POST CHUNKED "\r\n", "!chunk's size" },
    { "a chunk size that overflows", NULL, POST CHUNKED "10000000000000001\r\n", "!chunk's size" },
    { "a bare LF in an extension", NULL, POST CHUNKED "1;a\nb\r\n", "!bare" },
    { "a chunk that is too long", NULL, POST CHUNKED "1\r\nab\r\n", "!longer than its size" },
    { "credentials as a trailer", NULL, POST CHUNKED "0\r\nAuthorization: x\r\n\r\n",
      "!cannot be a trailer" },

    { "a response", "GET", "HTTP/1.1 200\r\nContent-Length: 1\r\n\r\nab", OK "Content-Length: 1\r\n\r\na|b" },
    { "until the close", "GET", OK "\r\nabc", OK "Connection: close\r\n\r\nabc" },
    { "to HEAD", "HEAD", OK "Content-Length: 1\r\n\r\nx", OK "Content-Length: 1\r\n\r\n|x" },
    { "304", "GET", "HTTP/1.1 304 \r\n\r\nx", "HTTP/1.1 304 Not Modified\r\n\r\n|x" },
    { "100 first", "PUT", "HTTP/1.1 100 Go\r\n\r\n" OK CHUNKED "0\r\n\r\n",
      "HTTP/1.1 100 Continue\r\n\r\n" OK CHUNKED "|" },
    { "a body that only Node would read", "GET", "HTTP/1.1 199 \r\n" CHUNKED, "!declares a body" },
    { "101", "GET", "HTTP/1.1 101 \r\n" UPGRADE "\x81\n",
      "HTTP/1.1 101 Switching Protocols\r\n" UPGRADE "\x81\n" },
    { "101 to something else", "GET", "HTTP/1.1 101 \r\nUpgrade: h2c\r\n\r\n", "!other than WebSocket" },
    { "a status of four digits", "GET", "HTTP/1.1 2000 OK\r\n", "!first line" },
    { "a status below 100", "GET", "HTTP/1.1 099 OK\r\n", "!first line" },
};

static void describe(const struct h1_event *e, struct buf *out)
{
    if (e->kind == H1_HEAD)
        h1_write_head(&e->head, &e->framing, out);
    if (e->kind == H1_DATA)
        buf_add(out, e->data);
    if (e->kind == H1_END)
        buf_add_text(out, "|");
    for (size_t i = 0; e->kind == H1_END && i < e->head.fields.len; i++)
        buf_printf(out, "%.*s: %.*s;", SLICE_ARGS(e->head.fields.items[i].name),
                   SLICE_ARGS(e->head.fields.items[i].value));
}

/* Gives the parser `first` bytes, and then `step` at a time. */
static int parse(const char *answers, struct slice rest, size_t first, size_t step, struct buf *out,
                 struct error *err)
{
    AUTO(arena) a = arena_new();
    struct h1_parser p = answers ? h1_response_parser(a, slice_of(answers)) : h1_request_parser(a);
    struct h1_event e = { H1_NEED_INPUT };
    struct fifo come = { 0 };
    struct slice piece;
    int r = 0;

    for (size_t n = first; r == 0 && e.kind != H1_END && rest.len > 0; n = step) {
        assert_true(slice_take(&rest, n < rest.len ? n : rest.len, &piece));
        fifo_add(&come, piece);
        do {
            struct slice in = fifo_peek(&come);
            r = h1_next(&p, &in, &e, err);
            (void)fifo_take(&come, come.len - in.len);
            describe(&e, out);
        } while (r == 0 && e.kind != H1_NEED_INPUT && e.kind != H1_END);
    }
    if (e.kind == H1_END) {
        buf_add(out, fifo_peek(&come));
        buf_add(out, rest);
    }
    fifo_free(&come);
    return r;
}

static void check_split(const struct row *row, size_t first, size_t step)
{
    AUTO_BUF got = BUF_INIT(MIB);
    struct error err;
    int r = parse(row->answers, slice_of(row->in), first, step, &got, &err);

    assert_int_equal(r, row->want[0] == '!' ? -EBADMSG : 0);
    if (r < 0)
        assert_mentions(err.text, row->want + 1);
    else
        assert_string_equal(buf_text(&got), row->want);
}

static void check_row(void **state)
{
    const struct row *row = *state;

    for (size_t first = 0; first <= strlen(row->in); first++)
        check_split(row, first, SIZE_MAX);
    check_split(row, 1, 1);
}

static const struct limit {
    const char *name;
    const char *start, *filler, *end;
    size_t most; /* fillers */
} limits[] = {
    { "bytes in a head", GET "A: ", "a", "\r\n\r\n", HTTP_HEAD_MAX - sizeof GET "A: \r\n\r\n" + 2 },
    { "fields", GET, "A: b\r\n", "\r\n", HTTP_FIELDS_MAX - 1 },
    { "trailers", POST CHUNKED "0\r\n", "A: b\r\n", "\r\n", HTTP_FIELDS_MAX },
    { "bytes in a chunk's line", POST CHUNKED "0;", "a", "\r\n\r\n", 1021 },
};

static void check_limit(void **state)
{
    const struct limit *limit = *state;

    for (size_t over = 0; over <= 1; over++) {
        AUTO_BUF in = BUF_INIT(MIB);
        AUTO_BUF got = BUF_INIT(MIB);
        struct error err;

        buf_add_text(&in, limit->start);
        for (size_t i = 0; i < limit->most + over; i++)
            buf_add_text(&in, limit->filler);
        buf_add_text(&in, limit->end);
        assert_int_equal(parse(NULL, buf_slice(&in), 1, 1, &got, &err), over ? -EMSGSIZE : 0);
        assert_int_equal(parse(NULL, buf_slice(&in), SIZE_MAX, 1, &got, &err), over ? -EMSGSIZE : 0);
    }
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(limits, check_limit);
}
