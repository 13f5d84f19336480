/* The search looks at one group of GRAM bytes in every stretch of `window`, which is the length of the
 * shortest needle. A needle that starts nearby must cover that group, so unless the group occurs within the
 * first `window` bytes of some needle, the whole stretch is passed over. */
#include "proto/scrub.h"

#include "base/base64.h"
#include "base/text.h"

enum { GRAM = 4, WINDOW_MAX = 64, HASH_BITS = 17, PIECE_MAX = 64 * 1024 * 1024, FORM_MAX = 256 * 1024 };

struct needle {
    const uint8_t *real, *fake;
    size_t len, public_len;
};

struct scrubber {
    struct arena *arena;
    LIST(struct needle) needles;
    size_t window, longest;
    bool wary;
    bool starts[256];  /* a needle starts with this byte */
    bool in_word[256]; /* a needle might hold it */
    uint8_t grams[(1 << HASH_BITS) / 8];
};

int scrubber_new(struct scrubber **ret, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct scrubber *s = a ? arena_alloc(a, sizeof *s) : NULL;

    if (!s)
        return error_nomem(err);
    s->arena = MOVE(a);
    s->window = WINDOW_MAX;
    for (int c = '!'; c <= '~'; c++)
        s->in_word[c] = ascii_is_alnum((char)c) || strchr("+/=_-.%", c);
    *ret = s;
    return 0;
}

void scrubber_free(struct scrubber *s)
{
    if (s)
        arena_free(s->arena);
}

size_t scrubber_longest(const struct scrubber *s)
{
    return s->longest;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static uint32_t gram_hash(const uint8_t *bytes)
{
    uint32_t gram;

    memcpy(&gram, bytes, GRAM);
    return gram * 2654435761U >> (32 - HASH_BITS);
}

static void index_needle(struct scrubber *s, const struct needle *n)
{
    s->window = smaller(s->window, n->len);
    s->longest = n->len > s->longest ? n->len : s->longest;
    s->starts[n->real[0]] = true;
    for (size_t i = 0; i < n->len; i++)
        s->in_word[n->real[i]] = true;
    for (size_t i = 0; i + GRAM <= s->window; i++) {
        uint32_t hash = gram_hash(n->real + i);
        s->grams[hash / 8] |= (uint8_t)(1U << hash % 8);
    }
}

bool scrubber_knows(const struct scrubber *s, struct slice real)
{
    for (size_t i = 0; i < s->needles.len; i++)
        if (s->needles.items[i].len == real.len && memcmp(s->needles.items[i].real, real.ptr, real.len) == 0)
            return true;
    return false;
}

int scrubber_add_exact(struct scrubber *s, struct slice real, struct slice fake, struct error *err)
{
    if (real.len < SCRUB_SHORTEST || scrubber_knows(s, real))
        return 0;

    uint8_t *both = arena_alloc(s->arena, 2 * real.len);
    struct needle *n = both ? LIST_PUSH(s->arena, &s->needles) : NULL;
    if (!n)
        return error_nomem(err);
    memcpy(both, real.ptr, real.len);
    memset(both + real.len, '_', real.len);
    memcpy(both + real.len, fake.ptr, smaller(fake.len, real.len));
    *n = (struct needle){ both, both + real.len, real.len, 0 };
    while (n->public_len < n->len && n->real[n->public_len] == n->fake[n->public_len])
        n->public_len++;
    index_needle(s, n);
    return 0;
}

/* The digits that `text` decides when it follows `offset` bytes of a group. Where it ends the message, as
 * a password ends Basic credentials, it decides one more. */
static struct slice base64_form(struct slice text, size_t offset, unsigned flags, bool ends, struct buf *out)
{
    AUTO_BUF bytes = BUF_INIT(FORM_MAX);
    size_t first = (8 * offset + 5) / 6, end = (8 * (offset + text.len) + (ends ? 5 : 0)) / 6;

    buf_add(&bytes, slice_from("::", offset));
    buf_add(&bytes, text);
    base64_encode(out, buf_slice(&bytes), flags);
    out->failure = out->failure ? out->failure : bytes.failure;
    return out->failure ? slice_of("") : slice_from(out->data + first, end - first);
}

static int add_base64(struct scrubber *s, struct slice real, struct slice fake, struct error *err)
{
    for (size_t form = 0; form < 12; form++) {
        AUTO_BUF a = BUF_INIT(FORM_MAX);
        AUTO_BUF b = BUF_INIT(FORM_MAX);
        unsigned flags = form & 1 ? BASE64_URL : 0;
        struct slice from = base64_form(real, form / 4, flags, form & 2, &a);
        struct slice to = base64_form(fake, form / 4, flags, form & 2, &b);

        if (buf_check(&a, err) < 0 || buf_check(&b, err) < 0 || scrubber_add_exact(s, from, to, err) < 0)
            return err->code;
    }
    return 0;
}

/* Encoders differ in what they spare, and in the case of their digits. */
static const struct escaping {
    const char *spared;
    enum { UPPER_HEX, LOWER_HEX, JSON } how;
    const char *by_number; /* JSON: what Go, Gson and .NET write as \u and four digits */
    bool capitals;
} escapings[] = {
    { "-._~", UPPER_HEX },      { "-._~", LOWER_HEX },  { "-._~/", UPPER_HEX },
    { "-._~!*'()", UPPER_HEX }, { "/", JSON },          { "", JSON },
    { "/", JSON, "<>&" },       { "/", JSON, "<>&='" }, { "/", JSON, "<>&+'\"`", true },
};

static void escape_form(struct slice text, const struct escaping *e, struct buf *out)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = (char)text.ptr[i];
        bool spared = ascii_is_alnum(c) || strchr(e->spared, c);
        if (e->by_number && strchr(e->by_number, c))
            buf_printf(out, e->capitals ? "\\u%04X" : "\\u%04x", text.ptr[i]);
        else if (e->how == JSON)
            buf_printf(out, !spared && strchr("\"\\/", c) ? "\\%c" : "%c", c);
        else
            buf_printf(out, spared ? "%c" : e->how == UPPER_HEX ? "%%%02X" : "%%%02x", text.ptr[i]);
    }
}

/* Escapes just enough of the end of `text` to make it `len` bytes long. */
static void stretch(struct slice text, size_t len, struct buf *out)
{
    size_t escaped = smaller(text.len, (len - text.len) / 2);

    for (size_t i = 0; i < text.len; i++)
        buf_printf(out, i + escaped < text.len ? "%c" : "%%%02X", text.ptr[i]);
}

static int add_escaped(struct scrubber *s, struct slice real, struct slice fake, struct error *err)
{
    for (size_t i = 0; i < COUNT(escapings); i++) {
        AUTO_BUF from = BUF_INIT(FORM_MAX);
        AUTO_BUF to = BUF_INIT(FORM_MAX);

        escape_form(real, &escapings[i], &from);
        if (buf_check(&from, err) < 0)
            return err->code;
        if (escapings[i].how == JSON)
            escape_form(fake, &escapings[i], &to);
        else
            stretch(fake, from.len, &to);
        if (buf_check(&to, err) < 0 || scrubber_add_exact(s, buf_slice(&from), buf_slice(&to), err) < 0)
            return err->code;
    }
    return 0;
}

int scrubber_add(struct scrubber *s, struct slice real, struct slice fake, struct error *err)
{
    if (real.len < SCRUB_SHORTEST)
        return 0;
    if (fake.len < real.len)
        return error_set(err, -EINVAL, "a placeholder is shorter than its secret");
    fake.len = real.len;
    if (scrubber_add_exact(s, real, fake, err) < 0 || add_base64(s, real, fake, err) < 0)
        return err->code;
    return add_escaped(s, real, fake, err);
}

/* Whether the text from `at` on agrees with the needle, as far as both go. */
static bool agrees(const struct needle *n, struct slice text, size_t at)
{
    return n->real[0] == text.ptr[at] && memcmp(n->real, text.ptr + at, smaller(n->len, text.len - at)) == 0;
}

/* The longest needle that is at `at`. Unless the text is `whole`, it may run past the end. */
static const struct needle *needle_at(const struct scrubber *s, struct slice text, size_t at, bool whole)
{
    const struct needle *best = NULL;

    for (size_t i = 0; s->starts[text.ptr[at]] && i < s->needles.len; i++) {
        const struct needle *n = &s->needles.items[i];
        if ((!best || n->len > best->len) && (!whole || n->len <= text.len - at) && agrees(n, text, at))
            best = n;
    }
    return best;
}

/* Moves *at to the next needle, or to the end. */
static const struct needle *find(const struct scrubber *s, struct slice text, size_t *at, bool whole)
{
    size_t stride = s->window - GRAM + 1, i = *at;

    while (i < text.len) {
        for (; i + s->window <= text.len; i += stride) {
            uint32_t hash = gram_hash(text.ptr + i + stride - 1);
            if (s->grams[hash / 8] & 1U << hash % 8)
                break;
        }
        for (size_t end = smaller(i + stride, text.len); i < end; i++) {
            const struct needle *n = needle_at(s, text, i, whole);
            if (n) {
                *at = i;
                return n;
            }
        }
    }
    *at = text.len;
    return NULL;
}

/* Returns where a needle that the end cuts short begins, or else `len`. */
static size_t replace(const struct scrubber *s, uint8_t *bytes, size_t len, size_t at, bool whole)
{
    const struct needle *n;

    while ((n = find(s, slice_from(bytes, len), &at, whole)) && n->len <= len - at) {
        memcpy(bytes + at, n->fake, n->len);
        at += n->len;
    }
    return at;
}

int scrub_copy(const struct scrubber *s, struct arena *a, struct slice *text, struct error *err)
{
    size_t at = 0;

    if (!find(s, *text, &at, true))
        return 0;

    uint8_t *copy = (uint8_t *)arena_copy(a, *text);
    if (!copy)
        return error_nomem(err);
    (void)replace(s, copy, text->len, at, true);
    text->ptr = copy;
    return 0;
}

void scrub_in_place(const struct scrubber *s, uint8_t *bytes, size_t len)
{
    (void)replace(s, bytes, len, 0, true);
}

/* How far the text can go out, given that a needle may begin at `open`. */
static size_t sendable(struct scrubber *s, struct slice text, size_t open)
{
    size_t end = text.len;

    if (s->wary) {
        while (end > 0 && text.len - end + 1 < s->longest && s->in_word[text.ptr[end - 1]])
            end--;
        return end;
    }
    for (size_t at = open; at < end; at++)
        for (size_t i = 0; i < s->needles.len; i++)
            if (agrees(&s->needles.items[i], text, at))
                end = smaller(end, at + s->needles.items[i].public_len);
    s->wary = text.len - end >= SCRUB_GUESSES;
    return end;
}

void scrub_stream_free(struct scrub_stream *st)
{
    buf_free(&st->carry);
    buf_free(&st->work);
}

static int copy_to_work(struct scrub_stream *st, struct slice *text, struct error *err)
{
    buf_truncate(&st->work, 0);
    buf_add(&st->work, buf_slice(&st->carry));
    buf_add(&st->work, *text);
    *text = buf_slice(&st->work);
    return buf_check(&st->work, err);
}

int scrub_next(struct scrubber *s, struct scrub_stream *st, struct slice *data, bool flush, struct error *err)
{
    struct slice text = *data;
    size_t open = 0;

    if (text.len == 0 && (!flush || st->carry.len == 0))
        return 0;
    st->carry.max = st->work.max = PIECE_MAX;

    /* Nearly every piece goes out from where it lies. */
    const struct needle *first = st->carry.len > 0 ? NULL : find(s, text, &open, flush);
    if (st->carry.len > 0 || (first && first->len <= text.len - open)) {
        if (copy_to_work(st, &text, err) < 0)
            return err->code;
        open = replace(s, st->work.data, st->work.len, open, flush);
    }

    size_t end = flush ? text.len : sendable(s, text, open);
    end = end < st->sent ? st->sent : end;
    *data = slice_from(text.ptr + st->sent, end - st->sent);

    size_t keep = smaller(open, end);
    st->sent = end - keep;
    buf_truncate(&st->carry, 0);
    buf_add(&st->carry, slice_from(text.ptr + keep, text.len - keep));
    return buf_check(&st->carry, err);
}
