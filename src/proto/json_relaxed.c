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
