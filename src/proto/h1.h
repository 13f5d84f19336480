/* h1: strict HTTP/1.1 framing (RFC 9112). No I/O, no clock, no callbacks.
 *
 * Trust:     every byte is hostile. Whatever two programs could read in two ways is refused.
 * Invariant: apart from where body data is cut, the events do not depend on how the input was split.
 *            An error's text quotes no value, and no target. */
#pragma once

#include "base/buf.h"
#include "proto/http_check.h"

/* What a head says about its body and its connection. */
struct h1_framing {
    int64_t length; /* as declared; -1 if it is not */
    bool chunked;
    bool close;     /* no message follows this one */
    bool old;       /* HTTP/1.0 */
    bool websocket; /* it asks for that upgrade, or grants it */

    bool to_proxy;                   /* a request's target is written as an http:// URL */
    const char *proxy_authorization; /* or NULL */
};

struct h1_event {
    enum { H1_NEED_INPUT, H1_HEAD, H1_DATA, H1_END } kind;
    struct http_head head;     /* HEAD; for END, the trailers. In the arena */
    struct h1_framing framing; /* HEAD */
    struct slice data;         /* DATA: borrows from the input */
};

/* It reads one message. A response of 1xx, other than 101, is a HEAD that another HEAD follows. */
struct h1_parser {
    enum {
        H1_AT_HEAD,
        H1_AT_BODY,
        H1_AT_CHUNK_SIZE,
        H1_AT_CHUNK,
        H1_AT_CHUNK_END,
        H1_AT_TRAILERS,
        H1_AT_STREAM,
        H1_AT_END,
    } at;
    struct arena *arena;
    struct slice answers; /* the method, if this is a response */
    size_t scanned;       /* of the input, in search of a line's or a head's end */
    uint64_t left;        /* of the body or the chunk */
};

struct h1_parser h1_request_parser(struct arena *a);
struct h1_parser h1_response_parser(struct arena *a, struct slice method);

/* After a 101: all that comes is data. */
struct h1_parser h1_stream_parser(void);

/* Consumes from *in up to the next event. What it leaves must come again, with more behind it. To apply
 * back-pressure, stop calling. -EBADMSG: malformed or ambiguous. -EMSGSIZE: over a limit. Errors are final.
 */
MUST_USE int h1_next(struct h1_parser *p, struct slice *in, struct h1_event *ret, struct error *err);

/* Whether the end of the connection is, just now, the end of the message. */
bool h1_ends_at_close(const struct h1_parser *p);

/* h1_write.c. A head with a method is a request. */
void h1_write_head(const struct http_head *h, const struct h1_framing *framing, struct buf *out);
void h1_write_last_chunk(const struct http_head *trailers, struct buf *out);
