/* HTTP/1.1 on either side: one transit at a time. Requests that are pipelined wait in the wire. */
#include "gateway/http/peer.h"

#include "base/text.h"
#include "proto/h1.h"

enum { WRITTEN_HEAD_MAX = 4 * HTTP_HEAD_MAX }; /* stages add to it */

struct http1 {
    struct transit *transit;
    struct h1_parser parser;
    struct h1_framing in, out;
    bool heard; /* a byte of the incoming message */
    bool lost;  /* the parser has failed */
};

static int over(struct error *err, const char *cause)
{
    return error_set(err, -EPIPE, "%s", cause);
}

static void take_head(struct http1 *c, struct leg *l, const struct h1_event *e)
{
    c->in = e->framing;
    if (l == &c->transit->down) {
        transit_response(c->transit, &e->head, e->framing.length);
        return;
    }
    transit_request(c->transit, &e->head, e->framing.length, e->framing.websocket);
    if (!e->framing.chunked && e->framing.length < 0)
        l->message->length = 0;
}

/* Feeds the leg until it has all, or is full. -EPIPE: the connection ended first. */
static int read_message(struct peer *p, struct leg *l, struct error *err)
{
    struct http1 *c = p->state;
    struct wire *w = &p->wire;
    struct h1_event e = { H1_HEAD };

    c->heard |= w->in.len > 0;
    while (e.kind != H1_NEED_INPUT) {
        struct slice in = fifo_peek(&w->in);

        if (l->received || (c->parser.at != H1_AT_END && !leg_has_room(l)))
            return 0;
        if (h1_next(&c->parser, &in, &e, err) < 0)
            return err->code;
        (void)fifo_take(&w->in, w->in.len - in.len);
        if (e.kind == H1_HEAD)
            take_head(c, l, &e);
        else if (e.kind == H1_DATA)
            leg_feed(l, e.data);
        else if (e.kind == H1_END)
            leg_end(l, &e.head);
    }
    if (w->ended && (w->cut || !h1_ends_at_close(&c->parser)))
        return over(err, c->heard ? "the server hung up in the middle of its response"
                                  : "the server hung up without a response");
    if (w->ended)
        leg_end(l, NULL);
    return 0;
}

static int write_buffer(struct wire *w, const struct buf *b, struct error *err)
{
    if (buf_check(b, err) < 0)
        return error_wrap(err, "its headers");
    wire_write(w, buf_slice(b));
    return 0;
}

static int write_head(struct wire *w, const struct http_head *h, const struct h1_framing *f,
                      struct error *err)
{
    AUTO_BUF text = BUF_INIT(WRITTEN_HEAD_MAX);

    h1_write_head(h, f, &text);
    return write_buffer(w, &text, err);
}

/* Returns 1 once all is written. */
static int write_body(struct wire *w, struct leg *l, bool chunked, struct error *err)
{
    AUTO_BUF last = BUF_INIT(WRITTEN_HEAD_MAX);
    char size[24];

    if (l->queue.len > 0 && wire_has_room(w)) {
        if (chunked && text_format(size, sizeof size, "%zx\r\n", l->queue.len))
            wire_write(w, slice_of(size));
        wire_write(w, leg_take(l, SIZE_MAX));
        if (chunked)
            wire_write(w, slice_of("\r\n"));
    }
    if (!leg_is_drained(l))
        return 0;
    if (chunked)
        h1_write_last_chunk(&l->message->trailers, &last);
    return write_buffer(w, &last, err) < 0 ? err->code : 1;
}

static void take_transit(struct peer *p, struct transit *t, struct h1_parser parser)
{
    *(struct http1 *)p->state = (struct http1){ .transit = t, .parser = parser };
    p->active = 1;
    p->served++;
}

static struct transit *drop_transit(struct peer *p)
{
    p->active = 0;
    return MOVE(((struct http1 *)p->state)->transit);
}

/* The front. */

static struct h1_framing frame_response(const struct http1 *c)
{
    const struct transit *t = c->transit;
    struct h1_framing f = { .length = leg_declared_length(&t->down) };

    f.websocket = t->x.response.head.status == 101;
    f.chunked = f.length < 0 && !t->down.bodiless && !f.websocket && !c->in.old;
    /* After an early response, a client may or may not send the rest of its body. */
    f.close = c->in.close || c->lost || !t->up.received || f.websocket;
    return f;
}

static int write_response(struct peer *p, struct error *err)
{
    static const struct http_head go_on = { .status = 100 };
    struct http1 *c = p->state;
    struct transit *t = c->transit;

    if (transit_take_continue(t) && !c->in.old &&
        write_head(&p->wire, &go_on, &(struct h1_framing){ .length = -1 }, err) < 0)
        return err->code;
    if (!t->down.head_sent && leg_is_ready(&t->down)) {
        c->out = frame_response(c);
        if (!c->out.chunked && c->out.length < 0 && !t->down.bodiless && !c->out.websocket)
            wire_end_carefully(&p->wire);
        if (write_head(&p->wire, &t->x.response.head, &c->out, err) < 0)
            return err->code;
        t->down.head_sent = true;
        if (c->out.websocket) {
            c->parser = h1_stream_parser();
            t->up.received = t->x.request.complete = false;
            task_wake(&p->task);
        }
    }
    int r = t->down.head_sent ? write_body(&p->wire, &t->down, c->out.chunked, err) : 0;
    if (r == 0 && t->down.state == LEG_BROKEN && (t->down.queue.len == 0 || !t->down.head_sent))
        return over(err, "the response was cut short");
    return r;
}

/* Without TLS, a client that has closed its side may still be reading. */
static bool has_left(const struct peer *p, const struct transit *t)
{
    return t->up.received && (p->wire.broken || p->wire.cut || (p->wire.ended && p->wire.tls));
}

/* Returns 1 once the response is written. */
static int serve(struct peer *p, struct error *err)
{
    struct http1 *c = p->state;

    if (!c->lost && read_message(p, &c->transit->up, err) < 0) {
        if (err->code == -EPIPE)
            return err->code;
        c->lost = true;
        transit_refuse_unread(c->transit, err);
    }
    int r = write_response(p, err);
    return r == 0 && has_left(p, c->transit) ? over(err, "the client has left") : r;
}

static int front_step(struct peer *p, struct error *err)
{
    struct http1 *c = p->state;

    for (struct transit *t;;) {
        if (!c->transit) {
            if (p->wire.in.len == 0 || !wire_has_room(&p->wire))
                return p->wire.ended && p->wire.in.len == 0 ? over(err, "the client has left") : 0;
            if (transit_new(p->g, p->route, &p->task, &t, err) < 0)
                return err->code;
            take_transit(p, t, h1_request_parser(t->x.arena));
        }
        int r = serve(p, err);
        if (r <= 0)
            return r;
        transit_front_leaves(drop_transit(p), true);
        if (c->out.close)
            return over(err, "that was the last response");
    }
}

static void front_stop(struct peer *p, const char *cause, const struct decision *denial)
{
    const struct http1 *c = p->state;

    (void)cause, (void)denial;
    if (!p->active)
        return;
    p->must_reset = c->transit->down.head_sent && !c->out.chunked && c->out.length < 0;
    transit_front_leaves(drop_transit(p), false);
}

const struct protocol http1_front = { sizeof(struct http1), .step = front_step, .stop = front_stop };

/* The back. */

static struct h1_framing frame_request(const struct transit *t)
{
    struct slice method = t->x.request.head.method;
    bool takes_body = slice_is(method, "POST") || slice_is(method, "PUT") || slice_is(method, "PATCH");

    if (t->x.websocket)
        return (struct h1_framing){ .length = -1, .websocket = true, .close = true };
    /* A server that expects no body may read it as the next request, which no rule has seen. */
    return (struct h1_framing){ .length = leg_declared_length(&t->up),
                                .chunked = t->x.request.length == LENGTH_UNKNOWN,
                                .close = !takes_body && t->x.request.length != 0 };
}

static int write_request(struct peer *p, struct error *err)
{
    struct http1 *c = p->state;
    struct transit *t = c->transit;

    if (!t->up.head_sent) {
        c->out = frame_request(t);
        c->out.to_proxy = p->proxy != NULL;
        c->out.proxy_authorization = p->proxy ? p->proxy->authorization : NULL;
        if (write_head(&p->wire, &t->x.request.head, &c->out, err) < 0)
            return err->code;
        t->up.head_sent = true;
    }
    int r = t->up.delivered ? 0 : write_body(&p->wire, &t->up, c->out.chunked, err);
    if (r == 1)
        transit_delivered(t);
    if (r == 1 && c->out.websocket)
        wire_close(&p->wire);
    return r < 0 ? r : 0;
}

static int back_step(struct peer *p, struct error *err)
{
    struct http1 *c = p->state;
    struct transit *t = c->transit;

    if (t && !t->cancelled) {
        if (write_request(p, err) < 0)
            return err->code;
        if (read_message(p, &t->down, err) < 0)
            return err->code == -EPIPE ? err->code : error_wrap(err, "the server's response cannot be read");
        if (p->served == 1)
            p->first_status = t->x.response.head.status;
    }
    p->must_reset = t && !t->up.delivered; /* or else the close would wait behind a body that nobody wants */
    if (t && !t->down.received)
        return t->cancelled ? over(err, "the request was cancelled") : 0;

    bool reusable = !t || (t->up.delivered && !c->in.close && !c->out.close);
    if (t)
        transit_back_leaves(drop_transit(p));
    /* Bytes that nobody asked for would be taken for the answer to someone else's request. */
    return reusable && p->wire.in.len == 0 && !p->wire.ended ? 0 : over(err, "the connection is spent");
}

static void back_stop(struct peer *p, const char *cause, const struct decision *denial)
{
    const struct http1 *c = p->state;

    if (!p->active)
        return;
    /* A server may close an idle connection just as a request is on its way. */
    bool stale = p->served > 1 && !c->heard && transit_is_idempotent(c->transit);
    peer_lose(drop_transit(p), stale, cause, denial);
}

static bool back_has_room(const struct peer *p)
{
    return p->active == 0;
}

static int back_carry(struct peer *p, struct transit *t, struct error *err)
{
    (void)err;
    take_transit(p, t, h1_response_parser(t->x.arena, t->x.request.head.method));
    return 0;
}

const struct protocol http1_back = {
    sizeof(struct http1),      .step = back_step,   .stop = back_stop,
    .has_room = back_has_room, .carry = back_carry,
};
