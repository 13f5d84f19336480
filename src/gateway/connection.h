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
 *            only if its TLS handshake is then denied, or it is cut. */
#pragma once

#include "gateway/gateway.h"

enum { CONNECTIONS_MAX = 8192 };

/* Both take an accepted socket: from the workload, and from the host for a published port. */
void connection_add_outbound(struct gateway *g, int fd);
void connection_add_inbound(struct gateway *g, int fd);

/* For an outbound one that has waited for an answer. `denial` is NULL unless that was a no. */
void connection_resume(struct gateway *g, int fd, const struct net_target *target,
                       const struct decision *denial);

/* Resets the outbound ones that the policy, which has changed, would not relay; or a published port's. */
void connections_review(struct gateway *g);
void connections_cut_inbound(struct gateway *g, uint16_t port);

/* Once the workload has ended: whether a verdict, or something that it sent, is still on its way. */
bool connections_owe(const struct gateway *g);

/* Reports those that have not been, and closes all. */
void connections_abandon(struct gateway *g);
