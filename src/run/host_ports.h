/* host_ports: the host's side of loopback. */
#pragma once

#include "policy/net.h"
#include "proto/channel.h"

/* Listens on the host's loopback, and on nothing else, for each port; and gives the gateway the sockets. */
MUST_USE int host_ports_publish(const struct net_ports *ports, const struct channel *gateway,
                                struct error *err);
MUST_USE int host_port_publish(uint16_t port, const struct channel *gateway, struct error *err);

/* Whether a service could be reached there. It asks the kernel's table, and connects to nothing. */
bool host_port_is_served(uint16_t port);
