/* undo: plans the journal that takes back an apply, a snapshotted live run, or an undo.
 *
 * Invariant: whatever it replaces is kept in that journal, so it can be taken back in turn. */
#pragma once

#include "changes/selection.h"
#include "changes/transaction.h"

/* The run that `paddock undo` means in `cwd` when none is named: of the innermost workspace that holds it,
 * the one with the latest journal or snapshot. It looks at no file of the workspace, which may be gone.
 * *ret_later is the id of the latest run if that is another, and else NULL. */
MUST_USE int undo_find_run(const struct setting *s, const char *cwd, struct run_info *ret,
                           const char **ret_later, struct error *err);

/* Reverses what is still in effect, at and beneath `paths` if there are any, of the latest journal of `kind`
 * that has such a thing. With none, *ret has neither steps nor commits. */
MUST_USE int undo_plan_journal(const struct transaction *t, enum journal_kind kind,
                               const struct strings *paths, struct journal *ret, struct error *err);

/* Restores the snapshot's side of the selected changes. */
MUST_USE int undo_plan_snapshot(const struct selection *s, struct journal *ret, struct error *err);

/* An escaped line for each step, or for a whole directory that comes or goes, or is git's. */
void undo_describe(const struct transaction *t, const struct journal *j, struct buf *out);

/* Whether the run's journals hold something that exists nowhere else. In doubt, they do. */
bool undo_holds_work(struct arena *a, const char *run);
