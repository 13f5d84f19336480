/* relay: moves bytes between two TCP connections, so that each end sees what it would have seen directly.
 *
 * It peeks at what has come, sends what the other side will take, and only then removes that much. So
 * the kernel's buffers are the only ones, and a slow reader slows the writer with no further effort.
 *
 * The end of a stream, whether a close or a reset, is passed on only after the bytes before it. */
#pragma once

#include "base/buf.h"
#include "gateway/watch.h"

/* One connection, and the flow of bytes that comes from it. */
struct relay_end {
    struct watch *watch; /* borrowed */
    enum { FLOW_HELD, FLOW_OPEN, FLOW_ENDING, FLOW_DONE } flow;
    bool blocked;    /* the flow waits for the other end to take more */
    bool broken;     /* this end takes nothing more */
    bool aborted;    /* and it did not close its own stream first */
    struct buf held; /* read, and not sent yet */
    bool held_all;   /* nothing follows those bytes */
    uint64_t *meter; /* if it is set, what is passed on is added to it */
};

struct relay {
    struct relay_end client, server;

    /* If it is set, it is asked before any bytes are passed on, and told how many of them are the client's
     * and new to it. False resets both connections. */
    bool (*lets_pass)(void *owner, size_t from_client);
    void *owner;
    size_t cleared; /* what it has let pass, and the server has not yet taken */
};

/* If `hold` is not 0, up to that many of the client's first bytes gather in client.held, and none
 * is sent until relay_release. */
void relay_start(struct relay *r, struct watch *client, struct watch *server, size_t hold);
void relay_release(struct relay *r);

/* Call it after each of those, and on every wake. False once it is over and both can be closed. */
MUST_USE bool relay_step(struct relay *r);

/* Accepts a zeroed relay. */
void relay_stop(struct relay *r);

/* Makes closing the connection reset it; takes that back. */
void relay_abort(int fd);
void relay_spare(int fd);
