/* refusal: ends a connection in the words of the client's own protocol, as far as that can be told.
 *
 *     plain HTTP    a response that explains
 *     TLS           the alert access_denied, if the connection was denied
 *     the rest      a reset; after a moment, if the client waits for the server to speak first
 *
 * Trust: the client's bytes are looked at only to choose among these. */
#pragma once

#include "base/buf.h"
#include "gateway/watch.h"

enum refusal_cause { REFUSAL_DENIED, REFUSAL_UNREACHABLE };

struct refusal {
    struct watch *client; /* both borrowed */
    struct timer *timer;
    enum refusal_cause cause;
    struct buf text, heard;
    bool answered;
};

/* `heard` is what has been read from the client already. */
void refusal_start(struct refusal *r, struct watch *client, struct timer *timer, enum refusal_cause cause,
                   struct slice text, struct slice heard);

/* Call it after that, and on every wake. False once the connection can be closed. */
MUST_USE bool refusal_step(struct refusal *r);

/* Accepts a zeroed refusal. */
void refusal_stop(struct refusal *r);
