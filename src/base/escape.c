#include "base/escape.h"

#include "base/text.h"

/* Returns the length of the well-formed UTF-8 character at the front of `s`, or 0. */
static size_t decode(struct slice s, uint32_t *ret)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    uint32_t c = s.ptr[0];
    size_t n = c < 0x80 ? 1 : c < 0xc0 ? 0 : c < 0xe0 ? 2 : c < 0xf0 ? 3 : c < 0xf8 ? 4 : 0;

    if (n == 0 || n > s.len)
        return 0;
    if (n > 1)
        c &= 0xffU >> (n + 1);
    for (size_t i = 1; i < n; i++) {
        if ((s.ptr[i] & 0xc0) != 0x80)
            return 0;
        c = c << 6 | (s.ptr[i] & 0x3fU);
    }
    if (c < smallest[n] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
        return 0;
    *ret = c;
    return n;
}

static bool misleads(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || (c >= 0x200b && c <= 0x200f) ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x2069) || c == 0xfeff;
}

/* Those of `specials` get a backslash. */
static void escape(struct buf *out, struct slice text, const char *specials)
{
    while (text.len > 0) {
        uint32_t c = text.ptr[0];
        size_t n = decode(text, &c);
        struct slice bytes;

        if (!slice_take(&text, n > 0 ? n : 1, &bytes))
            return;
        if (n == 0 || misleads(c))
            buf_printf(out, n <= 1 ? "\\x%02x" : "\\u%04x", c);
        else if (n == 1 && strchr(specials, (int)c))
            buf_printf(out, "\\%c", (int)c);
        else
            buf_add(out, bytes);
    }
}

void escape_display(struct buf *out, struct slice text)
{
    escape(out, text, "");
}

static bool is_plain(const char *text, const char *punctuation)
{
    for (const char *p = text; *p; p++)
        if (!ascii_is_alnum(*p) && !strchr(punctuation, *p))
            return false;
    return *text != '\0';
}

void escape_yaml(struct buf *out, const char *text)
{
    if (is_plain(text, "_./~:-") && !strchr(":-", text[0]) && !text_ends(text, ":") &&
        !text_among(text, "~ null Null NULL"))
        buf_add_text(out, text);
    else
        escape_yaml_quoted(out, text);
}

void escape_yaml_quoted(struct buf *out, const char *text)
{
    buf_add_text(out, "\"");
    escape(out, slice_of(text), "\"\\");
    buf_add_text(out, "\"");
}

void escape_shell(struct buf *out, const char *text)
{
    struct slice rest = slice_of(text), part;

    if (is_plain(text, "_./:=,+@%-")) {
        buf_add_text(out, text);
        return;
    }
    buf_add_text(out, "'");
    while (slice_cut(&rest, '\'', &part)) {
        buf_add(out, part);
        buf_add_text(out, "'\\''");
    }
    buf_add(out, rest);
    buf_add_text(out, "'");
}
