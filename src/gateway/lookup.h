/* lookup: asks the system's resolver for a name's addresses, off the event loop.
 *
 * Trust: the answer is chosen by whoever runs the name's DNS. */
#pragma once

#include <uv.h>

#include "base/addr.h"

enum { LOOKUP_ADDRESSES_MAX = 16 };

struct lookup {
    bool done;
    const char *failure;                         /* NULL, or why there is no address */
    struct addr addresses[LOOKUP_ADDRESSES_MAX]; /* the best first, the two families in turn */
    size_t count;

    /* Private. */
    uv_getaddrinfo_t request;
    void (*wake)(void *owner);
    void *owner;
};

/* Call it once, before any thread starts. */
void lookup_prepare(void);

MUST_USE int lookup_start(uv_loop_t *loop, const char *name, void (*wake)(void *), void *owner,
                          struct lookup **ret, struct error *err);

/* Done or not. No callback comes after it. Accepts NULL. */
void lookup_free(struct lookup *l);
