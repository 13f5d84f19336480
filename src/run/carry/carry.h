/* carry: brings the user's own set-up of an agent into a run.
 *
 *     read        the settings and instructions, less what belongs to other projects
 *     endpoints   the base URLs and MCP servers that they and the environment name
 *     optional    which secrets the user has, and so which hosts they open
 *     mask        placeholders for the credentials in the settings
 *     write       copies in the private home, merged with what the agent changed there
 *
 * Trust:     the user's files and variables are trusted, unless a workload could have written them: then they
 *            name no host. The copies are the workload's.
 * Invariant: nothing is written outside the private home and paddock's state. What cannot be masked is not
 *            carried. */
#pragma once

#include "run/host_program.h"

/* Once the layers are loaded. Adds to s->policy, s->bindings, s->carried and s->notes. Changes no file. */
MUST_USE int carry_prepare(struct setting *s, struct error *err);

/* Once the run's secrets are bound. */
MUST_USE int carry_write(const struct host *h, struct error *err);
