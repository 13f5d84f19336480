/* surroundings: stands in for all that is around the gateway's inspection: the kernel's sockets, dialling,
 * TLS (which is taken to succeed, and encrypts nothing), and the supervisor. */
#pragma once

#include "base/fifo.h"
#include "fuzz.h"
#include "gateway/gateway.h"

enum { ENDS_MAX = 8 };

/* The far end of a connection: the first is the client, and the others are the servers that were dialled. */
struct end {
    struct watch *watch; /* NULL once the gateway has closed it */
    struct fifo unread;  /* by the gateway */
    struct buf heard;    /* from it */
    bool http2, closed, reset, stalled;
};

struct surroundings {
    struct gateway *g;
    struct end ends[ENDS_MAX];
    size_t n_ends;
    bool client_offers_http2, server_offers_http2, unreachable;
    size_t read_max; /* for one recv */

    /* What the supervisor has been told. */
    struct buf decisions;
    unsigned locks_asked, locks_held;
};

extern struct surroundings surroundings;

/* A descriptor for the next end. It is nothing to the kernel. */
int surroundings_add_end(void);

/* Runs the gateway until it has nothing to do. */
void surroundings_settle(void);
