/* bell: how the supervisor asks paddock-vm for a door to a port that is added during the run.
 *
 * It is a datagram socket with an abstract name in the sandbox's network, so no guest can ring it. A door
 * allows nothing by itself: it only lengthens a way that the gateway keeps.
 *
 * Trust: paddock-vm is not trusted. The supervisor takes one number from it, and does not wait long for that.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct channel;

/* With it comes a descriptor: for a port to publish, its listener. For a host port, a socket for the answer,
 * which is an int: errno, or 0. */
struct ring {
    uint16_t port;
    uint16_t is_host_port;
};

/* paddock-vm's end. -1 with errno. */
int bell_listen(void);

/* For spawn_listen. */
MUST_USE int bell_publish(const struct channel *unused, uint16_t port, struct error *err);
MUST_USE int bell_host_port(const struct channel *unused, uint16_t port, struct error *err);
