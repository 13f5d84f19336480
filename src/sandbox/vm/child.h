/* child: starts the programs that serve a guest, which are QEMU and virtiofsd.
 *
 * Invariant: each has no environment, cannot read /proc, and dies with the thread that started it. */
#pragma once

#include "base/arena.h"

struct child {
    struct strings argv;
    LIST(int) kept; /* descriptors that it inherits, under their own numbers */
    int output;     /* its standard output and error */
};

/* These append to its arguments: words that are separated by spaces; an option and its value. */
MUST_USE int child_words(struct arena *a, struct child *c, const char *words, struct error *err);
MUST_USE int child_option(struct arena *a, struct child *c, const char *name, const char *value,
                          struct error *err);

/* Takes `fd`, which may be a failed call's -1. */
MUST_USE int child_keep(struct arena *a, struct child *c, int fd, struct error *err);

/* Closes what it kept. A program that cannot be run says so on `output`. *ret is a pidfd. */
MUST_USE int child_start(struct arena *a, struct child *c, int *ret, struct error *err);
