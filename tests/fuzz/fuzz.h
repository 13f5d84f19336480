/* fuzz: what the targets share. See docs/fuzzing.md.
 *
 * A target opens no socket, runs no command, and touches no file outside fuzz_directory(). */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* An input's first byte is the key of a part, which checks the rest. */
struct part {
    char key;
    void (*check)(struct arena *a, struct slice in);
};

struct target {
    const char *name;
    const struct part *parts; /* ends in a zeroed one */
};

#define TARGET(name, ...)                                                                                    \
    const struct target target_##name = { #name, (const struct part[]){ __VA_ARGS__, { 0 } } }

/* False if no part has that key. */
bool target_run(const struct target *t, struct slice input);

/* The driver's: libfuzzer.c or replay.c. */
_Noreturn void fuzz_fail(const char *file, int line, const char *property);

#define HOLDS(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

/* For a call that may refuse its input, but must then say why. */
bool accepted(int status, const struct error *err);

bool same(struct slice x, struct slice y);

/* Whether `part` is empty, or is borrowed from `whole`. */
bool within(struct slice part, struct slice whole);

/* Whether it could go to a terminal as it is: no control character, other than those in `spared`. */
bool is_inert(struct slice text, const char *spared);

/* A copy with nothing behind it, not even a NUL, so that reading on is an overrun. */
struct slice exactly(struct arena *a, struct slice bytes);

/* These take from the front of the input, and never fail: at its end they give 0, or nothing. */
uint8_t take_byte(struct slice *in);
struct slice take_until(struct arena *a, struct slice *in, uint8_t separator);
const char *take_line(struct arena *a, struct slice *in);

/* Cuts a text into pieces, in a way that one byte chooses: 0 leaves it whole, and '1' gives single bytes. */
struct cutter {
    struct slice rest;
    uint32_t state, longest;
};

struct cutter cutter_of(struct slice text, uint8_t how);
MUST_USE bool cutter_next(struct arena *a, struct cutter *c, struct slice *ret);

/* `good` with the changes that `edits` spells in threes: a place of two bytes, whose top bits say whether to
 * replace, insert, delete or cut off; and a byte. For formats whose samples a real encoder must write. */
struct slice damaged(struct arena *a, struct slice good, struct slice edits);

/* Made on first use under $TMPDIR, and removed at exit. */
const char *fuzz_directory(void);

/* Writes `name` in that directory, and returns its path. */
const char *fuzz_file(struct arena *a, const char *name, struct slice bytes);
