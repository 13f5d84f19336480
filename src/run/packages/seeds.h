/* seeds: gives the private home its copies of the host's shims and version files.
 *
 * Trust:     a workload has written the home, and another may be writing it now.
 * Invariant: nothing is copied out of it, and no link in it is followed.
 *
 * A copy is made anew when the original has changed, so a choice that was made inside lasts until then.
 * HOME:seeds has a file for each, named by its path's digest: "paddock-seed 1 " and a digest of the original.
 */
#pragma once

#include "sandbox/plan.h"

/* `dir` appears inside as `inside`. What cannot be copied is added to `notes`. */
MUST_USE int seeds_plant(struct arena *a, const char *dir, const char *inside, const struct plan *p,
                         struct strings *notes, struct error *err);
