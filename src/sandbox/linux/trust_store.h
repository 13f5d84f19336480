/* trust_store: makes the plan's trust files, which the supervisor fills (see sandbox/certificates.h).
 *
 * Invariant: the only writable way to them lies in the storeroom, where the workload cannot go. */
#pragma once

#include "sandbox/plan.h"

/* Between root_enter and root_finish. *ret is INSIDE_TRUST, writable. */
MUST_USE int trust_store_make(const struct plan *p, int root, int storeroom, int *ret, struct error *err);
