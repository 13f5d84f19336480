/* sieve: tells, mostly by its first byte, whether a name could be of interest to a search. No I/O. */
#pragma once

#include "base/arena.h"

/* A zeroed one passes nothing. */
struct sieve {
    struct strings globs;
    LIST(struct mesh) meshes;
    uint32_t first[256], anywhere; /* chains of meshes, by index + 1: for each first byte, and for any */
};

/* `glob` is for one component, and is not copied. It also passes its own spelling. */
MUST_USE int sieve_add(struct arena *a, struct sieve *s, const char *glob, struct error *err);

/* Several, separated by spaces. */
MUST_USE int sieve_add_each(struct arena *a, struct sieve *s, const char *globs, struct error *err);

bool sieve_passes(const struct sieve *s, const char *name);
