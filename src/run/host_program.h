/* host_program: runs a program outside the sandbox, for what it prints.
 *
 * Trust:     the workspace is hostile, and so is any directory that a workload can or could write.
 * Invariant: the program is not found through such a directory and does not start in one, and none is named
 *            in its arguments or its environment. What it says on standard error is never shown. */
#pragma once

#include "base/path.h"
#include "run/progress.h"
#include "run/setting.h"

enum { HOST_PROGRAM_SECONDS = 30 };

struct host {
    const struct setting *setting;
    const struct plan *plan; /* of the run that is starting, or NULL */
};

/* Resolves `path`. -EPERM if a link on the way is one that a workload could have made. */
MUST_USE int host_resolve(const struct host *h, const char *path, struct resolved *ret, struct error *err);

/* The same, and also -EPERM if a workload could have written what it leads to. */
MUST_USE int host_resolve_trusted(const struct host *h, const char *path, struct resolved *ret,
                                  struct error *err);

struct host_call {
    struct strings argv;
    struct slice input;
    struct buf *output;
    bool bare_environment; /* only what it takes to find a toolchain */

    /* For a program that is set up by paddock alone. All are optional. */
    const struct strings *environment; /* in place of the user's, and taken as it is */
    const char *directory;             /* where it starts */
    struct buf *complaints;            /* receives standard error, as far as it fits */
    struct progress *progress;         /* counts the seconds, of which there is then no limit */

    /* Results. */
    int status;      /* as a shell gives it */
    bool complained; /* it wrote to standard error */
};

/* A status other than 0 is no failure. -ENOENT: there is no such program. */
MUST_USE int host_program_run(const struct host *h, struct host_call *call, struct error *err);

/* Starts one with `streams` as its standard descriptors, and leaves it to the caller to wait. */
MUST_USE int host_program_start(const struct host *h, const struct strings *argv, const int streams[3],
                                pid_t *ret, struct error *err);

/* Starts a program that may stay, such as a browser, on our own standard descriptors. It waits a moment, to
 * report one that fails at once, and leaves any other unreaped: it is for an errand. */
MUST_USE int host_program_launch(const struct host *h, const struct strings *argv, struct error *err);

/* Only judges the command, as the others do first. *ret_env, ended by NULL, is what it would be given. */
MUST_USE int host_program_vet(const struct host *h, const struct strings *argv, struct strings *ret_env,
                              struct error *err);
