/* scout: lists a large tree from its far end, so that a walk from the near end finds half of it done.
 *
 * Invariant: it only fills a cache. The walk still checks each directory's stamp, and misses nothing without
 * it. Threads:   one, which shares nothing but listings of its own, under their lock. */
#pragma once

#include "workspace/search/listings.h"

struct scout;

/* NULL if there can be none. The arguments must outlive it. */
struct scout *scout_start(const char *root, const struct sieve *sieve, struct listings *for_whom);

/* Accepts NULL. */
void scout_stop(struct scout *s);
