#include "proto/scrub_frames.h"

enum {
    WS_FINAL = 0x80,
    WS_RESERVED = 0x70,
    WS_CONTROL = 0x08,
    WS_MASKED = 0x80,
    WS_LENGTH_16 = 126,
    WS_LENGTH_64 = 127,
    ENVELOPE_COMPRESSED = 0x01,
    ENVELOPE_HEAD = 5,
};

struct waiting_head {
    uint64_t after; /* so many bytes of payload */
    size_t len;
    uint8_t bytes[FRAME_HEAD_MAX];
};

void scrub_frames_free(struct scrub_frames *f)
{
    scrub_stream_free(&f->payload);
    buf_free(&f->waiting);
    buf_free(&f->out);
}

/* Writes payload, with each waiting head in its place. */
static void write_payload(struct scrub_frames *f, struct slice payload)
{
    struct waiting_head h;
    struct slice before;

    while (f->waiting.len > 0) {
        memcpy(&h, f->waiting.data, sizeof h);
        if (!slice_take(&payload, (size_t)(h.after - f->given), &before))
            break;
        buf_add(&f->out, before);
        buf_add(&f->out, slice_from(h.bytes, h.len));
        buf_consume(&f->waiting, sizeof h);
        f->given = h.after;
    }
    buf_add(&f->out, payload);
    f->given += payload.len;
}

static void write_head(struct scrub_frames *f)
{
    if (f->given == f->taken) {
        buf_add(&f->out, slice_from(f->head, f->head_len));
    } else {
        struct waiting_head h = { f->taken, f->head_len };
        memcpy(h.bytes, f->head, f->head_len);
        buf_add(&f->waiting, slice_from(&h, sizeof h));
    }
    f->head_len = 0;
}

/* As far as the bytes so far tell. */
static size_t head_size(const struct scrub_frames *f)
{
    if (f->framing == FRAMING_ENVELOPES)
        return ENVELOPE_HEAD;
    if (f->head_len < 2)
        return 2;

    size_t length = f->head[1] & 0x7fU;
    if (length >= WS_LENGTH_16)
        return length == WS_LENGTH_16 ? 4 : 10;
    return f->head[0] & WS_CONTROL ? 2 + length : 2;
}

static uint64_t big_endian(const uint8_t *bytes, size_t len)
{
    uint64_t n = 0;

    for (size_t i = 0; i < len; i++)
        n = n << 8 | bytes[i];
    return n;
}

static int read_websocket_head(const struct scrubber *s, struct scrub_frames *f, struct error *err)
{
    bool control = f->head[0] & WS_CONTROL;

    if (f->head[0] & WS_RESERVED || f->head[1] & WS_MASKED || (control && f->head[1] >= WS_LENGTH_16))
        return error_set(err, -EBADMSG, "the server sent a compressed, masked or malformed WebSocket frame");
    f->ends_message = !control && f->head[0] & WS_FINAL;
    if (control)
        scrub_in_place(s, f->head + 2, f->head_len - 2);
    else
        f->left = f->head_len == 2 ? f->head[1] : big_endian(f->head + 2, f->head_len - 2);
    return 0;
}

static int read_head(const struct scrubber *s, struct scrub_frames *f, struct error *err)
{
    if (f->framing == FRAMING_WEBSOCKET)
        return read_websocket_head(s, f, err);
    if (f->head[0] & ENVELOPE_COMPRESSED)
        return error_set(err, -EBADMSG, "the server compressed a message, though it was asked not to");
    f->left = big_endian(f->head + 1, ENVELOPE_HEAD - 1);
    f->ends_message = true;
    return 0;
}

static int pass_payload(struct scrubber *s, struct scrub_frames *f, struct slice payload, bool flush,
                        struct error *err)
{
    f->taken += payload.len;
    if (scrub_next(s, &f->payload, &payload, flush, err) < 0)
        return err->code;
    write_payload(f, payload);
    return 0;
}

static int step(struct scrubber *s, struct scrub_frames *f, struct slice *in, struct error *err)
{
    struct slice part = slice_of("");

    if (f->left == 0) {
        while (f->head_len < head_size(f) && slice_take(in, 1, &part))
            f->head[f->head_len++] = part.ptr[0];
        if (f->head_len < head_size(f))
            return 0;
        if (read_head(s, f, err) < 0)
            return err->code;
        write_head(f);
    }
    if (slice_take(in, f->left < in->len ? (size_t)f->left : in->len, &part))
        f->left -= part.len;
    return pass_payload(s, f, part, f->left == 0 && f->ends_message, err);
}

int scrub_frames_next(struct scrubber *s, struct scrub_frames *f, struct slice *data, bool last,
                      struct error *err)
{
    if (f->framing == FRAMING_NONE)
        return scrub_next(s, &f->payload, data, last, err);

    f->waiting.max = 4 * MIB;
    f->out.max = 64 * MIB;
    buf_truncate(&f->out, 0);
    while (data->len > 0)
        if (step(s, f, data, err) < 0)
            return err->code;
    if (last && pass_payload(s, f, slice_of(""), true, err) < 0)
        return err->code;
    *data = buf_slice(&f->out);
    return buf_check(&f->waiting, err) < 0 ? err->code : buf_check(&f->out, err);
}
