/* foreground: what a process outside does so that, to the user's shell, it is the command inside.
 *
 * The supervisor does it for the run's command, and `paddock exec` for a further one. */
#pragma once

#include <signal.h>

#include "base/arena.h"
#include "proto/channel.h"
#include "run/console/terminal.h"

/* The shell's <(...) arrives as /dev/fd/N. Any other inherited descriptor is a leak, and stays outside. */
MUST_USE int foreground_pass_descriptors(const struct channel *init, const struct strings *argv,
                                         struct error *err);

/* Whoever is at the other end of a pipe must see the command close it. */
void foreground_let_go_of_pipes(void);

/* Blocks the signals that are the command's. *ret is a signalfd for them. */
MUST_USE int foreground_catch_signals(int *ret, struct error *err);

/* Reads one. True if *ret is a message that passes it on. */
bool foreground_take_signal(int signals, const struct terminal *t, struct msg *ret);

/* Hands the terminal back and stops, until we are continued. `asked`: it began with a SIGTSTP to us. */
void foreground_suspend(struct terminal *t, bool asked);

/* Says why `program` did not start, and returns the wait status for that. */
int foreground_exec_failed(const char *program, int exec_errno);

/* Dies by the signal in a wait status, or returns its exit status. */
int foreground_end_as(int status);
