/* usher_connect: tells the gateway which program is about to connect, while its call waits.
 *
 * Invariant: the call itself is left to the kernel, and its socket is not changed. The word is on its way
 *            before the connection is, so the gateway never waits for it, and the caller may be long gone. */
#pragma once

#include <linux/seccomp.h>

#include "proto/channel.h"
#include "sandbox/plan.h"

/* To the gateway; -1 if there is none. */
extern int usher_connect_line;

/* In init, before it is confined: makes the line, and hands over the gateway's sockets. */
MUST_USE int usher_connect_open(const struct channel *supervisor, struct error *err);

/* For a trapped connect(). Where it cannot find out it says nothing, and the program is unknown. */
void usher_connect_announce(const struct plan *p, const struct seccomp_notif *n);
