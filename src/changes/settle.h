/* settle: brings a run's pending changes into line with what a journal has done to the host.
 *
 * An applied change is moved out of its layer or the held changes, into the journal; a resumed run then sees
 * the host's file, with the user's later edits. An undone change is moved back.
 *
 * Trust:     the workload shaped the layers. A live run may be adding held changes.
 * Invariant: nothing that the run has made since is moved or overwritten. It may be repeated. */
#pragma once

#include "changes/journal.h"

MUST_USE int settle_journal(const struct journal *j, struct error *err);
