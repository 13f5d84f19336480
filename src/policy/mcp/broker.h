/* mcp/broker: stands between an MCP client and a local server, which speak JSON-RPC a line at a time. No I/O.
 *
 * Trust:     both sides may be hostile.
 * Invariant: what is sent on is written anew from what was parsed and judged; a call is reported before it
 *            is sent; each side is answered only what it has asked; and no report holds an argument. */
#pragma once

#include "base/fifo.h"
#include "policy/history/history.h"
#include "policy/mcp/server.h"

enum {
    BROKER_CLIENT_BYTES_MAX = 4 * 1024 * 1024, /* of one line */
    BROKER_SERVER_BYTES_MAX = 16 * 1024 * 1024,
    BROKER_AWAITED_MAX = 1024,
};

struct broker_side {
    struct fifo out; /* for the owner to send to this side */
    struct buf line; /* what it has said since its last line's end */
    json_t *awaits;  /* the ids of its requests that have no answer yet */
};

struct broker {
    const struct mcp_server *rules;
    struct history *history; /* NULL if there are no such rules */
    void (*report)(void *owner, const struct decision *d);
    void *owner;

    struct broker_side client, server;
};

/* Set the first four fields. */
MUST_USE int broker_open(struct broker *b, struct error *err);
void broker_close(struct broker *b);

/* Takes what that side has said, however it is cut. Running out of memory shows as a failed fifo. */
void broker_hear(struct broker *b, struct broker_side *from, struct slice bytes);

/* Fails every request that the client still waits for. */
void broker_give_up(struct broker *b, const char *why);
