#include "proto/h1.h"

#include "base/text.h"

enum { CHUNK_LINE_MAX = 1024, CHUNK_DIGITS_MAX = 15 };

struct h1_parser h1_request_parser(struct arena *a)
{
    return (struct h1_parser){ H1_AT_HEAD, a };
}

struct h1_parser h1_response_parser(struct arena *a, struct slice method)
{
    return (struct h1_parser){ H1_AT_HEAD, a, method };
}

struct h1_parser h1_stream_parser(void)
{
    return (struct h1_parser){ H1_AT_STREAM };
}

bool h1_ends_at_close(const struct h1_parser *p)
{
    return p->at == H1_AT_STREAM;
}

static int malformed(struct error *err, const char *why)
{
    return error_set(err, -EBADMSG, "%s", why);
}

/* Goes on to the end of the next line, and leaves p->scanned behind it. Returns 1 if it has come, or 0.
 * Binary bytes are refused at once, so that a client of another protocol does not wait. */
static int scan_line(struct h1_parser *p, struct slice in, size_t limit, struct error *err)
{
    for (size_t i = p->scanned; i < in.len; p->scanned = ++i) {
        uint8_t c = in.ptr[i];

        if (i >= limit)
            return error_set(err, -EMSGSIZE, "its %s longer than the limit of %zu bytes",
                             p->at == H1_AT_CHUNK_SIZE ? "chunk size line is" : "headers are", limit);
        if (c >= ' ' || c == '\t')
            continue;
        if (c == '\r' && i + 1 == in.len)
            return 0;
        if (c == '\r' && in.ptr[i + 1] == '\n') {
            p->scanned = i + 2;
            return 1;
        }
        return malformed(err, c == '\r' || c == '\n' ? "a line ends in a bare CR or LF"
                                                     : "it holds a control character, or is not HTTP/1.1");
    }
    return 0;
}

/* Of lines that scan_line has passed. */
static struct slice next_line(struct slice *lines)
{
    struct slice line = slice_of("\r");

    return slice_cut(lines, '\n', &line) ? slice_from(line.ptr, line.len - 1) : slice_of("");
}

static bool take_version(struct slice *s, struct h1_framing *f)
{
    f->old = slice_skip(s, "HTTP/1.0");
    return f->old || slice_skip(s, "HTTP/1.1");
}

static int parse_first_line(const struct h1_parser *p, struct slice line, struct h1_event *e,
                            struct error *err)
{
    struct slice digits;
    uint64_t status;

    if (p->answers.len == 0) {
        bool ok = slice_cut(&line, ' ', &e->head.method) && slice_cut(&line, ' ', &e->head.target) &&
                  take_version(&line, &e->framing) && line.len == 0;
        return ok ? 0 : malformed(err, "its first line is not METHOD TARGET HTTP/1.1");
    }
    if (!take_version(&line, &e->framing) || !slice_skip(&line, " ") || !slice_take(&line, 3, &digits) ||
        !slice_to_u64(digits, &status) || status < 100 || (line.len > 0 && line.ptr[0] != ' '))
        return malformed(err, "its first line is not HTTP/1.1 STATUS REASON");
    e->head.status = (unsigned)status;
    return 0;
}

/* Moves the lines up to an empty one into the arena. Returns 1 if they have all come, or 0. */
static int take_block(struct h1_parser *p, struct slice *in, struct slice *ret, struct error *err)
{
    struct h1_event first;
    int r;

    while ((r = scan_line(p, *in, HTTP_HEAD_MAX, err)) == 1) {
        struct slice block = slice_from(in->ptr, p->scanned), rest = block, line = next_line(&rest);

        if (block.len == 2 || block.ptr[block.len - 3] == '\n') {
            /* Empty lines between messages take no memory, however many there are. */
            const char *copy =
                slice_take(in, block.len, &block) && block.len > 2 ? arena_copy(p->arena, block) : "\r\n";
            *ret = slice_from(copy, block.len);
            p->scanned = 0;
            return copy ? 1 : error_nomem(err);
        }
        if (p->at == H1_AT_HEAD && rest.len == 0 && parse_first_line(p, line, &first, err) < 0)
            return err->code;
    }
    return r;
}

static int parse_fields(struct arena *a, struct slice lines, struct http_head *h, struct error *err)
{
    for (struct slice line, name; (line = next_line(&lines)).len > 0;) {
        if (line.ptr[0] == ' ' || line.ptr[0] == '\t')
            return malformed(err, "a header is folded over two lines");
        if (!slice_cut(&line, ':', &name))
            return malformed(err, "a header has no colon");
        if (http_take_field(a, h, name, line, err) < 0)
            return err->code;
    }
    return 0;
}

static bool is_only(const struct http_head *h, const char *name, const char *value)
{
    const struct http_field *f = http_find(h, name);

    return f && http_count(h, name) == 1 && slice_is_nocase(f->value, value);
}

static int take_framing(struct http_head *h, struct h1_framing *f, struct error *err)
{
    if (http_take_length(h, &f->length, err) < 0)
        return err->code;
    f->chunked = http_find(h, "transfer-encoding") != NULL;
    if (f->chunked && f->length >= 0)
        return malformed(err, "it has both Content-Length and Transfer-Encoding");
    if (f->chunked && (f->old || !is_only(h, "transfer-encoding", "chunked")))
        return malformed(err, "its Transfer-Encoding is not just HTTP/1.1's chunked");
    f->close = f->old || http_lists(h, "connection", "close");
    f->websocket = is_only(h, "upgrade", "websocket");
    return 0;
}

/* http://host/path, as to a proxy, becomes /path. */
static int take_absolute_form(struct http_head *h, struct error *err)
{
    struct slice rest = h->target, host;

    if (!slice_skip(&rest, "http://") && !slice_skip(&rest, "https://"))
        return 0;
    if (!slice_take(&rest, h->authority.len, &host) || memcmp(host.ptr, h->authority.ptr, host.len) != 0 ||
        (rest.len > 0 && rest.ptr[0] != '/'))
        return malformed(err, "its target names another host than its Host header");
    h->target = rest.len > 0 ? rest : slice_of("/");
    return 0;
}

/* Java's clients make these offers unasked, and go on in HTTP/1.1 if they are ignored. */
static bool upgrade_is_optional(const struct http_head *h)
{
    return is_only(h, "upgrade", "h2c") || is_only(h, "upgrade", "TLS/1.2");
}

static int finish_request(struct h1_parser *p, struct http_head *h, const struct h1_framing *f,
                          struct error *err)
{
    const struct http_field *host = http_find(h, "host");

    if (!host || http_count(h, "host") != 1)
        return malformed(err, host ? "it has more than one Host" : "it has no Host");
    h->authority = host->value;
    http_remove(h, "host");
    if (http_find(h, "upgrade") && !f->websocket && !upgrade_is_optional(h))
        return malformed(err, "it asks for an upgrade other than to WebSocket, which cannot be inspected");
    if (f->websocket && (!slice_is(h->method, "GET") || f->old || f->chunked || f->length > 0 ||
                         !http_lists(h, "connection", "upgrade")))
        return malformed(err, "a WebSocket handshake must be a GET with Connection: Upgrade and no body");
    http_remove_hop_fields(h);
    if (take_absolute_form(h, err) < 0 || http_check_request(h, err) < 0)
        return err->code;
    p->at = f->chunked ? H1_AT_CHUNK_SIZE : f->length > 0 ? H1_AT_BODY : H1_AT_END;
    return 0;
}

static int finish_response(struct h1_parser *p, struct http_head *h, struct h1_framing *f, struct error *err)
{
    http_remove_hop_fields(h);
    if (h->status != 101)
        f->websocket = false; /* an offer, not a grant */
    else if (f->websocket)
        *f = (struct h1_framing){ .length = -1, .websocket = true };
    else
        return malformed(err, "it switches to a protocol other than WebSocket");

    /* Node's parser knows only up to 103 that an interim response has no body. */
    if (h->status > 103 && h->status < 200 && (f->chunked || f->length > 0))
        return malformed(err, "an interim response declares a body");
    if (http_is_bodiless(p->answers, h->status) || f->length == 0)
        p->at = h->status < 200 ? H1_AT_HEAD : H1_AT_END;
    else
        p->at = f->chunked ? H1_AT_CHUNK_SIZE : f->length > 0 ? H1_AT_BODY : H1_AT_STREAM;
    f->close |= p->at == H1_AT_STREAM;
    return 0;
}

/* Each step returns 1 if it has moved on, with or without an event, and 0 if it needs input. */
static int step_head(struct h1_parser *p, struct slice *in, struct h1_event *e, struct error *err)
{
    struct slice lines;
    int r = take_block(p, in, &lines, err);

    if (r <= 0 || lines.len == 2) /* some programs send an empty line after a body */
        return r;
    if (parse_first_line(p, next_line(&lines), e, err) < 0 ||
        parse_fields(p->arena, lines, &e->head, err) < 0 || take_framing(&e->head, &e->framing, err) < 0)
        return err->code;
    r = p->answers.len > 0 ? finish_response(p, &e->head, &e->framing, err)
                           : finish_request(p, &e->head, &e->framing, err);
    if (r < 0)
        return r;
    p->left = e->framing.length > 0 ? (uint64_t)e->framing.length : 0;
    e->kind = H1_HEAD;
    return 1;
}

static int step_data(struct h1_parser *p, struct slice *in, struct h1_event *e, struct error *err)
{
    size_t n = p->at == H1_AT_STREAM || in->len < p->left ? in->len : (size_t)p->left;

    (void)err;
    if (n == 0 || !slice_take(in, n, &e->data))
        return 0;
    e->kind = H1_DATA;
    if (p->at != H1_AT_STREAM && (p->left -= n) == 0)
        p->at = p->at == H1_AT_BODY ? H1_AT_END : H1_AT_CHUNK_END;
    return 1;
}

/* Extensions are dropped. */
static int step_chunk_size(struct h1_parser *p, struct slice *in, struct h1_event *e, struct error *err)
{
    static const char hex[] = "0123456789abcdef";
    struct slice line;
    size_t n = 0;
    int r = scan_line(p, *in, CHUNK_LINE_MAX, err);

    (void)e;
    if (r <= 0 || !slice_take(in, p->scanned, &line))
        return r;
    p->scanned = p->left = 0;
    for (const char *digit;
         p->left >> 4 * (CHUNK_DIGITS_MAX - 1) == 0 && (digit = strchr(hex, ascii_lower((char)line.ptr[n])));
         n++)
        p->left = p->left * 16 + (uint64_t)(digit - hex);

    struct slice rest = slice_trim(slice_from(line.ptr + n, line.len - n));
    if (n == 0 || (rest.len > 0 && rest.ptr[0] != ';'))
        return malformed(err, "a chunk's size is not a hexadecimal number of at most 15 digits");
    p->at = p->left > 0 ? H1_AT_CHUNK : H1_AT_TRAILERS;
    return 1;
}

static int step_chunk_end(struct h1_parser *p, struct slice *in, struct h1_event *e, struct error *err)
{
    (void)e;
    if (in->len < 2)
        return 0;
    if (!slice_skip(in, "\r\n"))
        return malformed(err, "a chunk is longer than its size");
    p->at = H1_AT_CHUNK_SIZE;
    return 1;
}

static int step_trailers(struct h1_parser *p, struct slice *in, struct h1_event *e, struct error *err)
{
    struct slice lines;
    int r = take_block(p, in, &lines, err);

    if (r <= 0)
        return r;
    if (parse_fields(p->arena, lines, &e->head, err) < 0 ||
        (p->answers.len == 0 && http_check_request_trailers(&e->head, err) < 0))
        return err->code;
    http_remove_hop_fields(&e->head);
    http_remove(&e->head, "content-length");
    p->at = H1_AT_END;
    e->kind = H1_END;
    return 1;
}

static int step_end(struct h1_parser *p, struct slice *in, struct h1_event *e, struct error *err)
{
    (void)p, (void)in, (void)err;
    e->kind = H1_END;
    return 1;
}

int h1_next(struct h1_parser *p, struct slice *in, struct h1_event *ret, struct error *err)
{
    static int (*const steps[])(struct h1_parser *, struct slice *, struct h1_event *, struct error *) = {
        [H1_AT_HEAD] = step_head,
        [H1_AT_BODY] = step_data,
        [H1_AT_CHUNK_SIZE] = step_chunk_size,
        [H1_AT_CHUNK] = step_data,
        [H1_AT_CHUNK_END] = step_chunk_end,
        [H1_AT_TRAILERS] = step_trailers,
        [H1_AT_STREAM] = step_data,
        [H1_AT_END] = step_end,
    };
    int r = 1;

    *ret = (struct h1_event){ H1_NEED_INPUT };
    while (r == 1 && ret->kind == H1_NEED_INPUT)
        r = steps[p->at](p, in, ret, err);
    return r < 0 ? r : 0;
}
