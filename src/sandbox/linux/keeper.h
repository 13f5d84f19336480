/* keeper: a child of paddock-init that is to one further command what init is to the first.
 *
 * It leads the command's session, passes signals on, and reports how it stopped or ended, all on a line of
 * its own to the client. So init never waits for a client.
 *
 * Trust:     it takes orders from that client alone. Like init it is undumpable, and outside the Landlock
 *            rules for files, so the workload cannot look into it.
 * Invariant: the command starts through command_start, with every layer that the first one got. If the client
 *            goes first, the command and all that it started are killed. */
#pragma once

#include "sandbox/linux/command.h"

/* Takes `line`. `first` is the run's own command. A failure is reported on the line. */
void keeper_start(const struct command *first, int line);
