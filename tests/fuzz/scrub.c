/* The scrubber, on plain streams and in frames. The input's first two lines are the secrets. */
#include "base/base64.h"
#include "fuzz.h"
#include "proto/scrub_frames.h"
#include "proto/url.h"

enum { SECRETS = 2, SECRET_MAX = 100 };

struct trial {
    struct slice secrets[SECRETS], text;
    uint8_t how;
};

/* As real ones do, a placeholder may start as its secret does. The rest is U, which is V in base64. No
 * secret has either, so a placeholder cannot complete one.
 */
static struct scrubber *scrubber_for(const struct trial *t)
{
    struct scrubber *s;
    struct error err;
    uint8_t fake[SECRET_MAX];

    HOLDS(scrubber_new(&s, &err) == 0);
    for (size_t i = 0; i < SECRETS; i++) {
        memset(fake, 'U', sizeof fake);
        memcpy(fake, t->secrets[i].ptr, t->how >> 6);
        HOLDS(scrubber_add(s, t->secrets[i], slice_from(fake, sizeof fake), &err) == 0);
    }
    return s;
}

/* In the text, the bytes 1 to 6 stand for the secrets: plain, percent-encoded and in base64. */
static bool read_trial(struct arena *a, struct slice in, struct trial *ret)
{
    AUTO_BUF text = BUF_INIT(16 * KIB);

    ret->how = take_byte(&in);
    for (size_t i = 0; i < SECRETS; i++) {
        struct slice s = ret->secrets[i] = take_until(a, &in, '\n');
        if (s.len < SCRUB_SHORTEST || s.len > SECRET_MAX || slice_has(s, 'U') || slice_has(s, 'V') ||
            !is_inert(s, ""))
            return false;
    }
    while (in.len > 0) {
        uint8_t c = take_byte(&in);

        if (c == 1 || c == 2)
            buf_add(&text, ret->secrets[c - 1]);
        else if (c == 3 || c == 4)
            url_encode(ret->secrets[c - 3], "", &text);
        else if (c == 5 || c == 6)
            base64_encode(&text, ret->secrets[c - 5], 0);
        else
            buf_add_uint(&text, 1, c == 7 ? take_byte(&in) : c);
    }
    ret->text = exactly(a, buf_slice(&text));
    return true;
}

static bool holds_secret(const struct trial *t, struct slice text)
{
    return slice_contains(text, t->secrets[0]) || slice_contains(text, t->secrets[1]);
}

static bool run_stream(struct arena *a, struct scrubber *s, enum framing framing, struct cutter input,
                       struct buf *out)
{
    struct scrub_frames f = { framing };
    struct error err;
    bool good = true;

    for (bool more = true; more && good;) {
        struct slice piece = slice_of("");

        more = cutter_next(a, &input, &piece);
        good = accepted(scrub_frames_next(s, &f, &piece, !more, &err), &err);
        buf_add(out, good ? piece : slice_of(""));
    }
    scrub_frames_free(&f);
    return good;
}

static void plain(struct arena *a, struct slice in)
{
    struct trial t;
    struct error err;

    if (!read_trial(a, in, &t))
        return;

    AUTO(scrubber) s = scrubber_for(&t);
    struct slice whole = t.text;
    HOLDS(scrub_copy(s, a, &whole, &err) == 0 && whole.len == t.text.len && !holds_secret(&t, whole));

    /* The second time, the scrubber may have turned wary. */
    for (int round = 0; round < 2; round++) {
        AUTO_BUF cut = BUF_INIT(MIB);
        HOLDS(run_stream(a, s, FRAMING_NONE, cutter_of(t.text, t.how), &cut) && same(buf_slice(&cut), whole));
    }
}

/* These two take a frame's head as a client would, and say how long its payload is and whether that ends a
 * message. A control frame stands by itself. */
static bool take_websocket_head(struct slice *in, uint32_t *flags, uint64_t *len)
{
    uint32_t high = 0, low;

    if (!slice_take_uint(in, 1, flags) || !slice_take_uint(in, 1, &low))
        return false;
    if (low == 127 ? !slice_take_uint(in, 4, &high) || !slice_take_uint(in, 4, &low)
                   : low == 126 && !slice_take_uint(in, 2, &low))
        return false;
    *len = (uint64_t)high << 32 | low;
    return true;
}

static bool take_envelope_head(struct slice *in, uint32_t *flags, uint64_t *len)
{
    uint32_t length;

    if (!slice_take_uint(in, 1, flags) || !slice_take_uint(in, 4, &length))
        return false;
    *flags = 0x80;
    *len = length;
    return true;
}

/* The frames are those that came, and no message that a client would put together holds a secret. */
static void check_messages(const struct trial *t, enum framing framing, struct slice out)
{
    AUTO_BUF message = BUF_INIT(MIB);
    struct slice rest = out, payload;
    uint32_t flags;
    uint64_t len;

    for (size_t at = 0;
         (framing == FRAMING_WEBSOCKET ? take_websocket_head : take_envelope_head)(&rest, &flags, &len);
         at = out.len - rest.len) {
        HOLDS(memcmp(out.ptr + at, t->text.ptr + at, out.len - rest.len - at) == 0);
        HOLDS(slice_take(&rest, len < rest.len ? (size_t)len : rest.len, &payload));
        buf_add(&message, flags & 0x08 ? slice_of("") : payload);
        HOLDS(!holds_secret(t, payload) && !holds_secret(t, buf_slice(&message)));
        if ((flags & 0x88) == 0x80)
            buf_truncate(&message, 0);
    }
}

static void framed(struct arena *a, struct slice in, enum framing framing)
{
    AUTO_BUF whole = BUF_INIT(MIB);
    AUTO_BUF cut = BUF_INIT(MIB);
    struct trial t;

    if (!read_trial(a, in, &t))
        return;

    AUTO(scrubber) s = scrubber_for(&t);
    bool good = run_stream(a, s, framing, cutter_of(t.text, 0), &whole);
    HOLDS(good == run_stream(a, s, framing, cutter_of(t.text, t.how), &cut));
    HOLDS(!good || (same(buf_slice(&whole), buf_slice(&cut)) && whole.len + FRAME_HEAD_MAX > t.text.len));
    check_messages(&t, framing, buf_slice(&cut));
}

static void websocket(struct arena *a, struct slice in)
{
    framed(a, in, FRAMING_WEBSOCKET);
}

static void envelopes(struct arena *a, struct slice in)
{
    framed(a, in, FRAMING_ENVELOPES);
}

TARGET(scrub, { 'p', plain }, { 'w', websocket }, { 'e', envelopes });
