/* job: a further command for a sandbox that is running, as `paddock exec` describes it. No I/O.
 *
 * Trust: it comes from a client that the supervisor has admitted, which is the user. */
#pragma once

#include <signal.h>

#include "base/arena.h"
#include "base/buf.h"

struct job {
    struct strings argv; /* empty: the sandbox's shell */
    struct strings env;  /* NAME=VALUE, on top of the run's */
    const char *cwd;     /* relative to the run's, which is "" */
    uint32_t terminals;  /* bit n: standard descriptor n is to be the job's pty */
    uint32_t ignored;    /* bit n: signal n is to be ignored, as under nohup */
};

enum { JOB_BYTES_MAX = 16 * 1024 * 1024 };

void job_encode(const struct job *j, struct buf *out);
MUST_USE int job_decode(struct arena *a, struct slice bytes, struct job *ret, struct error *err);

/* paddock-vm passes this on to its command as SIGKILL, which it could not catch. */
enum { SIGNAL_KILL_IN_GUEST = SIGPWR };
