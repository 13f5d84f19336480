#include "proto/json_relaxed.h"

/* Whether the text begins with \uD and then one of `digits`. */
static bool is_surrogate(struct slice s, const char *digits)
{
    return s.len >= 6 && slice_skip(&s, "\\u") && ascii_lower((char)s.ptr[0]) == 'd' && s.ptr[1] &&
           strchr(digits, ascii_lower((char)s.ptr[1]));
}

static void move(struct slice *s, size_t n, struct buf *out)
{
    struct slice taken;

    if (slice_take(s, n < s->len ? n : s->len, &taken) && out)
        buf_add(out, taken);
}

static void copy_escape(struct slice *s, struct buf *out)
{
    if (is_surrogate(*s, "89ab") && is_surrogate(slice_from(s->ptr + 6, s->len - 6), "cdef")) {
        move(s, 12, out);
    } else if (is_surrogate(*s, "89abcdef") || (s->len >= 6 && memcmp(s->ptr, "\\u0000", 6) == 0)) {
        move(s, 6, NULL);
        buf_add_text(out, "\\ufffd");
    } else {
        move(s, 2, out);
    }
}

static size_t span_until(struct slice s, uint8_t a, uint8_t b)
{
    size_t n = 0;

    while (n < s.len && s.ptr[n] != a && s.ptr[n] != b)
        n++;
    return n;
}

static void copy_string(struct slice *s, struct buf *out)
{
    move(s, 1, out);
    for (;;) {
        move(s, span_until(*s, '"', '\\'), out);
        if (s->len == 0 || s->ptr[0] == '"')
            break;
        copy_escape(s, out);
    }
    move(s, 1, out);
}

void json_relax(struct slice text, struct buf *out)
{
    size_t comma = SIZE_MAX; /* where in `out` the last token is, if it is one */

    slice_skip(&text, "\xef\xbb\xbf");
    while (text.len > 0 && !out->failure) {
        uint8_t c = text.ptr[0];

        if (slice_skip(&text, "//")) {
            move(&text, span_until(text, '\n', '\n'), NULL);
        } else if (slice_skip(&text, "/*")) {
            while (text.len > 0 && !slice_skip(&text, "*/"))
                move(&text, 1, text.ptr[0] == '\n' ? out : NULL);
        } else if (c == '"') {
            comma = SIZE_MAX;
            copy_string(&text, out);
        } else {
            if ((c == '}' || c == ']') && comma != SIZE_MAX)
                out->data[comma] = ' ';
            if (c > ' ')
                comma = c == ',' ? out->len : SIZE_MAX;
            move(&text, 1, out);
        }
    }
}

/* `at` is just past an opening quote. Returns the closing one, or NULL. */
static const uint8_t *end_of_string(const uint8_t *at, const uint8_t *end)
{
    for (const uint8_t *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 1) {
        const uint8_t *escapes = quote;
        while (escapes > at && escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0)
            return quote;
    }
    return NULL;
}

void json_thin(struct slice text, const char *key, bool (*keep)(const void *context, struct slice name),
               const void *context, struct buf *out)
{
    const uint8_t *done = text.ptr, *end = text.len > 0 ? text.ptr + text.len : text.ptr, *opened = NULL;
    struct slice name = slice_of(""); /* the latest string: before a brace, the key */
    bool under_key = false;
    size_t depth = 0;

    for (const uint8_t *at = done; at != end && *at != '/'; at++) {
        if (*at == '"') {
            const uint8_t *start = at + 1;
            if (!(at = end_of_string(start, end)))
                break;
            name = slice_from(start, (size_t)(at - start));
        } else if (*at == '{' || *at == '[') {
            if (++depth == 2)
                under_key = *at == '{' && slice_is(name, key);
            if (depth == 3 && under_key && *at == '{' && !slice_has(name, '\\') && !keep(context, name))
                opened = at + 1;
        } else if ((*at == '}' || *at == ']') && depth > 0 && --depth == 2 && opened) {
            buf_add(out, slice_from(done, (size_t)(opened - done)));
            done = at;
            opened = NULL;
        }
    }
    buf_add(out, slice_from(done, (size_t)(end - done)));
}
