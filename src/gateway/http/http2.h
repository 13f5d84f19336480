/* http2: what the two sides of HTTP/2 share. nghttp2 does the framing, and checks each message's form.
 *
 * Flow control is the back-pressure: a stream's window is given back only while its leg has room. The
 * connection's is given back at once, so that a stream that is stuck holds up no other. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "gateway/http/peer.h"

enum { STREAMS_MAX = 100 };

struct stream {
    TAILQ_ENTRY(stream) link;
    int32_t id;
    struct transit *transit;
    struct leg *in, *out;
    struct http_head head; /* or the trailers, while they arrive */
    size_t head_bytes;
    size_t owed;    /* window */
    size_t dropped; /* of a request, since its response was sent */
    bool deferred;  /* nghttp2 waits to be told of more data */
    bool reset;     /* by us */
};

struct http2 {
    nghttp2_session *session;
    TAILQ_HEAD(, stream) streams;
    const struct http2_side *side;
    struct error fault; /* why the connection must end; its code is 0 until then */

    /* Fronts: streams that ended early, since when. */
    unsigned wasted;
    uint64_t wasted_since;

    /* Backs: one that is doubted takes no request until the server has been heard again. */
    uint64_t heard_at;
    bool is_doubted;
};

struct http2_side {
    bool front;
    int32_t window;                                                   /* for each stream */
    int (*take_head)(struct stream *s, bool ends, struct error *err); /* s->head is whole */
    void (*spoil)(struct stream *s, const struct error *fault);       /* the incoming message is bad */
    void (*advance)(struct peer *p, struct stream *s);                /* on every step */
    void (*closed)(struct peer *p, struct stream *s, uint32_t code);  /* must leave the transit */
};

MUST_USE int http2_start(struct peer *p, const struct http2_side *side, struct error *err);
MUST_USE int http2_step(struct peer *p, struct error *err);

/* The caller has left the transits. */
void http2_stop(struct peer *p);

/* NULL if memory has run out. */
struct stream *http2_stream_new(struct peer *p, struct transit *t);
void http2_stream_free(struct peer *p, struct stream *s);

/* Sends the head of s->out, and its body as that comes. For a request, sets s->id. */
MUST_USE int http2_submit(struct peer *p, struct stream *s, struct error *err);
void http2_reset(struct peer *p, struct stream *s, uint32_t code);
