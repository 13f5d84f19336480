#include "gateway/http/http2.h"

#include <stdlib.h>

#include "proto/http_check.h"

enum {
    CONNECTION_WINDOW = 1 << 30,
    FIELD_OVERHEAD = 32,   /* RFC 9113, 6.5.2 */
    PSEUDO_FIELDS_MAX = 5, /* and Content-Length */
    UNSENT_FRAMES_MAX = 1000,
    DATA_MAX = 16 * KIB - 9, /* with its frame's head, one TLS record, which the wire need not copy */
};

static struct stream *stream_of(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static int violation(const struct http2 *c, const char *what, struct error *err)
{
    return error_set(err, -EPROTO, "the %s broke the rules of HTTP/2: %s",
                     c->side->front ? "client" : "server", what);
}

struct stream *http2_stream_new(struct peer *p, struct transit *t)
{
    struct http2 *c = p->state;
    struct stream *s = calloc(1, sizeof *s);

    if (!s)
        return NULL;
    s->transit = t;
    s->in = c->side->front ? &t->up : &t->down;
    s->out = c->side->front ? &t->down : &t->up;
    TAILQ_INSERT_TAIL(&c->streams, s, link);
    p->active++;
    p->served++;
    return s;
}

void http2_stream_free(struct peer *p, struct stream *s)
{
    struct http2 *c = p->state;

    TAILQ_REMOVE(&c->streams, s, link);
    p->active--;
    free(s);
}

void http2_reset(struct peer *p, struct stream *s, uint32_t code)
{
    struct http2 *c = p->state;

    if (!s->reset && nghttp2_submit_rst_stream(c->session, NGHTTP2_FLAG_NONE, s->id, code) < 0)
        c->fault.code = error_nomem(&c->fault);
    s->reset = true;
}

/* Sending. */

static nghttp2_nv pair(struct slice name, struct slice value)
{
    /* What the compressor remembers shows in the size of what is sent later, and a value may be a secret. */
    bool common = name.ptr[0] == ':' && !slice_is(name, ":path");

    return (nghttp2_nv){ (uint8_t *)name.ptr, (uint8_t *)value.ptr, name.len, value.len,
                         common ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX };
}

/* nghttp2 copies them, and lowers the case of the names. Returns how many, or 0 if memory has run out. */
static size_t list_fields(const struct exchange *x, const struct http_head *h, int64_t length,
                          nghttp2_nv **ret)
{
    nghttp2_nv *list = arena_alloc(x->arena, (h->fields.len + PSEUDO_FIELDS_MAX) * sizeof *list);
    const char *status = h->status ? arena_printf(x->arena, "%u", h->status) : "";
    const char *digits = length >= 0 ? arena_printf(x->arena, "%lld", (long long)length) : "";
    size_t n = 0;

    if (!list || !status || !digits)
        return 0;
    if (h->method.len > 0) {
        list[n++] = pair(slice_of(":method"), h->method);
        list[n++] = pair(slice_of(":scheme"), slice_of(x->secure ? "https" : "http"));
        list[n++] = pair(slice_of(":authority"), h->authority);
        list[n++] = pair(slice_of(":path"), h->target);
    }
    if (*status)
        list[n++] = pair(slice_of(":status"), slice_of(status));
    for (size_t i = 0; i < h->fields.len; i++)
        list[n++] = pair(h->fields.items[i].name, h->fields.items[i].value);
    if (*digits)
        list[n++] = pair(slice_of("content-length"), slice_of(digits));
    *ret = list;
    return n;
}

static ssize_t provide(nghttp2_session *session, int32_t id, uint8_t *out, size_t size, uint32_t *flags,
                       nghttp2_data_source *source, void *peer)
{
    struct stream *s = source->ptr;
    const struct http_head *trailers = &s->out->message->trailers;
    struct slice piece = leg_take(s->out, size < DATA_MAX ? size : DATA_MAX);
    nghttp2_nv *list;

    memcpy(out, piece.ptr, piece.len);
    if (!leg_is_drained(s->out)) {
        s->deferred = piece.len == 0;
        if (s->deferred && s->out->state == LEG_BROKEN)
            task_wake(&((struct peer *)peer)->task);
        return s->deferred ? NGHTTP2_ERR_DEFERRED : (ssize_t)piece.len;
    }
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (trailers->fields.len > 0) {
        size_t n = list_fields(&s->transit->x, trailers, LENGTH_UNKNOWN, &list);

        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (n == 0 || nghttp2_submit_trailer(session, id, list, n) < 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)piece.len;
}

int http2_submit(struct peer *p, struct stream *s, struct error *err)
{
    struct http2 *c = p->state;
    const struct message *m = s->out->message;
    nghttp2_data_provider provider = { .source.ptr = s, .read_callback = provide };
    /* gRPC tells a response that is only trailers by its being one frame. */
    const nghttp2_data_provider *body =
        leg_is_drained(s->out) && m->trailers.fields.len == 0 ? NULL : &provider;
    nghttp2_nv *list;
    size_t n = list_fields(&s->transit->x, &m->head, leg_declared_length(s->out), &list);

    if (n == 0)
        return error_nomem(err);
    int r = c->side->front ? nghttp2_submit_response(c->session, s->id, list, n, body)
                           : (s->id = nghttp2_submit_request(c->session, NULL, list, n, body, s));
    if (r < 0)
        return error_set(err, -EPROTO, "HTTP/2: %s", nghttp2_strerror(r));
    s->out->head_sent = true;
    return 0;
}

static bool ends_stream(const nghttp2_frame *f)
{
    return (f->hd.type == NGHTTP2_HEADERS || f->hd.type == NGHTTP2_DATA) &&
           f->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_sent(nghttp2_session *session, const nghttp2_frame *f, void *peer)
{
    struct http2 *c = ((struct peer *)peer)->state;
    struct stream *s = stream_of(session, f->hd.stream_id);

    if (f->hd.type == NGHTTP2_GOAWAY && f->goaway.error_code != NGHTTP2_NO_ERROR && !c->fault.code)
        c->fault.code = violation(c, nghttp2_http2_strerror(f->goaway.error_code), &c->fault);
    if (!s || !ends_stream(f))
        return 0;
    s->out->delivered = true;
    if (!c->side->front)
        transit_delivered(s->transit);
    return 0;
}

/* Receiving. */

static int on_begin(nghttp2_session *session, const nghttp2_frame *f, void *peer)
{
    struct peer *p = peer;
    struct stream *s = stream_of(session, f->hd.stream_id);
    struct transit *t;
    struct error err;

    if (p->route && f->headers.cat == NGHTTP2_HCAT_REQUEST) {
        if (transit_new(p->g, p->route, &p->task, &t, &err) < 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        if (!(s = http2_stream_new(p, t))) {
            transit_front_leaves(t, true);
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
        s->id = f->hd.stream_id;
        (void)nghttp2_session_set_stream_user_data(session, s->id, s);
    }
    if (s)
        s->head = (struct http_head){ 0 };
    return 0;
}

static int take_field(struct stream *s, struct slice name, struct slice value, struct error *err)
{
    struct arena *a = s->transit->x.arena;
    uint64_t status;

    /* Over all of the stream's heads, since a server can send any number of 1xx. */
    if ((s->head_bytes += name.len + value.len + FIELD_OVERHEAD) > HTTP_HEAD_MAX)
        return error_set(err, -EMSGSIZE, "its headers are longer than the limit of %d bytes", HTTP_HEAD_MAX);
    value.ptr = (const uint8_t *)arena_copy(a, value);
    if (!value.ptr)
        return error_nomem(err);
    if (slice_is(name, ":method"))
        s->head.method = value;
    else if (slice_is(name, ":authority"))
        s->head.authority = value;
    else if (slice_is(name, ":path"))
        s->head.target = value;
    else if (slice_is(name, ":status") && slice_to_u64(value, &status))
        s->head.status = (unsigned)status;
    else if (!slice_is(name, ":scheme")) {
        name.ptr = (const uint8_t *)arena_copy(a, name);
        return name.ptr ? http_take_field(a, &s->head, name, value, err) : error_nomem(err);
    }
    return 0;
}

static int on_field(nghttp2_session *session, const nghttp2_frame *f, const uint8_t *name, size_t name_len,
                    const uint8_t *value, size_t value_len, uint8_t flags, void *peer)
{
    struct http2 *c = ((struct peer *)peer)->state;
    struct stream *s = stream_of(session, f->hd.stream_id);
    struct error err;

    (void)flags;
    if (s && !s->transit->cancelled &&
        take_field(s, slice_from(name, name_len), slice_from(value, value_len), &err) < 0)
        c->side->spoil(s, &err);
    return 0;
}

static int take_trailers(struct stream *s, bool of_request, struct error *err)
{
    if (of_request && http_check_request_trailers(&s->head, err) < 0)
        return err->code;
    http_remove_hop_fields(&s->head);
    http_remove(&s->head, "content-length");
    leg_end(s->in, &s->head);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *f, void *peer)
{
    struct peer *p = peer;
    struct http2 *c = p->state;
    struct stream *s = stream_of(session, f->hd.stream_id);
    struct error err;

    if (!s)
        return 0;
    if (f->hd.type == NGHTTP2_HEADERS && !s->transit->cancelled) {
        if (p->first_status == 0)
            p->first_status = s->head.status;
        if ((s->in->state == LEG_AWAITED ? c->side->take_head(s, ends_stream(f), &err)
                                         : take_trailers(s, c->side->front, &err)) < 0)
            c->side->spoil(s, &err);
    }
    if (ends_stream(f) && !s->in->received)
        leg_end(s->in, NULL);
    return 0;
}

static int on_invalid(nghttp2_session *session, const nghttp2_frame *f, int code, void *peer)
{
    struct http2 *c = ((struct peer *)peer)->state;
    struct stream *s = stream_of(session, f->hd.stream_id);
    struct error err;

    if (s && error_set(&err, -EBADMSG, "it is not valid HTTP/2: %s", nghttp2_strerror(code)) < 0) {
        s->reset = true; /* nghttp2 does that */
        c->side->spoil(s, &err);
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t len,
                   void *peer)
{
    struct stream *s = stream_of(session, id);

    (void)flags, (void)peer;
    if (s) {
        s->owed += len;
        s->dropped += s->out->delivered && s->in->state == LEG_BROKEN ? len : 0;
        leg_feed(s->in, slice_from(data, len));
    }
    return nghttp2_session_consume_connection(session, len) < 0 ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int on_closed(nghttp2_session *session, int32_t id, uint32_t code, void *peer)
{
    struct http2 *c = ((struct peer *)peer)->state;
    struct stream *s = stream_of(session, id);

    if (s) {
        c->side->closed(peer, s, code);
        http2_stream_free(peer, s);
    }
    return c->fault.code ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

/* The connection. */

static int session_new(struct peer *p, struct http2 *c)
{
    nghttp2_session_callbacks *calls = NULL;
    nghttp2_option *options = NULL;
    int r = NGHTTP2_ERR_NOMEM;

    if (nghttp2_session_callbacks_new(&calls) == 0 && nghttp2_option_new(&options) == 0) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(calls, on_begin);
        nghttp2_session_callbacks_set_on_header_callback(calls, on_field);
        nghttp2_session_callbacks_set_on_frame_recv_callback(calls, on_frame);
        nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(calls, on_invalid);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(calls, on_data);
        nghttp2_session_callbacks_set_on_frame_send_callback(calls, on_sent);
        nghttp2_session_callbacks_set_on_stream_close_callback(calls, on_closed);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_no_closed_streams(options, 1);
#if NGHTTP2_VERSION_NUM >= 0x013200 /* servers do pad values with spaces, and http_take_field trims them */
        nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
#endif
        nghttp2_option_set_peer_max_concurrent_streams(options, STREAMS_MAX);
        nghttp2_option_set_max_send_header_block_length(options, 4 * (size_t)HTTP_HEAD_MAX);
        r = (c->side->front ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&c->session, calls,
                                                                                         p, options);
    }
    nghttp2_session_callbacks_del(calls);
    nghttp2_option_del(options);
    return r;
}

int http2_start(struct peer *p, const struct http2_side *side, struct error *err)
{
    struct http2 *c = p->state;
    const nghttp2_settings_entry settings[] = {
        { side->front ? NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS : NGHTTP2_SETTINGS_ENABLE_PUSH,
          side->front ? STREAMS_MAX : 0 },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, (uint32_t)side->window },
        { NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_MAX },
    };

    c->side = side;
    c->heard_at = uv_now(&p->g->loop);
    TAILQ_INIT(&c->streams);
    if (session_new(p, c) < 0 ||
        nghttp2_submit_settings(c->session, NGHTTP2_FLAG_NONE, settings, COUNT(settings)) < 0 ||
        nghttp2_session_set_local_window_size(c->session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW) < 0)
        return error_nomem(err);
    return 0;
}

static ssize_t receive(struct peer *p, struct http2 *c)
{
    /* Or else a peer that asks and never reads could fill the memory with our replies. */
    if (nghttp2_session_get_outbound_queue_size(c->session) > UNSENT_FRAMES_MAX)
        return 0;

    struct slice in = fifo_take(&p->wire.in, SIZE_MAX);
    if (in.len == 0)
        return 0;
    c->heard_at = uv_now(&p->g->loop);
    c->is_doubted = false;
    return nghttp2_session_mem_recv(c->session, in.ptr, in.len);
}

static int advance(struct peer *p, struct http2 *c)
{
    for (struct stream *s = TAILQ_FIRST(&c->streams); s; s = TAILQ_NEXT(s, link)) {
        c->side->advance(p, s);
        if (s->owed > 0 && leg_has_room(s->in)) {
            if (nghttp2_session_consume_stream(c->session, s->id, s->owed) < 0)
                return NGHTTP2_ERR_NOMEM;
            s->owed = 0;
        }
        if (s->deferred && !s->reset && (s->out->queue.len > 0 || s->out->state == LEG_ENDED)) {
            s->deferred = false;
            if (nghttp2_session_resume_data(c->session, s->id) == NGHTTP2_ERR_NOMEM)
                return NGHTTP2_ERR_NOMEM;
        }
    }
    return 0;
}

static ssize_t send_frames(struct peer *p, struct http2 *c)
{
    const uint8_t *bytes;
    ssize_t n = 0;

    while (wire_has_room(&p->wire) && (n = nghttp2_session_mem_send(c->session, &bytes)) > 0)
        wire_write(&p->wire, slice_from(bytes, (size_t)n));
    return n;
}

int http2_step(struct peer *p, struct error *err)
{
    struct http2 *c = p->state;
    ssize_t r;

    if ((r = receive(p, c)) >= 0 && (r = advance(p, c)) >= 0)
        r = send_frames(p, c);
    if (c->fault.code) {
        *err = c->fault;
        return err->code;
    }
    if (r < 0)
        return violation(c, nghttp2_strerror((int)r), err);
    if (p->wire.in.len > 0 && wire_has_room(&p->wire))
        task_wake(&p->task);
    if ((p->wire.ended && p->wire.in.len == 0) ||
        (!nghttp2_session_want_read(c->session) && !nghttp2_session_want_write(c->session)))
        return error_set(err, -EPIPE, "the server hung up before the end of its response");
    return 0;
}

void http2_stop(struct peer *p)
{
    struct http2 *c = p->state;
    uint8_t goodbye[17] = { 0, 0, 8, NGHTTP2_GOAWAY };

    while (!TAILQ_EMPTY(&c->streams))
        http2_stream_free(p, TAILQ_FIRST(&c->streams));
    if (!c->session)
        return;
    /* Written here, since a session that has failed may not be used. It says what the peer may send again. */
    for (unsigned i = 0; i < 4; i++)
        goodbye[9 + i] = (uint8_t)(nghttp2_session_get_last_proc_stream_id(c->session) >> (24 - 8 * i));
    goodbye[16] = c->fault.code ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_NO_ERROR;
    wire_write(&p->wire, slice_from(goodbye, sizeof goodbye));
    nghttp2_session_del(c->session);
}
