/* agent: the SSH agent that the workload sees. It holds no key, and passes on what ssh_decide allows.
 *
 * Each client gets a connection of its own to the user's agent, which the supervisor makes on request.
 * The user's agent so sees the session's binding too, and can enforce limits of its own.
 *
 * Trust:     every client is the workload. The user's agent is trusted, but may take minutes to answer.
 * Invariant: a request goes on only after the supervisor has been sent the decision; nothing here waits. */
#pragma once

#include "gateway/gateway.h"

/* Takes the channel on which the supervisor has sent the policy, and will send connections. */
MUST_USE int agent_open(struct gateway *g, int line, struct error *err);

/* Takes `fd`. */
void agent_add_client(struct gateway *g, int fd);
