#include "gateway/refusal.h"

#include "gateway/relay.h"
#include "proto/hello.h"

enum { FIRST_WORD_MS = 1000, LINGER_MS = 30000, HEARD_MAX = 4096, REPLY_MAX = 16 * 1024 };

enum protocol { UNDECIDED, HTTP, TLS, OTHER };

static const char *const statuses[] = {
    [REFUSAL_DENIED] = "403 Forbidden",
    [REFUSAL_UNREACHABLE] = "502 Bad Gateway",
};

void refusal_start(struct refusal *r, struct watch *client, struct timer *timer, enum refusal_cause cause,
                   struct slice text, struct slice heard)
{
    *r = (struct refusal){ client, timer, cause, BUF_INIT(REPLY_MAX), BUF_INIT(HEARD_MAX) };
    buf_add(&r->text, text);
    buf_add(&r->heard, slice_from(heard.ptr, heard.len < HEARD_MAX ? heard.len : HEARD_MAX));
    timer_set(timer, FIRST_WORD_MS);
}

static bool is_method(struct slice word)
{
    for (size_t i = 0; i < word.len; i++)
        if ((word.ptr[i] < 'A' || word.ptr[i] > 'Z') && word.ptr[i] != '-')
            return false;
    return true;
}

/* METHOD TARGET HTTP/1.x, or as much of one as there is room for. */
static enum protocol recognise_http(struct slice heard)
{
    struct slice line = heard, rest = heard, word;
    bool whole = slice_cut(&rest, '\n', &line);

    if (slice_next_field(&line, ' ', &word) && !is_method(word))
        return OTHER;
    if (!whole)
        return heard.len < HEARD_MAX ? UNDECIDED : HTTP;
    return slice_cut(&line, ' ', &word) && slice_skip(&line, "HTTP/1.") ? HTTP : OTHER;
}

static enum protocol recognise(struct slice heard)
{
    struct hello hello;
    struct error fault;

    if (hello_parse(heard, false, &hello, &fault) == 0 && hello.kind == HELLO_NOT_TLS)
        return recognise_http(heard);
    return heard.len < HELLO_KIND_BYTES ? UNDECIDED : TLS;
}

static void add_response(const struct refusal *r, struct buf *out)
{
    struct slice request = buf_slice(&r->heard);

    buf_printf(out,
               "HTTP/1.1 %s\r\nServer: paddock\r\nContent-Type: text/plain; charset=utf-8\r\n"
               "Content-Length: %zu\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
               statuses[r->cause], r->text.len);
    if (!slice_skip(&request, "HEAD "))
        buf_add(out, buf_slice(&r->text));
}

/* False if there is nothing to say. It is short enough for any socket's buffer. */
static bool answer(struct refusal *r, enum protocol protocol)
{
    AUTO_BUF reply = BUF_INIT(REPLY_MAX);

    if (protocol == HTTP)
        add_response(r, &reply);
    else if (protocol == TLS && r->cause == REFUSAL_DENIED)
        buf_add(&reply, hello_access_denied);
    if (reply.len == 0 || reply.failure ||
        send(r->client->fd, reply.data, reply.len, 0) != (ssize_t)reply.len)
        return false;
    (void)shutdown(r->client->fd, SHUT_WR);
    r->answered = true;
    timer_set(r->timer, LINGER_MS);
    return true;
}

/* False if the connection should be reset. */
static bool listen_and_answer(struct refusal *r)
{
    uint8_t chunk[HEARD_MAX];
    ssize_t n = recv(r->client->fd, chunk, sizeof chunk - r->heard.len, 0);
    bool more_may_come = n > 0 || (n < 0 && errno == EAGAIN);

    if (n > 0)
        buf_add(&r->heard, slice_from(chunk, (size_t)n));
    enum protocol protocol = recognise(buf_slice(&r->heard));
    return protocol == UNDECIDED ? more_may_come && !r->timer->expired : answer(r, protocol);
}

/* To close with the request's body unread would reset the connection, and many clients would then report
 * that instead of reading the answer. */
static bool discard(const struct refusal *r)
{
    static uint8_t never_written[MIB];
    ssize_t n = recv(r->client->fd, never_written, sizeof never_written, MSG_TRUNC);

    return !r->timer->expired && (n > 0 || (n < 0 && errno == EAGAIN));
}

bool refusal_step(struct refusal *r)
{
    if (r->answered ? discard(r) : listen_and_answer(r)) {
        watch_want(r->client, WATCH_READ);
        return true;
    }
    if (!r->answered)
        relay_abort(r->client->fd);
    return false;
}

void refusal_stop(struct refusal *r)
{
    buf_free(&r->text);
    buf_free(&r->heard);
}
