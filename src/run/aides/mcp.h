/* mcp: runs a local MCP server in a sandbox of its own, with a broker between it and its client.
 *
 *     paddock mcp, outside:   client - broker - server    the broker is an aide of the server's run
 *     paddock mcp, inside:    agent - broker - server     it is an aide of the agent's, and starts the other
 *
 * Trust:     the client and the server may both be hostile.
 * Invariant: of a server that the policy names, only the policy chooses the command, the environment and the
 *            grants. It is not found through a path that a workload can write, unless its entry says so. */
#pragma once

#include "policy/mcp/server.h"
#include "run/setting.h"

struct aide;

/* The broker's descriptors, in the order of an aide's gifts. */
enum { FROM_CLIENT, TO_CLIENT, FROM_SERVER, TO_SERVER, LIFELINE, BROKER_FDS };

/* Marks a run as a server's. */
struct served {
    const struct mcp_server *server;
    int lifeline;       /* when the broker hangs up, the run is stopped */
    int *broker_fds;    /* if the broker is to be an aide of this run */
    const char *parent; /* otherwise, the id of the run that it is an aide of */
};

/* For the client on our standard descriptors. `name` is NULL if o->argv is the server's command.
 * *ret is a wait status. */
MUST_USE int mcp_serve_outside(struct setting *s, const struct options *o, const char *name, int *ret,
                               struct error *err);

/* mcp_relay.c: the broker's loop, until either side has ended. It takes the descriptors. */
MUST_USE int mcp_relay(struct aide *self, const struct mcp_server *server, int fds[BROKER_FDS],
                       struct error *err);
