/* HTTP/1.1, and the small languages in its targets, headers and bodies. */
#include "h1_talk.h"
#include "proto/connect.h"
#include "proto/credential.h"
#include "proto/inflate.h"
#include "proto/range.h"
#include "proto/url.h"

static void check_head(const struct http_head *h)
{
    static const char *const framing[] = { "connection", "content-length", "transfer-encoding", "upgrade" };

    for (size_t i = 0; i < COUNT(framing); i++)
        HOLDS(!http_find(h, framing[i]));
    for (size_t i = 0; i < h->fields.len; i++) {
        struct http_field f = h->fields.items[i];

        HOLDS(f.name.len > 0 && is_inert(f.name, "") && !slice_has(f.name, ' ') && !slice_has(f.name, ':'));
        HOLDS(is_inert(f.value, "\t\xc2"));
    }
    HOLDS(is_inert(h->target, "\xc2") && !slice_has(h->target, ' ') && is_inert(h->authority, "\t\xc2"));
}

static bool same_head(const struct http_head *x, const struct http_head *y)
{
    if (!same(x->method, y->method) || !same(x->authority, y->authority) || !same(x->target, y->target) ||
        x->status != y->status || x->fields.len != y->fields.len)
        return false;
    for (size_t i = 0; i < x->fields.len; i++)
        if (!same(x->fields.items[i].name, y->fields.items[i].name) ||
            !same(x->fields.items[i].value, y->fields.items[i].value))
            return false;
    return true;
}

static bool same_message(const struct h1_message *x, const struct h1_message *y)
{
    return same_head(&x->head, &y->head) && same(x->body, y->body) && same_head(&x->trailers, &y->trailers) &&
           x->framing.length == y->framing.length && x->framing.chunked == y->framing.chunked &&
           x->framing.websocket == y->framing.websocket;
}

static void check_talk(struct arena *a, struct slice in, struct slice answers)
{
    uint8_t how = take_byte(&in);
    struct h1_talk whole = h1_talk_read(a, answers, cutter_of(in, 0));
    struct h1_talk cut = h1_talk_read(a, answers, cutter_of(in, how));
    AUTO_BUF written = BUF_INIT(MIB);
    size_t ended = 0;

    HOLDS(whole.messages.len == cut.messages.len);
    HOLDS(whole.fault ? cut.fault && text_is(whole.fault, cut.fault) : !cut.fault);
    for (size_t i = 0; i < whole.messages.len; i++) {
        const struct h1_message *m = &whole.messages.items[i];

        check_head(&m->head);
        check_head(&m->trailers);
        HOLDS(same_message(m, &cut.messages.items[i]) && m->end == cut.messages.items[i].end);
        ended += m->end > 0;
    }

    h1_talk_write(&whole, answers, &written);
    struct h1_talk again = h1_talk_read(a, answers, cutter_of(buf_slice(&written), 0));
    HOLDS(!again.fault && again.messages.len == ended);
    for (size_t i = 0; i < ended; i++)
        HOLDS(same_message(&whole.messages.items[i], &again.messages.items[i]));
    HOLDS(ended == 0 || again.messages.items[ended - 1].end == written.len);
}

static void requests(struct arena *a, struct slice in)
{
    check_talk(a, in, slice_of(""));
}

static void responses(struct arena *a, struct slice in)
{
    check_talk(a, in, slice_of("GET"));
}

static void responses_to_head(struct arena *a, struct slice in)
{
    check_talk(a, in, slice_of("HEAD"));
}

/* Returns the status or the error, and how much was taken. */
static int read_answer(struct arena *a, struct cutter input, size_t *taken)
{
    struct connect_answer answer = { 0 };
    struct error err;

    for (struct slice piece; answer.status == 0 && cutter_next(a, &input, &piece); *taken -= piece.len) {
        *taken += piece.len;
        if (!accepted(connect_read(&answer, &piece, &err), &err))
            return err.code;
    }
    return (int)answer.status;
}

static void proxy_answer(struct arena *a, struct slice in)
{
    uint8_t how = take_byte(&in);
    size_t whole = 0, cut = 0;
    int status = read_answer(a, cutter_of(in, 0), &whole);

    HOLDS(status == read_answer(a, cutter_of(in, how), &cut));
    HOLDS(status <= 0 || (status >= 200 && status <= 599 && whole == cut && in.ptr[whole - 1] == '\n'));
}

static void url(struct arena *a, struct slice in)
{
    AUTO_BUF encoded = BUF_INIT(MIB);
    AUTO_BUF decoded = BUF_INIT(MIB);
    struct slice path, query, name, value;

    url_encode(in, "/", &encoded);
    HOLDS(url_decode(buf_slice(&encoded), URL_FORM, &decoded) && same(buf_slice(&decoded), in));

    url_split(in, &path, &query);
    while (url_next_parameter(&query, &name, &value))
        HOLDS(within(name, in) && within(value, in) && !slice_has(name, '=') && !slice_has(value, '&'));

    if (url_path_ambiguity(exactly(a, path)))
        return;
    buf_truncate(&decoded, 0);
    HOLDS(url_decode(path, URL_PATH, &decoded) && is_inert(buf_slice(&decoded), "\xc2"));
    HOLDS(!strstr(buf_text(&decoded), "//") && !strpbrk(buf_text(&decoded), "\\;"));
    buf_add_text(&decoded, "/");
    HOLDS(!strstr(buf_text(&decoded), "/./") && !strstr(buf_text(&decoded), "/../"));
}

static bool same_range(struct range x, struct range y)
{
    return x.first == y.first && x.last == y.last && x.suffix == y.suffix;
}

/* A Range, and on the next line the Content-Range that answers it. */
static void ranges(struct arena *a, struct slice in)
{
    AUTO_BUF text = BUF_INIT(KIB);
    struct range asked, given, again;
    uint64_t total, total_again;

    if (!range_parse(take_until(a, &in, '\n'), &asked))
        return;
    range_write(asked, &text);
    HOLDS(range_parse(buf_slice(&text), &again) && same_range(asked, again));
    again = range_widen(asked, 4096);
    HOLDS(again.first <= asked.first && again.last >= asked.last && again.suffix >= asked.suffix);

    if (!range_parse_content(in, &given, &total))
        return;
    buf_truncate(&text, 0);
    range_write_content(given, total, &text);
    HOLDS(range_parse_content(buf_slice(&text), &again, &total_again));
    HOLDS(same_range(given, again) && total == total_again);
    if (range_narrow(given, asked, &again))
        HOLDS(given.first <= again.first && again.first <= again.last && again.last <= given.last);
}

static void credential(struct arena *a, struct slice in)
{
    AUTO_BUF space = BUF_INIT(MIB);
    struct basic basic;

    (void)a, (void)credential_is_header(in), (void)credential_is_parameter(in);
    HOLDS(within(credential_token(in), in));
    if (!credential_basic(in, &space, &basic))
        return;
    HOLDS(within(basic.encoded, in) && within(basic.password, buf_slice(&space)));
    HOLDS(within(basic.user, buf_slice(&space)) && !slice_has(basic.user, ':'));
    (void)credential_is_filler(basic.password);
}

/* In pieces, and through a small window. */
static int inflate_slowly(struct arena *a, enum coding coding, struct cutter input, struct buf *out,
                          struct error *err)
{
    AUTO(inflater) z = NULL;
    AUTO_BUF window = BUF_INIT(500);

    HOLDS(inflater_new(coding, &z, err) == 0);
    for (struct slice piece; cutter_next(a, &input, &piece);) {
        for (int full = 1; full > 0; buf_truncate(&window, 0)) {
            if ((full = inflater_next(z, &piece, &window, err)) < 0)
                return full;
            buf_add(out, buf_slice(&window));
            if (buf_check(out, err) < 0)
                return err->code;
        }
        HOLDS(piece.len == 0);
    }
    return inflater_end(z, err);
}

static void compressed(struct arena *a, struct slice in)
{
    uint8_t how = take_byte(&in);
    enum coding coding = in.len > 0 && in.ptr[0] == 0x1f ? CODING_GZIP : CODING_DEFLATE;
    AUTO_BUF whole = BUF_INIT(40 * KIB);
    AUTO_BUF cut = BUF_INIT(40 * KIB);
    struct error err;
    bool good = accepted(inflate_all(coding, in, &whole, &err), &err);

    HOLDS(good == accepted(inflate_slowly(a, coding, cutter_of(in, how), &cut, &err), &err));
    HOLDS(!good || same(buf_slice(&whole), buf_slice(&cut)));
}

TARGET(http, { 'q', requests }, { 'r', responses }, { 'h', responses_to_head }, { 'p', proxy_answer },
       { 'u', url }, { 'b', ranges }, { 'c', credential }, { 'z', compressed });
