/* apply: turns a selection of a run's changes into the steps of a journal.
 *
 * Trust:     a live run's workload may still be writing its held files.
 * Invariant: what is applied is what was shown. A held file is copied before it is shown, and the selection's
 *            items are rewritten to say what would happen to the host, merges included. Nothing guarded, and
 *            nothing in a guarded directory, is taken unless the caller marks it. */
#pragma once

#include "changes/conflict.h"
#include "changes/transaction.h"

/* One for each of the selection's items. */
struct choice {
    const struct change *change; /* the run's own; the item's is the effect */
    struct verdict verdict;
    unsigned earlier; /* a held file: how many versions came before this one, if any of them differs */
    bool taken;       /* for the caller to set */
};

struct application {
    struct selection *selection;
    struct transaction *transaction;
    struct choice *choices;
    size_t conflicts; /* they have been taken out of the selection, and the user has been told */
    bool names_git;   /* the paths that were asked for take in the repository's own files */
};

/* Set the first two fields. `earlier` picks that version of each held file; 0, the last. */
MUST_USE int application_plan(struct application *a, bool by_path, unsigned earlier, struct error *err);

/* Where a held file's earlier version lies. NULL without memory. */
const char *application_earlier(const struct application *a, const struct choice *c, unsigned number);

/* Makes steps of what is taken. It unmarks what cannot be done without something else that is not. */
MUST_USE int application_steps(struct application *a, struct journal *ret, struct error *err);
