/* connection: one TCP connection, from accept to close.
 *
 *     accept -> REACHING -> RELAYING
 *                  |           | judge the TLS name
 *                  `-----------+--> REFUSING
 *
 * One to a host that is inspected becomes a front (front.h) instead.
 *
 * It dials without waiting for the client's first bytes, since in some protocols the server speaks first.
 * Those bytes are then held until it is clear that they are not a TLS handshake for another host.
 *
 * Invariant: each outbound connection is reported once, before any byte is relayed, and a second time
 *            only if its TLS handshake is then denied. */
#pragma once

#include "gateway/gateway.h"

enum { CONNECTIONS_MAX = 4096 };

/* Both take an accepted socket: from the workload, and from the host for a published port. */
void connection_add_outbound(struct gateway *g, int fd);
void connection_add_inbound(struct gateway *g, int fd);

/* Once the workload has ended: whether a verdict, or something that it sent, is still on its way. */
bool connections_owe(const struct gateway *g);

/* Reports those that have not been, and closes all. */
void connections_abandon(struct gateway *g);
