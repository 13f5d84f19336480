/* callers: which program made a connection.
 *
 * paddock-init announces each socket by its cookie before it connects. The kernel's table of the sandbox's
 * sockets gives the cookie for the two ends of an accepted connection, even after the client has closed it.
 *
 * Trust:     the names are the workload's.
 * Invariant: where two programs could be meant, the answer is that it is not known. */
#pragma once

#include "gateway/gateway.h"
#include "proto/caller.h"

/* Takes `fd`, which is a SOCKET_CALLERS or a SOCKET_TABLE. */
MUST_USE int callers_take(struct gateway *g, enum socket_role role, int fd, struct error *err);

/* For an accepted socket, whose client dialled `address` and `port`. Ask once. */
void callers_find(struct gateway *g, int fd, const struct addr *address, uint16_t port, struct program *ret);
