/* repositories: finds the user's own repositories on the hosts of git.hosts, and their default branches.
 *
 * A default branch is asked of the host itself, since every ref in the workspace is the workload's to write.
 * The answer is kept for a day, in a file under STATE/default-branches.1.
 *
 * Trust:     the host's .git/config is the user's, but for the addresses that are on record as a workload's.
 * Invariant: no other file of the workspace is read. */
#pragma once

#include "run/setting.h"

/* Once the layers are loaded. Contacts a host only for a run that is starting. */
MUST_USE int repositories_grant(struct setting *s, struct error *err);
