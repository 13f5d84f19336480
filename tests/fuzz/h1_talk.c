#include "h1_talk.h"

struct reader {
    struct arena *arena;
    struct slice answers;
    struct h1_parser parser;
    struct h1_talk talk;
    struct buf body;
    size_t taken;
    bool midway, over;
};

static void begin_message(struct reader *r)
{
    r->parser = r->answers.len > 0 ? h1_response_parser(r->arena, r->answers) : h1_request_parser(r->arena);
}

static struct h1_message *latest(struct reader *r)
{
    HOLDS(r->midway);
    return &r->talk.messages.items[r->talk.messages.len - 1];
}

static void end_message(struct reader *r, struct http_head trailers)
{
    struct h1_message *m = latest(r);

    m->trailers = trailers;
    m->body = exactly(r->arena, buf_slice(&r->body));
    m->end = r->taken;
    buf_truncate(&r->body, 0);
    r->midway = false;
    r->over = m->head.status / 100 != 1 && (m->framing.close || m->framing.websocket);
}

static void take_event(struct reader *r, const struct h1_event *e)
{
    if (e->kind == H1_HEAD) {
        HOLDS(!r->midway && LIST_PUSH(r->arena, &r->talk.messages));
        r->midway = true;
        *latest(r) = (struct h1_message){ .head = e->head, .framing = e->framing };
        if (r->parser.at == H1_AT_HEAD) /* an interim response */
            end_message(r, (struct http_head){ 0 });
    } else if (e->kind == H1_DATA) {
        HOLDS(r->midway && e->data.len > 0);
        buf_add(&r->body, e->data);
    } else if (e->kind == H1_END) {
        end_message(r, e->head);
        begin_message(r);
    }
}

static void feed(struct reader *r, struct slice *in)
{
    struct h1_event e = { H1_HEAD };
    struct error err;

    while (e.kind != H1_NEED_INPUT && !r->over) {
        size_t before = in->len;

        if (!accepted(h1_next(&r->parser, in, &e, &err), &err)) {
            r->talk.fault = arena_copy(r->arena, slice_of(err.text));
            r->over = true;
            return;
        }
        r->taken += before - in->len;
        take_event(r, &e);
    }
}

struct h1_talk h1_talk_read(struct arena *a, struct slice answers, struct cutter input)
{
    struct reader r = { a, answers, .body = BUF_INIT(MIB) };
    AUTO_BUF waiting = BUF_INIT(MIB);

    begin_message(&r);
    for (struct slice piece; !r.over && cutter_next(a, &input, &piece);) {
        if (waiting.len > 0) {
            buf_add(&waiting, piece);
            piece = buf_slice(&waiting);
        }
        feed(&r, &piece);
        if (waiting.len > 0)
            buf_consume(&waiting, waiting.len - piece.len);
        else
            buf_add(&waiting, piece);
    }
    if (r.midway && h1_ends_at_close(&r.parser))
        end_message(&r, (struct http_head){ 0 });
    else if (r.midway)
        latest(&r)->body = exactly(a, buf_slice(&r.body));
    buf_free(&r.body);
    return r.talk;
}

void h1_talk_write(const struct h1_talk *t, struct slice answers, struct buf *out)
{
    for (size_t i = 0; i < t->messages.len && t->messages.items[i].end > 0; i++) {
        const struct h1_message *m = &t->messages.items[i];
        bool chunks = m->framing.chunked && !(answers.len > 0 && http_is_bodiless(answers, m->head.status));

        h1_write_head(&m->head, &m->framing, out);
        if (chunks && m->body.len > 0)
            buf_printf(out, "%zx\r\n", m->body.len);
        buf_add(out, m->body);
        if (chunks && m->body.len > 0)
            buf_add_text(out, "\r\n");
        if (chunks)
            h1_write_last_chunk(&m->trailers, out);
    }
}
