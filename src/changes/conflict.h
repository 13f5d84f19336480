/* conflict: decides what becomes of a change to something that the host has changed too.
 *
 * The base is what the held change or the clone kept, or for a review, which keeps none, the file in the
 * commit that was checked out.
 *
 * Trust:     all three sides may be a workload's.
 * Invariant: the host's version is given up only for a clean merge, or if it is the base. */
#pragma once

#include "changes/selection.h"
#include "run/reviews/host_git.h"

struct verdict {
    enum {
        VERDICT_TAKE,     /* the host gets `result` */
        VERDICT_MERGE,    /* the same, and it has the changes of both */
        VERDICT_KEEP,     /* the run has not really changed this, so the host's stays */
        VERDICT_CONFLICT, /* for `reason` */
    } kind;
    struct version result;
    const char *reason;
};

/* Set the first two fields. git is run only when it is needed. */
struct arbiter {
    const struct selection *selection;
    const char *scratch; /* merged files are written here */

    struct host_git git;
    bool listed;
    LIST(struct committed) commit;
    unsigned merges;
};

#define AUTO_ARBITER __attribute__((cleanup(arbiter_close))) struct arbiter
void arbiter_close(struct arbiter *a);

MUST_USE int arbiter_judge(struct arbiter *a, const struct change *c, struct verdict *ret, struct error *err);
