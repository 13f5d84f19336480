/* exec: stands in for a further command in a live run, as the supervisor does for the first. */
#pragma once

#include "run/control/client.h"

/* Gives the job this process's descriptors, terminal and signals, and waits. *ret is a wait status. */
MUST_USE int exec_command(struct client *c, struct job job, int *ret, struct error *err);
