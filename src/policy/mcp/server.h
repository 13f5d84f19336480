/* mcp/server: an entry of the policy's `mcp`: a local server, its sandbox, and what may be asked of it.
 * No I/O.
 *
 * Invariant: a server's sandbox gets no grant and no secret from the policy that names it. */
#pragma once

#include "policy/policy.h"
#include "policy/request/protocol.h"

/* What a server can ask of its client: the names of the client's capabilities. */
#define MCP_FAVOURS "sampling roots elicitation"

struct mcp_server {
    const char *name;
    struct strings command;
    const struct clause *allow, *deny; /* NULL: everything; nothing */
    struct strings may_ask;            /* some of MCP_FAVOURS */
    bool trusts_workspace;
    struct policy own;
    struct origin origin; /* its file is NULL for a server that only the command line names */
};

/* The check of KEY_MCP. It leaves the server in e->detail. */
MUST_USE int mcp_server_check(struct arena *a, struct entry *e, struct error *err);

/* The word of its command, with ~/ expanded. NULL without memory. */
const char *mcp_server_word(struct arena *a, const struct mcp_server *s, size_t n, const char *home);

/* The server that has exactly this command, or NULL. */
const struct mcp_server *mcp_server_running(const struct policy *p, const struct strings *command,
                                            const char *home);

/* -ENOENT lists the names that there are. */
MUST_USE int mcp_server_named(const struct policy *p, struct slice name, const struct mcp_server **ret,
                              struct error *err);

/* For its sandbox: its own sections, and all that `around` takes away. */
MUST_USE int mcp_server_policy(const struct mcp_server *s, const struct policy *around, struct policy *ret,
                               struct error *err);
