#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

bool text_ends(const char *text, const char *suffix)
{
    size_t len = strlen(text), n = strlen(suffix);

    return n <= len && text_is(text + len - n, suffix);
}

bool text_among(const char *text, const char *words)
{
    size_t n = strlen(text);

    if (n == 0 || strchr(text, ' '))
        return false;
    for (const char *at = words; (at = strstr(at, text)); at++)
        if ((at == words || at[-1] == ' ') && (at[n] == ' ' || at[n] == '\0'))
            return true;
    return false;
}

bool text_format(char *out, size_t size, const char *fmt, ...)
{
    va_list ap;

    va_start(ap, fmt);
    int n = vsnprintf(out, size, fmt, ap);
    va_end(ap);
    return n >= 0 && (size_t)n < size;
}

bool text_join(char *out, size_t size, const char *const *parts)
{
    for (*out = '\0'; *parts; parts++) {
        size_t n = strnlen(*parts, size - 1);

        out = mempcpy(out, *parts, n);
        *out = '\0';
        size -= n;
        if ((*parts)[n])
            return false;
    }
    return true;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's, over the first bytes alone: no word of ours is longer. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[33];
    size_t a_len = strnlen(a, COUNT(row) - 1), b_len = strnlen(b, COUNT(row) - 1);

    for (size_t j = 0; j < COUNT(row); j++)
        row[j] = j;
    for (size_t i = 0; i < a_len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_len; j++) {
            size_t replace = diagonal + (ascii_lower(a[i]) != ascii_lower(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = least(replace, least(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_len];
}

void nearest_offer(struct nearest *n, const char *candidate)
{
    size_t distance = edit_distance(n->word, candidate);

    if (!n->best || distance < n->distance) {
        n->best = candidate;
        n->distance = distance;
    }
}
