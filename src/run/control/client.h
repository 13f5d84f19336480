/* client: the user's end of a run's control socket. It may stay connected for any number of requests.
 *
 * Invariant: nothing is sent before the other end is known to be this user's. Once a run has died, anyone
 *            could take its socket's name. */
#pragma once

#include "proto/channel.h"
#include "proto/job.h"
#include "run/control/steering.h"
#include "run/runs.h"

struct client {
    pid_t supervisor;
    struct channel channel; /* the caller closes its descriptor */
};

/* Does not wait for the supervisor, whose refusal would come as the next message. -ESRCH: it has ended. */
MUST_USE int client_connect(const struct run_info *run, struct client *ret, struct error *err);

/* If the supervisor has hung up, the error is its reason, or -ESRCH. */
MUST_USE int client_send(struct client *c, struct msg m, struct error *err);

/* Asks for a further command. The conversation goes on over *ret_line, which the caller closes:
 *
 *     we send:  MSG_PASS_FD for each descriptor that is not the pty; MSG_START; then any signals
 *     we hear:  MSG_TERMINAL, if the job has one; MSG_EXEC_FAILED; MSG_STARTED; MSG_STOPPED; last, MSG_EXITED
 *
 * None of it waits for an answer. Closing the line early kills the command. */
MUST_USE int client_exec(struct client *c, const struct job *job, struct channel *ret_line,
                         struct error *err);

/* Has the run's network changed, and waits until that is in force. `remark` may be given a phrase. */
MUST_USE int client_steer(const struct run_info *run, enum steer what, const char *subject,
                          struct buf *remark, struct error *err);

/* After a line has broken: the supervisor's reason for refusing, or -ESRCH. */
MUST_USE int client_explain(struct client *c, struct error *err);
