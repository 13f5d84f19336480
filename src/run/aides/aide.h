/* aide: a copy of the supervisor that does one slow job, so that the supervisor's loop never waits.
 *
 * An aide may read the run's setting and plan, and ask its history. Of the run's descriptors it has only the
 * history's and those that it was given. It reaches the log through the supervisor.
 *
 * Trust:     it is outside the sandbox, where no workload can signal or trace it. Its client is the workload.
 * Invariant: there are few of each kind; one that cannot be logged is killed; and none outlives the run. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "proto/channel.h"
#include "proto/decision.h"

enum aide_kind { AIDE_CHECK, AIDE_BROKER, AIDE_QUESTION, AIDE_STAMPS };

enum { AIDES_MAX = 32, AIDE_POLLS = AIDES_MAX + 1, AIDE_GIFTS = 5 };

struct aides {
    struct aide_place {
        pid_t pid; /* 0 if the place is free */
        int fd;
        enum aide_kind kind;
    } places[AIDES_MAX];
};

struct run;

struct aide {
    enum aide_kind kind;

    /* Returns the status for the client, or fails. What it adds to `words` is shown to the client. */
    int (*work)(struct aide *self, struct buf *words, struct error *err);
    const void *subject;
    int client;            /* a connection to the desk, or -1 */
    int gifts[AIDE_GIFTS]; /* other descriptors. 0 stands for none */

    /* In the aide. */
    struct run *run;
    int supervisor;
};

/* The descriptors stay the caller's. -EBUSY: there are too many of its kind. */
MUST_USE int aide_start(struct run *r, struct aide order, struct error *err);

/* Both end the aide if the supervisor is gone: what cannot be logged is not done. */
void aide_report(const struct aide *self, const struct decision *d);
void aide_note(const struct aide *self, const char *text);

/* Makes a pipe for the client's standard descriptor `number`, and returns the aide's end in *ret. */
MUST_USE int aide_open_stream(const struct aide *self, int number, int *ret, struct error *err);

/* Ends a client's request with status 125. */
void aide_refuse(int client, const struct error *why);

/* For the supervisor's loop, and for when the command has ended. */
void aides_watch(const struct run *r, struct pollfd fds[AIDE_POLLS]);
MUST_USE int aides_serve(struct run *r, const struct pollfd fds[AIDE_POLLS], struct error *err);
void aides_finish(struct run *r);

/* The jobs, a file for each. The desk refers the first three. */
void run_check(struct run *r, struct slice name, int client);
void run_mcp_for_workload(struct run *r, struct msg m, int client);
void run_slow_question(struct run *r, struct msg m, int client);
MUST_USE int run_mcp_broker_start(struct run *r, struct error *err);
MUST_USE int run_stamps_start(struct run *r, struct error *err);
