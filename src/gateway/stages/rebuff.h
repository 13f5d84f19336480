/* rebuff: answers a refused request in the form in which its client will show the reason.
 *
 * Many clients print nothing of a 403 but its number, so where a protocol has errors of its own, the
 * answer is one of those.
 *
 * Trust: the decision may quote the workload, and is escaped. */
#pragma once

#include "gateway/stage.h"
#include "policy/request/decide.h"

/* Explains x->decision. Returns as exchange_answer does; or -EAGAIN if it needs more of the body. */
MUST_USE int rebuff(struct exchange *x, const struct net_request *q, enum dialect dialect, struct error *err);
