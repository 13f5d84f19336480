#include "base/utf8.h"

size_t utf8_decode(struct slice s, uint32_t *ret)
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

bool utf8_is_valid(struct slice s)
{
    struct slice character;
    uint32_t code;

    while (s.len > 0) {
        size_t n = utf8_decode(s, &code);
        if (n == 0 || !slice_take(&s, n, &character))
            return false;
    }
    return true;
}

void utf8_add(struct buf *out, uint32_t code)
{
    static const uint32_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

    buf_add_uint(out, 1, leads[more] | code >> (6 * more));
    while (more-- > 0)
        buf_add_uint(out, 1, 0x80 | (code >> (6 * more) & 0x3f));
}
