/* HTTP/2 as the workload's server, and as a server's client. */
#include "gateway/http/http2.h"

#include "base/text.h"
#include "proto/http_check.h"

enum {
    UPLOAD_WINDOW = MIB,
    DOWNLOAD_WINDOW = 4 * MIB, /* 80 MB/s from a server that is 50 ms away */
    DROPPED_MAX = 8 * MIB,
    WASTED_MAX = 500,
    WASTED_MS = 10000,
    SILENCE_MS = 1000,
};

/* The front. */

/* HTTP/2 lets a client split this field, and HTTP/1.1 does not. */
static int join_cookies(struct arena *a, struct http_head *h, struct error *err)
{
    AUTO_BUF all = BUF_INIT(HTTP_HEAD_MAX);

    if (http_count(h, "cookie") < 2)
        return 0;
    for (size_t i = 0; i < h->fields.len; i++)
        if (slice_is(h->fields.items[i].name, "cookie")) {
            buf_add_text(&all, all.len > 0 ? "; " : "");
            buf_add(&all, h->fields.items[i].value);
        }
    return buf_check(&all, err) < 0 ? err->code : http_set(a, h, "cookie", buf_slice(&all), err);
}

static int take_host(struct http_head *h, struct error *err)
{
    const struct http_field *host = http_find(h, "host");

    if (host && h->authority.len == 0)
        h->authority = host->value;
    if (host && (http_count(h, "host") > 1 || host->value.len != h->authority.len ||
                 memcmp(host->value.ptr, h->authority.ptr, h->authority.len) != 0))
        return error_set(err, -EBADMSG, "it has more than one Host");
    http_remove(h, "host");
    return 0;
}

static int take_request(struct stream *s, bool ends, struct error *err)
{
    int64_t length;

    http_remove_hop_fields(&s->head);
    if (take_host(&s->head, err) < 0 || http_take_length(&s->head, &length, err) < 0 ||
        join_cookies(s->transit->x.arena, &s->head, err) < 0 || http_check_request(&s->head, err) < 0)
        return err->code;
    transit_request(s->transit, &s->head, length, false);
    if (ends && length == LENGTH_UNKNOWN)
        s->in->message->length = 0;
    return 0;
}

/* A bad frame after a whole request must not do what leaving cannot. */
static void spoil_request(struct stream *s, const struct error *fault)
{
    if (!s->transit->persistent)
        transit_refuse_unread(s->transit, fault);
}

static void respond(struct peer *p, struct stream *s)
{
    static const nghttp2_nv go_on = { (uint8_t *)":status", (uint8_t *)"100", 7, 3 };
    struct http2 *c = p->state;
    struct leg *down = s->out;
    struct error err;

    if (s->reset)
        return;
    if (transit_take_continue(s->transit))
        (void)nghttp2_submit_headers(c->session, NGHTTP2_FLAG_NONE, s->id, NULL, &go_on, 1, NULL);
    if (!down->head_sent && leg_is_ready(down) && http2_submit(p, s, &err) < 0)
        http2_reset(p, s, NGHTTP2_INTERNAL_ERROR);
    if (down->state == LEG_BROKEN && (!down->head_sent || (s->deferred && down->queue.len == 0)))
        http2_reset(p, s, NGHTTP2_INTERNAL_ERROR);
    /* This asks the client to stop sending. Right behind the response, it makes curl drop that too. */
    if (s->dropped > DROPPED_MAX)
        http2_reset(p, s, NGHTTP2_NO_ERROR);
}

/* A stream that is reset at once costs the client nothing, and counts against no limit of HTTP/2's own. */
static void count_wasted(struct peer *p)
{
    struct http2 *c = p->state;
    uint64_t now = uv_now(&p->g->loop);

    if (now - c->wasted_since > WASTED_MS) {
        c->wasted_since = now;
        c->wasted = 0;
    }
    if (++c->wasted > WASTED_MAX)
        c->fault.code = error_set(&c->fault, -EPROTO, "the client reset over %d streams within %d seconds",
                                  WASTED_MAX, WASTED_MS / 1000);
}

static void close_front(struct peer *p, struct stream *s, uint32_t code)
{
    (void)code;
    if (!s->out->delivered)
        count_wasted(p);
    transit_front_leaves(s->transit, true);
}

static int front_start(struct peer *p, struct error *err)
{
    static const struct http2_side side = { true,          UPLOAD_WINDOW, take_request,
                                            spoil_request, respond,       close_front };

    return http2_start(p, &side, err);
}

static void front_stop(struct peer *p, const char *cause, const struct decision *denial)
{
    struct http2 *c = p->state;

    (void)cause, (void)denial;
    for (struct stream *s = TAILQ_FIRST(&c->streams); s; s = TAILQ_NEXT(s, link))
        transit_front_leaves(s->transit, c->fault.code != 0);
    http2_stop(p);
}

const struct protocol http2_front = { sizeof(struct http2), front_start, http2_step, front_stop };

/* The back. */

static int take_response(struct stream *s, bool ends, struct error *err)
{
    int64_t length;

    (void)ends;
    if (http_take_length(&s->head, &length, err) < 0)
        return err->code;
    http_remove_hop_fields(&s->head);
    transit_response(s->transit, &s->head, length);
    return 0;
}

static void spoil_response(struct stream *s, const struct error *fault)
{
    struct error err = *fault;

    if (error_wrap(&err, "the server's response cannot be read") < 0)
        transit_fail(s->transit, err.text);
}

/* A client that gives up on a silent server expects its next try to go by a new connection. If this one is
 * dead, as after a change of network, every later request would wait on it. */
static void follow_request(struct peer *p, struct stream *s)
{
    struct http2 *c = p->state;

    if (!s->transit->cancelled || s->reset)
        return;
    http2_reset(p, s, NGHTTP2_CANCEL);
    if (!c->is_doubted && uv_now(&p->g->loop) - c->heard_at >= SILENCE_MS)
        c->is_doubted = nghttp2_submit_ping(c->session, NGHTTP2_FLAG_NONE, NULL) == 0;
}

static void close_back(struct peer *p, struct stream *s, uint32_t code)
{
    char cause[100];

    (void)p;
    text_format(cause, sizeof cause, "the server reset the stream: %s", nghttp2_http2_strerror(code));
    peer_lose(s->transit, code == NGHTTP2_REFUSED_STREAM, cause, NULL);
}

static int back_start(struct peer *p, struct error *err)
{
    static const struct http2_side side = { false,          DOWNLOAD_WINDOW, take_response,
                                            spoil_response, follow_request,  close_back };

    return http2_start(p, &side, err);
}

static void back_stop(struct peer *p, const char *cause, const struct decision *denial)
{
    struct http2 *c = p->state;
    bool reused = p->served > p->active;

    for (struct stream *s = TAILQ_FIRST(&c->streams); s; s = TAILQ_NEXT(s, link))
        peer_lose(s->transit, reused && transit_is_idempotent(s->transit), cause, denial);
    http2_stop(p);
}

static bool back_has_room(const struct peer *p)
{
    const struct http2 *c = p->state;
    uint32_t allowed =
        nghttp2_session_get_remote_settings(c->session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);

    return !c->is_doubted && p->active < allowed && p->active < STREAMS_MAX &&
           nghttp2_session_check_request_allowed(c->session);
}

static int back_carry(struct peer *p, struct transit *t, struct error *err)
{
    struct stream *s = http2_stream_new(p, t);

    if (!s)
        return error_nomem(err);
    if (http2_submit(p, s, err) < 0) {
        http2_stream_free(p, s);
        return err->code;
    }
    transit_proceed(t); /* over HTTP/2 few servers would say so, and any can stop an upload cheaply */
    return 0;
}

const struct protocol http2_back = { sizeof(struct http2), back_start, http2_step, back_stop,
                                     back_has_room,        back_carry };
