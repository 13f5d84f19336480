/* peer: one HTTP connection. A front faces the workload, and a back faces a server.
 *
 * A protocol turns the wire's bytes into transits and back, so any front works with any back. */
#pragma once

#include "gateway/http/transit.h"
#include "gateway/http/wire.h"

struct peer {
    struct gateway *g;
    struct task task;
    struct wire wire;
    const struct protocol *protocol;
    void *state;               /* the protocol's, zeroed at first */
    const struct route *route; /* fronts */
    const struct proxy *proxy; /* backs: what the wire leads to, if not the server */
    size_t active;             /* transits that it has now */
    uint64_t served;           /* and that it has ever had */
    unsigned first_status;     /* backs: of the first response */
    bool must_reset;           /* a close would pass a message that was cut short for a whole one */
};

struct protocol {
    size_t state_size;
    int (*start)(struct peer *p, struct error *err); /* may be NULL */

    /* Does all that can be done. Fails once the connection is of no more use, with the cause. */
    int (*step)(struct peer *p, struct error *err);

    /* Leaves the transits. A back ends those that it cannot have tried again with `denial`, if that is not
     * NULL, or else as failed for `cause`. */
    void (*stop)(struct peer *p, const char *cause, const struct decision *denial);

    /* Backs only. */
    bool (*has_room)(const struct peer *p);
    int (*carry)(struct peer *p, struct transit *t, struct error *err);
};

extern const struct protocol http1_front, http1_back, http2_front, http2_back;

MUST_USE int peer_speak(struct peer *p, const struct protocol *protocol, struct error *err);

/* Stops the protocol, if one was started, and closes the wire in an orderly way. */
void peer_hang_up(struct peer *p, const char *cause, const struct decision *denial);

/* Once it has hung up. Accepts one that was never connected. */
void peer_stop(struct peer *p);

/* Ends a turn: sends, and comes back at once if that has changed anything. */
void peer_flush(struct peer *p);

/* For a back's `stop`, and for a stream that is lost. `harmless`: the server cannot have acted on it, or
 * may as well do so twice. */
void peer_lose(struct transit *t, bool harmless, const char *cause, const struct decision *denial);
