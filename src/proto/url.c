#include "proto/url.h"

#include "base/text.h"

void url_split(struct slice target, struct slice *ret_path, struct slice *ret_query)
{
    *ret_query = target;
    if (!slice_cut(ret_query, '?', ret_path)) {
        *ret_path = target;
        *ret_query = slice_of("");
    }
}

static int hex_value(uint8_t digit)
{
    char c = ascii_lower((char)digit);

    return ascii_is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Decodes the byte at *at, and moves past it. False for a % without its digits. */
static bool next_byte(struct slice text, size_t *at, uint8_t *ret)
{
    *ret = text.ptr[(*at)++];
    if (*ret != '%')
        return true;

    int high = text.len - *at >= 2 ? hex_value(text.ptr[*at]) : -1;
    int low = high >= 0 ? hex_value(text.ptr[*at + 1]) : -1;
    if (low < 0)
        return false;
    *ret = (uint8_t)(high << 4 | low);
    *at += 2;
    return true;
}

bool url_decode(struct slice text, enum url_decoding how, struct buf *out)
{
    bool ok = true;
    uint8_t byte;

    for (size_t at = 0; at < text.len;) {
        bool space = how == URL_FORM && text.ptr[at] == '+';
        ok &= next_byte(text, &at, &byte);
        buf_add_uint(out, 1, space ? ' ' : byte);
    }
    return ok;
}

void url_encode(struct slice text, const char *spared, struct buf *out)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.ptr[i];
        if (ascii_is_alnum((char)c) || slice_has(slice_of("-._~"), c) || slice_has(slice_of(spared), c))
            buf_add_uint(out, 1, c);
        else
            buf_printf(out, "%%%02X", c);
    }
}

bool url_next_parameter(struct slice *query, struct slice *ret_name, struct slice *ret_value)
{
    do {
        if (!slice_next_field(query, '&', ret_value))
            return false;
    } while (ret_value->len == 0);
    return slice_next_field(ret_value, '=', ret_name);
}

/* What is known of the segment that is being read. %2F ends one too. */
struct segment {
    size_t len, dots, blanks;
};

/* Windows drops the dots and spaces that end a name, so ".. " and "..." are as bad as "..". */
static const char *segment_ambiguity(struct segment s, bool last)
{
    if (s.len == 0)
        return last ? NULL : "an empty segment";
    return s.dots + s.blanks == s.len ? "a dot segment" : NULL;
}

/* `rest` is what follows the byte, still encoded. */
static const char *byte_ambiguity(uint8_t byte, struct slice rest)
{
    uint8_t high, low;
    size_t at = 0;

    if (byte < ' ' || byte == 0x7f)
        return "a control character";
    if (byte == '\\')
        return "a backslash";
    if (byte == ';')
        return "a semicolon";
    if (byte == 0xc0 || byte == 0xc1) /* they begin only overlong spellings, such as those of . and / */
        return "bytes that are not UTF-8";
    if (byte == '%' && at < rest.len && next_byte(rest, &at, &high) && at < rest.len &&
        next_byte(rest, &at, &low) && hex_value(high) >= 0 && hex_value(low) >= 0)
        return "a character that is encoded twice";
    return NULL;
}

const char *url_path_ambiguity(struct slice path)
{
    struct segment s = { 0 };
    const char *fault = NULL;
    uint8_t byte;

    if (!slice_skip(&path, "/"))
        return "no leading slash";
    if (slice_has(path, '#'))
        return "a fragment";
    for (size_t at = 0; !fault && at < path.len;) {
        if (!next_byte(path, &at, &byte))
            return "a % without two hexadecimal digits";
        if (byte == '/') {
            fault = segment_ambiguity(s, false);
            s = (struct segment){ 0 };
        } else {
            fault = byte_ambiguity(byte, slice_from(path.ptr + at, path.len - at));
            s = (struct segment){ s.len + 1, s.dots + (byte == '.'), s.blanks + (byte == ' ') };
        }
    }
    return fault ? fault : segment_ambiguity(s, true);
}
