/* transaction: takes a journal through its phases, and finishes one that was interrupted.
 *
 * Invariant: one process at a time does this for a workspace, and it begins by finishing or rolling back
 *            what any run there has left unfinished. Until everything has been copied to a bench and is on
 *            the disk, the host's files are as they were. */
#pragma once

#include "changes/journal.h"
#include "changes/selection.h"

struct transaction {
    const struct setting *setting;
    struct run_info run;
    int lock, run_lock;  /* on the workspace; on the run's directory, so that it is not resumed meanwhile */
    const char *scratch; /* a directory to make, for what is written while planning; it goes at the close */

    bool finished[2]; /* by journal_kind: an interrupted one of this very run has just been finished */
    bool incomplete;  /* something that was to be done has been left out, and the user has been told */
};

#define AUTO_TRANSACTION __attribute__((cleanup(transaction_close))) struct transaction
#define TRANSACTION_INIT                                                                                     \
    {                                                                                                        \
        .lock = -1, .run_lock = -1                                                                           \
    }

/* Picks the run, fixes it in *w, and waits for its workspace's turn. Call it before selection_load. */
MUST_USE int transaction_open(const struct setting *s, struct wanted *w, struct transaction *ret,
                              struct error *err);
void transaction_close(struct transaction *t);

/* Copies all that the journal needs. `commits` may be NULL. After a failure there is no trace of it. */
struct commits;
MUST_USE int transaction_stage(struct transaction *t, struct journal *j, struct commits *commits,
                               struct error *err);

/* Does the rest, and says which steps had to be left out. */
MUST_USE int transaction_commit(struct transaction *t, struct journal *j, struct error *err);

/* `path` as the user would name it in the run's workspace. */
const char *transaction_name(const struct transaction *t, const char *path);
