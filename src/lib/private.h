/* libpaddock: include/paddock.h is the contract, and proto/owner.h the conversation with the supervisor.
 *
 * Trust:     it runs in somebody else's process, so it needs only the C library, and leaves that process as
 * it found it. It judges nothing: every policy is loaded, and every decision made, by the supervisor.
 * Threads:   a request is one packet, and brings its own socket for the answer. Only a vigil has a lock. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "paddock.h"
#include "proto/channel.h"
#include "proto/owner.h"

/* For an answer that is due at once. The workload can stop a keeper, and must not hang its owner that way. */
enum { PATIENCE_MS = 30000 };

/* report.c: the way out of a public function. Returns `result`, and if that is a failure, fills `out`. */
int report(int result, const struct error *err, struct paddock_error *out);
MUST_USE int report_ended(struct error *err);

/* vigil.c: waiting. A deadline is by clock_ms, or -1 for none. */
int64_t deadline_after(int timeout);
MUST_USE int await_readable(int fd, int64_t deadline, struct error *err);

/* The line on which something will say how it ended. Any number of threads may wait for that. */
struct vigil {
    struct channel line;
    pthread_mutex_t lock; /* for reading the line, and for the rest */
    bool is_over;
    int status;
    struct error failure; /* -EPIPE: it went without a word */
};

void vigil_init(struct vigil *v, enum party peer);
MUST_USE int vigil_wait(struct vigil *v, int64_t deadline, int *ret_status, struct error *err);
void vigil_close(struct vigil *v);

/* policy.c */
struct paddock_policy {
    struct arena *arena;
    struct error failure; /* the first, if its code is set */
    const char *directory, *supervisor;
    char **environment;
    bool asks;
    struct buf order;
};

/* launch.c: the supervisor's process. */
struct paddock_sandbox {
    struct vigil vigil;
    int events;
    int said;       /* the supervisor's standard error */
    int supervisor; /* a pidfd */
    char id[32];
};

DEFINE_AUTO(paddock_sandbox, paddock_close)

MUST_USE int launch(const struct paddock_policy *p, uint32_t purpose, struct paddock_sandbox **ret,
                    struct error *err);

/* A caller that has closed its standard output may yet print to it. Takes `fd`, and returns it under a number
 * above 2, or -1. */
int keep_off_streams(int fd);

/* For a supervisor that has gone without a word on the line. */
MUST_USE int launch_blame(const struct paddock_sandbox *s, struct error *err);

/* sandbox.c: -ESRCH if the supervisor has gone. */
MUST_USE int sandbox_send(const struct paddock_sandbox *s, struct msg m, struct error *err);

/* event.c */
MUST_USE int event_new(const struct msg *m, struct paddock_event **ret, struct error *err);

/* command.c */
enum { STREAMS = 3 };

struct paddock_command {
    struct arena *arena;
    struct error failure;
    struct strings argv, variables;
    const char *directory;
    int sources[STREAMS];
    uint16_t rows, columns;
};

/* report.c, for the setters: keeps the first failure. Returns a copy of `text`, or NULL after a failure. */
PRINTF(3, 4) void stick(struct error *failure, int code, const char *fmt, ...);
char *keep_text(struct arena *a, struct error *failure, const char *what, const char *text);
