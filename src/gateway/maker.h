/* maker: new sockets in the sandbox's network, which only paddock-init can make. */
#pragma once

#include "gateway/gateway.h"

/* An unconnected TCP socket. Waits for init, which answers at once. */
MUST_USE int maker_socket(struct gateway *g, sa_family_t family, int *ret, struct error *err);
