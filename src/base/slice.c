#include "base/slice.h"

static struct slice drop(struct slice s, size_t n)
{
    /* An empty slice may hold NULL, and NULL + 0 is undefined. */
    return n > 0 ? slice_from(s.ptr + n, s.len - n) : s;
}

bool slice_take(struct slice *s, size_t n, struct slice *ret)
{
    if (n > s->len)
        return false;
    *ret = slice_from(s->ptr, n);
    *s = drop(*s, n);
    return true;
}

bool slice_take_uint(struct slice *s, size_t width, uint32_t *ret)
{
    struct slice bytes;

    if (width > sizeof *ret || !slice_take(s, width, &bytes))
        return false;
    *ret = 0;
    for (size_t i = 0; i < width; i++)
        *ret = *ret << 8 | bytes.ptr[i];
    return true;
}

bool slice_take_counted(struct slice *s, size_t width, struct slice *ret)
{
    struct slice rest = *s;
    uint32_t len;

    if (!slice_take_uint(&rest, width, &len) || !slice_take(&rest, len, ret))
        return false;
    *s = rest;
    return true;
}

bool slice_cut(struct slice *s, uint8_t separator, struct slice *ret)
{
    const uint8_t *found = s->len > 0 ? memchr(s->ptr, separator, s->len) : NULL;

    if (!found)
        return false;
    *ret = slice_from(s->ptr, (size_t)(found - s->ptr));
    *s = drop(*s, ret->len + 1);
    return true;
}

bool slice_next_field(struct slice *s, uint8_t separator, struct slice *ret)
{
    return s->len > 0 && (slice_cut(s, separator, ret) || slice_take(s, s->len, ret));
}

bool slice_skip(struct slice *s, const char *prefix)
{
    size_t n = strlen(prefix);

    if (n > s->len || !slice_is(slice_from(s->ptr, n), prefix))
        return false;
    *s = drop(*s, n);
    return true;
}

static bool is_blank(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct slice slice_trim(struct slice s)
{
    while (s.len > 0 && is_blank(s.ptr[0]))
        s = drop(s, 1);
    while (s.len > 0 && is_blank(s.ptr[s.len - 1]))
        s.len--;
    return s;
}

bool slice_has(struct slice s, uint8_t byte)
{
    return s.len > 0 && memchr(s.ptr, byte, s.len) != NULL;
}

bool slice_contains(struct slice s, struct slice part)
{
    return part.len == 0 || (s.len > 0 && memmem(s.ptr, s.len, part.ptr, part.len));
}

bool slice_to_u64(struct slice s, uint64_t *ret)
{
    uint64_t n = 0;

    if (s.len == 0)
        return false;
    for (size_t i = 0; i < s.len; i++) {
        unsigned digit = s.ptr[i] - (unsigned)'0';
        if (digit > 9 || n > (UINT64_MAX - digit) / 10)
            return false;
        n = n * 10 + digit;
    }
    *ret = n;
    return true;
}

bool slice_to_text(struct slice s, char *out, size_t size)
{
    if (s.len >= size || slice_has(s, 0))
        return false;
    if (s.len > 0)
        memcpy(out, s.ptr, s.len);
    out[s.len] = '\0';
    return true;
}
