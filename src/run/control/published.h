/* published: ports that are put on the host's loopback, or taken off it, while the run goes on.
 *
 * Invariant: a port is published on both 127.0.0.1 and ::1 or on neither, so that "localhost" cannot lead a
 *            browser to another program. */
#pragma once

#include <sys/types.h>

#include "policy/net.h"
#include "proto/channel.h"

enum { PUBLISHED_MAX = 32 };

/* Set the first three, and zero the rest. */
struct published {
    const struct channel *gateway;
    struct net_policy *net; /* its `publish` is from the start of the run, and loses what is dropped */
    pid_t machine;          /* paddock-init, if its sandbox holds a virtual machine; else 0 */

    struct {
        uint16_t port;
        int64_t until; /* by clock_ms */
    } added[PUBLISHED_MAX];
    size_t n_added;

    uint8_t doors[(UINT16_MAX + 1) / 8]; /* a bit for each port that is or was led into the machine */
};

/* For `seconds`, or with 0 for the rest of the run. A port that is published already only stays longer.
 * -EADDRINUSE: something on the host has it. -ENETDOWN: the run has no gateway. */
MUST_USE int published_add(struct published *p, uint16_t port, unsigned seconds, struct error *err);

/* Closes its listeners, whenever it was published. Connections that are open go on. */
void published_drop(struct published *p, uint16_t port);

bool published_has(const struct published *p, uint16_t port);

/* Whether the port leads into a virtual machine. It then does until the run ends, published or not. */
bool published_has_door(const struct published *p, uint16_t port);

/* Drops what is overdue. Returns the milliseconds until the next is, or -1. */
int published_expire(struct published *p);
