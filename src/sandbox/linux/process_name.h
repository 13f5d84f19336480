/* process_name: what a process is called, from /proc. docs/network.md has the rules.
 *
 * Trust:     the process can rewrite its arguments, and run any file under any name.
 * Invariant: of its arguments, only a module's name, or that of a file that exists, is ever given out. */
#pragma once

#include <sys/types.h>

#include "proto/caller.h"

/* Leaves *ret empty if the process cannot be looked into. */
void process_name(pid_t pid, struct program *ret);

/* The number after `label`, such as "\nPPid:", near the top of its status; or 0. */
pid_t process_relative(pid_t pid, const char *label);
