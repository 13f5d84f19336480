/* miss: one access to a file that the policy may have stopped, on its way from the usher to the supervisor.
 *
 * Trust: the path and the program's name are the workload's. No I/O. */
#pragma once

#include <limits.h>

#include "base/buf.h"

enum access { ACCESS_STAT, ACCESS_READ, ACCESS_WRITE, ACCESS_MAKE, ACCESS_SOCKET, ACCESSES };

struct miss {
    enum access access; /* ACCESS_MAKE would have created the last component, and failed if it was there */
    uint32_t lost;      /* how many before it could not be sent */
    char program[64];
    char path[PATH_MAX]; /* absolute; the links that exist inside have been followed */
};

void miss_encode(const struct miss *m, struct buf *out);
MUST_USE int miss_decode(struct slice bytes, struct miss *ret, struct error *err);
