/* usage: reads a command's usage line, so that completion needs no table of its own. No I/O.
 *
 * Capitals stand for a value, and any other word for itself. A bare " | " separates the command's forms,
 * which share the bracketed terms at the start of the line. */
#pragma once

#include "base/arena.h"

struct term {
    const char *word;  /* less its brackets */
    const char *value; /* what follows an option, or NULL */
    unsigned form;     /* from 1; 0 if all share it */
    bool opens;        /* it is the first of its form */
};

struct terms {
    struct term *items;
    size_t len;
};

MUST_USE int usage_read(struct arena *a, const char *line, struct terms *ret, struct error *err);

static inline bool usage_is_option(const char *word)
{
    return word[0] == '-' && word[1] && !text_is(word, "--");
}

static inline bool usage_is_value(const char *word)
{
    return word[0] >= 'A' && word[0] <= 'Z';
}
