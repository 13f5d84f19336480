/* slice: borrowed bytes. Untrusted input travels this way.
 *
 * Invariant: a function that returns false has changed nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* Not NUL-terminated; may contain NUL. */
struct slice {
    const uint8_t *ptr;
    size_t len;
};

#define SLICE_INIT(lit)                                                                                      \
    {                                                                                                        \
        (const uint8_t *)"" lit, sizeof(lit) - 1                                                             \
    }

/* The arguments for "%.*s". */
#define SLICE_ARGS(s) (int)(s).len, (const char *)(s).ptr

static inline struct slice slice_from(const void *ptr, size_t len)
{
    return (struct slice){ ptr, len };
}

static inline struct slice slice_of(const char *text)
{
    return slice_from(text, strlen(text));
}

/* Moves the first n bytes of *s to *ret. */
MUST_USE bool slice_take(struct slice *s, size_t n, struct slice *ret);

/* Takes a big-endian number of `width` bytes, at most 4. */
MUST_USE bool slice_take_uint(struct slice *s, size_t width, uint32_t *ret);

/* Takes a big-endian length of `width` bytes, and then that many bytes. */
MUST_USE bool slice_take_counted(struct slice *s, size_t width, struct slice *ret);

/* Moves what precedes the first `separator` to *ret, and drops the separator. */
MUST_USE bool slice_cut(struct slice *s, uint8_t separator, struct slice *ret);

/* Like slice_cut, but the last field needs no separator. False once *s is empty. */
MUST_USE bool slice_next_field(struct slice *s, uint8_t separator, struct slice *ret);

/* Drops `prefix` from the front of *s, if it is there. */
bool slice_skip(struct slice *s, const char *prefix);

/* Without spaces, tabs and line ends on either side. */
struct slice slice_trim(struct slice s);

bool slice_has(struct slice s, uint8_t byte);
bool slice_contains(struct slice s, struct slice part);

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

/* Inline, so that a literal's length is known: every header meets many of these. */
static inline bool slice_is(struct slice s, const char *text)
{
    return s.len == strlen(text) && (s.len == 0 || memcmp(s.ptr, text, s.len) == 0);
}

static inline bool slice_is_nocase(struct slice s, const char *text)
{
    if (s.len != strlen(text))
        return false;
    for (size_t i = 0; i < s.len; i++)
        if (ascii_lower((char)s.ptr[i]) != ascii_lower(text[i]))
            return false;
    return true;
}

static inline bool slice_starts_nocase(struct slice s, const char *start)
{
    return s.len >= strlen(start) && slice_is_nocase(slice_from(s.ptr, strlen(start)), start);
}

static inline bool slice_ends_nocase(struct slice s, const char *end)
{
    return s.len >= strlen(end) && slice_is_nocase(slice_from(s.ptr + s.len - strlen(end), strlen(end)), end);
}

/* Digits only. strtoull would also accept a sign and leading space. */
MUST_USE bool slice_to_u64(struct slice s, uint64_t *ret);

/* Copies as a C string. False if it does not fit, or holds a NUL. */
MUST_USE bool slice_to_text(struct slice s, char *out, size_t size);
