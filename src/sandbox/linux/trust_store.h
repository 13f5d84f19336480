/* trust_store: makes the plan's trust files, which the supervisor fills (see sandbox/certificates.h).
 *
 * Invariant: the only writable way to them lies in the storeroom, where the workload cannot go. */
#pragma once

#include "sandbox/plan.h"

/* After the pivot, and before the root is sealed and covered. *ret is INSIDE_TRUST, writable, or -1 if the
 * plan has no such file. */
MUST_USE int trust_store_make(const struct plan *p, int root, int storeroom, int *ret, struct error *err);
