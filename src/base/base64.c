#include "base/base64.h"

static const char standard[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static const char url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

void base64_encode(struct buf *out, struct slice bytes, unsigned flags)
{
    const char *alphabet = flags & BASE64_URL ? url : standard;

    while (bytes.len > 0) {
        size_t n = bytes.len < 3 ? bytes.len : 3;
        char group[] = "====";
        uint32_t bits;

        if (!slice_take_uint(&bytes, n, &bits))
            return;
        bits <<= 8 * (3 - n);
        for (size_t i = 0; i <= n; i++)
            group[i] = alphabet[bits >> (18 - 6 * i) & 63];
        buf_add(out, slice_from(group, flags & BASE64_UNPADDED ? n + 1 : 4));
    }
}

static int value_of(uint8_t c)
{
    const char *at = c ? strchr(standard, c) : NULL;

    if (at)
        return (int)(at - standard);
    return c == '-' ? 62 : c == '_' ? 63 : -1;
}

bool base64_decode(struct buf *out, struct slice text)
{
    size_t start = out->len, i = 0;
    uint32_t bits = 0, count = 0;

    if (text.len > 0 && text.len % 4 == 0 && text.ptr[text.len - 1] == '=')
        text.len -= text.ptr[text.len - 2] == '=' ? 2 : 1;
    for (int value; i < text.len && (value = value_of(text.ptr[i])) >= 0; i++) {
        bits = (bits << 6 | (uint32_t)value) & 0xffff;
        count += 6;
        if (count >= 8) {
            count -= 8;
            buf_add_uint(out, 1, bits >> count & 0xff);
        }
    }
    if (i == text.len && text.len % 4 != 1 && !out->failure)
        return true;
    buf_truncate(out, start);
    return false;
}
