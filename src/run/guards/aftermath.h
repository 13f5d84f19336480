/* aftermath: finishes the work of live runs that were killed, or lost with the machine.
 *
 * Trust:     the dead run's workload may have planted anything in its writable grants.
 * Invariant: a run stays on the list, `unsettled` in the state, until its trees have been swept. */
#pragma once

#include <sys/types.h>

#include "policy/places.h"

/* Holds what each dead run left behind, in that run's held changes, and says so. Call it before the policy is
 * loaded, and before held changes are read or removed. With no dead run, it lists one directory. */
MUST_USE int aftermath_settle(struct arena *a, const struct places *p, struct error *err);

/* Notes in this run's entry on the list that its trees are clean, and only its private copies are left. */
void aftermath_leave_copies(const char *entry);

/* Starts a child that does the same for this run, silently, as soon as we and `init` are gone. It also keeps
 * `burden` open until then. Returns the descriptor whose closing it waits for, or -1 if there is no child. */
int aftermath_post_child(struct arena *a, const struct places *p, const char *id, pid_t init, int burden);
