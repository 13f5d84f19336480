/* command: the last steps between paddock-init and the workload's first instruction.
 *
 * Invariant: the command has the standard descriptors, those that were passed by number, and no other. */
#pragma once

#include <signal.h>

#include "base/confine.h"
#include "proto/channel.h"
#include "sandbox/plan.h"

struct passed_fd {
    int fd, number;
};

struct command {
    const struct plan *plan;
    struct landlock rules;
    LIST(struct passed_fd) passed;
    sigset_t signal_mask; /* as paddock found it */
    int terminal;         /* the pty's slave, or -1 */
    int cgroup;           /* the cgroup.procs of the workload's limits, or -1 */
    int usher;            /* see usher_trap */
    bool is_none;         /* the run has no command of its own */
};

/* Opens the run's pty as this session's terminal, in place of the user's. */
MUST_USE int command_open_terminal(struct command *c, int *ret_master, struct error *err);

/* Takes the descriptors that `from` passes, until it says to start. */
MUST_USE int command_await_start(struct command *c, struct arena *a, struct channel *from, struct error *err);

/* Forks. The child reports its own failures to the supervisor. With no command, *ret is 0. */
MUST_USE int command_start(struct command *c, const struct channel *supervisor, pid_t *ret,
                           struct error *err);

/* Signals the foreground job of the command's terminal, or else the group that `pid` leads. */
void command_signal_foreground(const struct command *c, pid_t pid, int signal);
