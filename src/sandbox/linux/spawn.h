/* spawn: how the supervisor starts its two helpers, and reaches back into a sandbox.
 *
 * Invariant: a helper gets the standard descriptors and its channel and no other, and dies with its parent.
 */
#pragma once

#include <signal.h>

#include "proto/channel.h"
#include "sandbox/plan.h"

struct helper {
    pid_t pid;
    struct channel channel;
};

/* In new user and PID namespaces, as the same user, with no environment. `mask` is for the workload. */
MUST_USE int spawn_init(const char *program, const sigset_t *mask, struct helper *ret, struct error *err);

/* In the host's namespaces, with what the resolver needs of the environment. */
MUST_USE int spawn_gateway(const char *program, struct helper *ret, struct error *err);

/* Adds the likely cause and its cure to a failure to set a sandbox up, if the machine is to blame. */
MUST_USE int spawn_diagnose(struct error *err);

/* Enters the sandbox's mounts in a short-lived child, and puts back the covers that are missing.
 * With `only_look`, says instead whether any is: -EAGAIN if so. */
MUST_USE int spawn_recover(pid_t init, const struct plan *p, int storeroom, bool only_look,
                           struct error *err);

/* Likewise enters the sandbox's network, and there calls one of network.h's functions for a later port. */
MUST_USE int spawn_listen(pid_t init, int (*listen_on)(const struct channel *, uint16_t, struct error *),
                          const struct channel *gateway, uint16_t port, struct error *err);
