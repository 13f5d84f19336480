/* caller: what paddock-init tells the gateway of a connection that is about to be made. No I/O.
 *
 * Trust: the names are the workload's text. */
#pragma once

#include "base/addr.h"
#include "base/buf.h"

enum { PROGRAM_NAME_MAX = 256 };

/* All that a process answers to: names and full paths, each ended by a newline. The first is the one to show.
 * Empty if the process is not known. */
struct program {
    char names[3 * PROGRAM_NAME_MAX];
};

struct caller {
    uint64_t cookie; /* the kernel's name for the socket, which is never given to another */
    struct addr address;
    uint16_t port;
    struct program program;
};

/* Leaves out one that is empty, there already, too long, or of more than one line. */
void program_add_name(struct program *p, const char *name);

void caller_encode(const struct caller *c, struct buf *out);
MUST_USE bool caller_decode(struct slice bytes, struct caller *ret);
