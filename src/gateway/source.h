/* source: the sockets that the supervisor handed over, and where what arrives on each must go. */
#pragma once

#include "gateway/gateway.h"

/* Takes `fd`, even on failure. */
MUST_USE int source_add(struct gateway *g, enum socket_role role, int fd, struct error *err);

/* Closes the listeners of a published port. Its connections go on. */
void sources_unpublish(struct gateway *g, uint16_t port);

/* Handles all that the workload left queued. False if a lack of descriptors has put some off. */
bool sources_drain(struct gateway *g);
