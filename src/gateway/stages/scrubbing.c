/* scrubbing: a bound host may echo a secret, so each is turned back into its placeholder on the way in.
 *
 * Trust:     the workload chooses how a reply is asked for, and would ask for one that hides the secret
 *            from us: compressed, in UTF-16, or a few bytes at a time.
 * Invariant: no byte of a reply reaches the workload unless it was searched, as plain text, in context. */
#include "gateway/stages/credentials.h"

#include <inttypes.h>

#include "base/text.h"
#include "gateway/stages/vault.h"
#include "proto/inflate.h"
#include "proto/range.h"
#include "proto/scrub_frames.h"

enum { INFLATED_PIECE_MAX = 32 * 1024 * 1024 };

/* They would describe the range with its margins. */
static const char *const checksums[] = { "content-digest",           "content-md5",
                                         "x-amz-checksum-crc32",     "x-amz-checksum-crc32c",
                                         "x-amz-checksum-crc64nvme", "x-amz-checksum-sha1",
                                         "x-amz-checksum-sha256" };

struct state {
    struct scrub_frames frames[SCRUBBERS];
    struct inflater *inflater;
    struct buf inflated;

    /* A range is asked for with margins, in which any secret that it cuts lies whole. */
    bool ranged, trimming;
    struct range asked;
    uint64_t margin, skip, keep;
};

/* Some services page through their items with the same headers. */
static bool counts_bytes(const struct http_field *f)
{
    return f && slice_starts_nocase(f->value, "bytes");
}

static int widen_range(struct exchange *x, struct state *s, struct error *err)
{
    struct http_head *h = &x->request.head;
    const char *name = http_find(h, "x-ms-range") ? "x-ms-range" : "range"; /* Azure prefers its own */
    const struct http_field *range = http_find(h, name);
    AUTO_BUF text = BUF_INIT(KIB);

    if (!counts_bytes(range) || !slice_is(h->method, "GET"))
        return 0;
    s->ranged = range_parse(range->value, &s->asked);
    http_remove(h, "range");
    http_remove(h, name);
    if (!s->ranged)
        return 0; /* a server is free to ignore it, so the client is ready for the whole */
    for (size_t i = 0; i < SCRUBBERS; i++)
        s->margin += scrubber_longest(x->g->vault->scrubbers[i]);
    range_write(range_widen(s->asked, s->margin), &text);
    return buf_check(&text, err) < 0 ? err->code : http_set(x->arena, h, name, buf_slice(&text), err);
}

static int deny_trace(struct exchange *x, struct error *err)
{
    struct decision *d = &x->decision;

    d->allow = false;
    text_format(d->rule, sizeof d->rule, "built in");
    text_format(d->reason, sizeof d->reason, "TRACE asks for an echo, and this host is bound to %s",
                vault_bound(x->g, x->target)->name);
    return exchange_deny(x, err);
}

static int request(struct exchange *x, void *state, struct error *err)
{
    static const char *const offers[] = { "grpc-accept-encoding", "connect-accept-encoding" };
    struct http_head *h = &x->request.head;

    if (slice_is_nocase(h->method, "TRACE") || slice_is_nocase(h->method, "TRACK"))
        return deny_trace(x, err);
    http_remove(h, "sec-websocket-extensions");
    http_remove(h, "accept-charset");
    for (size_t i = 0; i < COUNT(offers); i++)
        if (http_find(h, offers[i]) && http_set(x->arena, h, offers[i], slice_of("identity"), err) < 0)
            return err->code;
    if (http_set(x->arena, h, "accept-encoding", slice_of("identity"), err) < 0 ||
        widen_range(x, state, err) < 0)
        return err->code;
    return STAGE_PASS;
}

static int scrub_fields(struct exchange *x, struct http_head *h, struct error *err)
{
    struct scrubber *const *all = x->g->vault->scrubbers;

    for (size_t n = 0; n < SCRUBBERS; n++)
        for (size_t i = 0; i < h->fields.len; i++)
            if (scrub_copy(all[n], x->arena, &h->fields.items[i].name, err) < 0 ||
                scrub_copy(all[n], x->arena, &h->fields.items[i].value, err) < 0)
                return err->code;
    return 0;
}

static int refuse_range(struct exchange *x, uint64_t total, struct error *err)
{
    char text[40];

    text_format(text, sizeof text, "bytes */%" PRIu64, total);
    if (exchange_answer(x, 416, "text/plain", slice_of(""), err) < 0 ||
        http_set(x->arena, &x->response.head, "content-range", slice_of(text), err) < 0)
        return err->code;
    return STAGE_ANSWERED;
}

static int unsearchable_part(struct error *err)
{
    return error_set(err, -EBADMSG, "the server sent a part of a reply that cannot be searched for secrets");
}

static int narrow_range(struct exchange *x, struct state *s, struct error *err)
{
    struct http_head *h = &x->response.head;
    const struct http_field *f = http_find(h, "content-range");
    AUTO_BUF text = BUF_INIT(KIB);
    struct range given, part;
    uint64_t total;

    if (f && !s->ranged && !counts_bytes(f))
        return STAGE_PASS;
    if (!f || !range_parse_content(f->value, &given, &total) || s->inflater)
        return unsearchable_part(err);
    if (!s->ranged)
        return given.first == 0 && given.last + 1 == total ? STAGE_PASS : unsearchable_part(err);
    if (!range_narrow(given, s->asked, &part))
        return refuse_range(x, given.last + 1, err);

    /* A server may send less than it was asked for, and begin or stop in the middle of a secret. */
    if (given.first > 0 && part.first < given.first + s->margin)
        return unsearchable_part(err);
    if (given.last + 1 < total && part.last + s->margin > given.last) {
        if (part.first + s->margin > given.last)
            return unsearchable_part(err);
        part.last = given.last - s->margin;
    }
    for (size_t i = 0; i < COUNT(checksums); i++)
        http_remove(h, checksums[i]);
    s->trimming = true;
    s->skip = part.first - given.first;
    s->keep = part.last - part.first + 1;
    x->response.length = (int64_t)s->keep;
    range_write_content(part, total, &text);
    if (buf_check(&text, err) < 0 || http_set(x->arena, h, "content-range", buf_slice(&text), err) < 0)
        return err->code;
    return STAGE_PASS;
}

static int start_inflating(struct exchange *x, struct state *s, struct error *err)
{
    enum coding coding = coding_of(&x->response.head);

    if (coding == CODING_IDENTITY)
        return 0;
    if (coding == CODING_UNKNOWN)
        return error_set(
            err, -ENOTSUP,
            "the server compressed its reply unasked, and not with gzip or deflate, so it cannot "
            "be searched for secrets");
    http_remove(&x->response.head, "content-encoding");
    x->response.length = LENGTH_UNKNOWN;
    s->inflated.max = INFLATED_PIECE_MAX;
    return inflater_new(coding, &s->inflater, err);
}

static bool is_grpc_in_base64(const struct http_head *h)
{
    return slice_starts_nocase(http_media_type(h), "application/grpc-web-text");
}

/* There, the flag of a compressed message is out of our sight. A server may answer in the request's encoding,
 * whatever it is offered. */
static bool may_hide_compression(const struct http_head *h)
{
    const struct http_field *f = http_find(h, "grpc-encoding");

    return f && is_grpc_in_base64(h) &&
           (http_count(h, "grpc-encoding") > 1 || !slice_is(f->value, "identity"));
}

static enum framing framing_of(const struct exchange *x)
{
    struct slice type = http_media_type(&x->response.head);

    if (x->response.head.status == 101)
        return FRAMING_WEBSOCKET;

    /* A secret is not sought across messages, and a store may label a download as the workload likes. */
    if (!slice_is(x->request.head.method, "POST") || is_grpc_in_base64(&x->response.head))
        return FRAMING_NONE;
    return slice_starts_nocase(type, "application/grpc") || slice_starts_nocase(type, "application/connect+")
               ? FRAMING_ENVELOPES
               : FRAMING_NONE;
}

static int response(struct exchange *x, void *state, struct error *err)
{
    unsigned status = x->response.head.status;
    struct state *s = state;

    if (scrub_fields(x, &x->response.head, err) < 0)
        return err->code;
    if (slice_is(x->request.head.method, "HEAD") || status == 204 || status == 304)
        return STAGE_PASS;
    if (!http_charset_extends_ascii(&x->response.head))
        return error_set(err, -ENOTSUP,
                         "the reply's character set is not known to extend ASCII, so it cannot be searched "
                         "for secrets");
    if (may_hide_compression(&x->response.head))
        return error_set(err, -ENOTSUP,
                         "the reply's messages are compressed, so it cannot be searched for secrets");
    for (size_t i = 0; i < SCRUBBERS; i++)
        s->frames[i].framing = framing_of(x);
    if (status != 101 && start_inflating(x, s, err) < 0)
        return err->code;
    return status == 206 ? narrow_range(x, s, err) : STAGE_PASS;
}

static int inflate_piece(struct state *s, struct slice *data, bool last, struct error *err)
{
    buf_truncate(&s->inflated, 0);

    int full = inflater_next(s->inflater, data, &s->inflated, err);
    if (full > 0)
        return error_set(err, -EMSGSIZE, "a piece of the reply inflates to more than %zu MiB",
                         INFLATED_PIECE_MAX / MIB);
    *data = buf_slice(&s->inflated);
    return full < 0 || (last && inflater_end(s->inflater, err) < 0) ? err->code : 0;
}

static void trim(struct state *s, struct slice *data)
{
    struct slice margin;

    if (slice_take(data, s->skip < data->len ? (size_t)s->skip : data->len, &margin))
        s->skip -= margin.len;
    if (data->len > s->keep)
        data->len = (size_t)s->keep;
    s->keep -= data->len;
}

static int filter_response(struct exchange *x, void *state, struct slice *data, bool last, struct error *err)
{
    struct state *s = state;

    if (s->inflater && inflate_piece(s, data, last, err) < 0)
        return err->code;
    for (size_t i = 0; i < SCRUBBERS; i++)
        if (scrub_frames_next(x->g->vault->scrubbers[i], &s->frames[i], data, last, err) < 0)
            return err->code;
    if (s->trimming)
        trim(s, data);
    return last ? scrub_fields(x, &x->response.trailers, err) : 0;
}

static void finish(struct exchange *x, void *state)
{
    struct state *s = state;

    (void)x;
    for (size_t i = 0; i < SCRUBBERS; i++)
        scrub_frames_free(&s->frames[i]);
    inflater_free(s->inflater);
    buf_free(&s->inflated);
}

const struct stage stage_scrubbing = {
    .inspects = vault_inspects,
    .state_size = sizeof(struct state),
    .request = request,
    .response = response,
    .filter_response = filter_response,
    .finish = finish,
};
