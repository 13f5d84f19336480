/* registries: adds the network preset, and the package registries of the user's own configuration.
 *
 * Trust:     the workspace is never consulted, nor any file that a workload can or could write.
 * Invariant: a token is bound only to the host for which the user's own configuration keeps it. */
#pragma once

#include "run/setting.h"

/* Adds to s->policy, s->bindings, s->pointers and s->notes. */
MUST_USE int registries_add(struct setting *s, struct error *err);
