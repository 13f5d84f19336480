/* chain: links each line of a log to all the lines before it. No I/O.
 *
 * A line is a JSON object whose last member is "chain": the first 128 bits of the SHA-256 of the link before
 * it, in hex, and of the line up to that member's comma. The first line follows the run's id. */
#pragma once

#include "base/buf.h"

enum { CHAIN_LINK_CHARS = 32 };

struct chain {
    uint64_t lines;
    char link[CHAIN_LINK_CHARS + 1];
};

struct chain chain_begin(const char *run_id);

/* `open` is an object without its closing brace. Appends the whole line. */
void chain_add(struct chain *c, struct slice open, struct buf *out);

/* Whether `line`, without its newline, is the one that follows. If so, *c moves on. */
MUST_USE bool chain_follow(struct chain *c, struct slice line);

/* The stored form of where a chain has got to. It is of fixed width, so it can be written over itself. */
void chain_encode(const struct chain *c, struct buf *out);
MUST_USE bool chain_decode(struct slice text, struct chain *ret);
