/* text: small string helpers that ignore the locale. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/error.h"

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_alpha(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool ascii_is_alnum(char c)
{
    return ascii_is_alpha(c) || ascii_is_digit(c);
}

static inline bool text_is(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix);

/* Whether `text` is one of the space-separated `words`. */
bool text_among(const char *text, const char *words);

/* snprintf that returns whether it all fitted. The result is always terminated. */
PRINTF(3, 4) bool text_format(char *out, size_t size, const char *fmt, ...);

/* The same for a list of strings, and several times as fast: for what is written for every request. */
#define TEXT_JOIN(out, size, ...) text_join(out, size, (const char *const[]){ __VA_ARGS__, NULL })
bool text_join(char *out, size_t size, const char *const *parts);

/* Finds the likeliest spelling: offer every candidate, then read `best`. */
struct nearest {
    const char *word;
    const char *best; /* NULL until the first offer */
    size_t distance;
};

void nearest_offer(struct nearest *n, const char *candidate);
