/* run: the supervisor. It takes one command from the policy to its exit status.
 *
 * Trust:     it runs as the user, outside. It parses nothing of the workload's but the desk's questions.
 * Invariant: the command starts only once both helpers have said that they are ready. */
#pragma once

#include "run/setting.h"

enum { EXIT_TIME_UP = 124 }; /* as with timeout(1) */
enum { STOP_GRACE_S = 5 };   /* between TERM and KILL, unless the user says otherwise */

/* *ret is a wait status. A failure means that the command did not start, or has been killed. */
MUST_USE int run_command(struct setting *s, const struct options *o, int *ret, struct error *err);
