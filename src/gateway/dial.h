/* dial: connects to the first of several addresses that answers.
 *
 * The next address is tried as soon as one fails, or after a quarter of a second beside it (RFC 8305).
 *
 * Invariant: it dials the addresses that it was given and no others, so what was judged is what is dialled.
 */
#pragma once

#include "gateway/gateway.h"
#include "gateway/lookup.h"

/* The owner fills in the first group, and zeroes the rest. */
struct dial {
    struct gateway *g;
    bool inside; /* in the sandbox's network, not the host's */
    uint16_t port;
    struct addr addresses[LOOKUP_ADDRESSES_MAX];
    size_t count;
    struct timer *timer; /* borrowed */
    void (*wake)(void *owner);
    void *owner;

    struct watch *attempts[LOOKUP_ADDRESSES_MAX];
    size_t started;
    int failure; /* the most telling errno so far */
};

/* Call it to start, and then on every wake. Returns 0 with the connection, which wakes the same owner,
 * and the index of its address. -EINPROGRESS: not yet. */
MUST_USE int dial_step(struct dial *d, struct watch **ret, size_t *ret_index, struct error *err);

/* Drops the attempts that are under way. */
void dial_stop(struct dial *d);
