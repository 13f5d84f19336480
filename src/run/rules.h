/* rules: the supervisor's part in the history rules: it opens their memory, and sets the alarms for reads.
 *
 * Trust: the workload may have shaped the watched trees. No link in them is followed. */
#pragma once

#include "run/setting.h"

/* Sets s->net.history, if the policy has rules; or, with `always`, even if it has none. */
MUST_USE int rules_open(struct setting *s, bool always, struct error *err);
