/* jail: the gateway gives up all that it does not need, before it reads anything from anyone.
 *
 * It keeps the host's network, and what getaddrinfo needs. It cannot write a file, run a program, signal
 * or trace a process, or be traced by one. The system calls are in tools/seccomp/gateway.c.
 *
 * Before LANDLOCK_ABI_SOCKETS, nothing keeps it from connecting to the user's other Unix sockets. */
#pragma once

#include "base/error.h"

/* Call it while there is only one thread. */
MUST_USE int jail_enter(struct error *err);
