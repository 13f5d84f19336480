/* nameserver: answers the workload's DNS, by UDP and by TCP.
 *
 * Every valid name gets an address, allowed or not. The verdict comes with the connection, which has
 * a port to judge and can carry an explanation.
 *
 * Invariant: no answer depends on the outside, so DNS carries nothing out or in. */
#pragma once

#include "gateway/gateway.h"

/* Answers one query that waits on `fd`, or returns the negative errno of trying to read one. */
MUST_USE int nameserver_answer_datagram(struct gateway *g, int fd);

/* Takes an accepted TCP connection. */
void nameserver_add_stream(struct gateway *g, int fd);
