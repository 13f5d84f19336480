/* proxied: the stage for plain HTTP that goes through the user's proxy.
 *
 * Most proxies refuse CONNECT to port 80, and want each request by itself, with the password in it. So such
 * connections are inspected, and the back writes the requests in that form. This stage guards the password.
 *
 * Invariant: it is last, and so the first to see what the proxy answers. */
#pragma once

#include "gateway/stage.h"

extern const struct stage stage_proxied;
