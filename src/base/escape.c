#include "base/escape.h"

#include "base/text.h"
#include "base/utf8.h"

static bool misleads(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || (c >= 0x200b && c <= 0x200f) ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x2069) || c == 0xfeff || c == 0xfffe ||
           c == 0xffff; /* YAML refuses the last two */
}

/* Those of `specials` get a backslash. */
static void escape(struct buf *out, struct slice text, const char *specials)
{
    while (text.len > 0) {
        uint32_t c = text.ptr[0];
        size_t n = utf8_decode(text, &c);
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
