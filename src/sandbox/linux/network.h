/* network: the inside of the sandbox's network namespace.
 *
 * Trust:     runs in paddock-init, in the new namespace, before it drops its capabilities.
 * Invariant: the namespace has only `lo`. Whatever happens here, the only way out is
 *            a socket that the gateway holds. */
#pragma once

#include "base/error.h"
#include "proto/channel.h"

/* The sandbox's /etc/resolv.conf. With ndots:0, a name is asked for as it was written, and never with a
 * domain added. */
#define NETWORK_RESOLV_CONF "nameserver 127.0.0.1\noptions ndots:0\n"

/* Brings `lo` up. All that a run without a gateway needs. */
MUST_USE int network_loopback(struct error *err);

/* Then turns DNS and every outbound TCP connection towards sockets that it makes, and makes other
 * traffic fail at once. Each socket goes to the supervisor as MSG_SOCKET.
 * Where the kernel has no nftables, only the `named` ports and a few common ones are captured. */
MUST_USE int network_capture(const struct channel *supervisor, const uint16_t *named, size_t n_named,
                             struct error *err);

/* After that, listens on `port` of the sandbox's loopback, and hands that over likewise. */
MUST_USE int network_host_port(const struct channel *supervisor, uint16_t port, struct error *err);

/* For a run that goes on, from a process that has joined its network. The sockets go to `gateway`.
 * The first does nothing where every port is captured already. The second fails if the port is taken. */
MUST_USE int network_capture_later(const struct channel *gateway, uint16_t port, struct error *err);
MUST_USE int network_host_port_later(const struct channel *gateway, uint16_t port, struct error *err);

/* Answers one MSG_NEED_SOCKET. Needs no capability. -EPIPE: the gateway is gone. */
MUST_USE int network_serve_socket(struct channel *gateway, struct error *err);
