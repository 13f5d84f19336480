/* wire: one TCP connection, with or without TLS, as a queue of bytes each way. Nothing here waits.
 *
 * OpenSSL never sees the socket. So one system call moves many records, and a write always succeeds.
 *
 * Invariant: under TLS, nothing that was written leaves before the handshake has succeeded. */
#pragma once

#include <openssl/types.h>

#include "base/fifo.h"
#include "gateway/watch.h"
#include "proto/traffic.h"

struct wire {
    struct watch *watch;
    SSL *tls;
    struct fifo in;          /* what has come, in the clear. The owner takes from it */
    bool spoke;              /* something has been added to it */
    bool ended;              /* nothing more will be added to it */
    bool cut;                /* and the cause was not an orderly close */
    bool broken;             /* nothing more can be sent */
    uint64_t written;        /* bytes, ever */
    unsigned long tls_error; /* OpenSSL's code, if that was the cause */
    struct traffic *traffic; /* if it is set, the bytes are counted there */

    /* Private. */
    struct fifo clear, out;
    struct slice unread; /* by OpenSSL, while it is being called */
    bool blocked;        /* the kernel has taken all that it will */
    bool is_careful;
    enum { WIRE_OPEN, WIRE_CLOSING, WIRE_CLOSED } sending;
};

/* Takes `watch`. */
void wire_start(struct wire *w, struct watch *watch);

/* Takes `tls`, even on failure. What is in w->in is the start of the handshake. */
MUST_USE int wire_start_tls(struct wire *w, SSL *tls, struct error *err);

/* Reads once, if the socket is ready and w->in is not full. */
void wire_receive(struct wire *w);

/* Queues the bytes. For back-pressure, stop while there is no room. */
void wire_write(struct wire *w, struct slice bytes);
bool wire_has_room(const struct wire *w);
bool wire_is_flushed(const struct wire *w);

/* For a message that ends with the connection: any end but wire_close is a reset, even our being killed. */
void wire_end_carefully(struct wire *w);

/* Ends what is sent in an orderly way, after all that is queued. */
void wire_close(struct wire *w);

/* Sends what the kernel will take, and asks to be woken for whatever can go on. Call it last in a turn. */
void wire_flush(struct wire *w);

/* Accepts a zeroed wire. */
void wire_stop(struct wire *w);
