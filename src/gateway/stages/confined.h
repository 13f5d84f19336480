/* confined: a secret with `only` goes with just those requests. The others are sent without it.
 *
 * Trust:     the request is the workload's. So are parts of a reply, but not those that `remember` names.
 * Invariant: a confined secret is withheld unless its rules were asked about this very request. */
#pragma once

#include "gateway/stage.h"
#include "policy/request/decide.h"
#include "policy/secret.h"

bool confined_inspects(const struct gateway *g, const struct net_target *t);

/* For a request that is allowed: fills in x->entitled. -EAGAIN: it needs more of the body. */
MUST_USE int confined_entitle(struct exchange *x, const struct net_request *q, struct error *err);

bool confined_withholds(const struct exchange *x, const struct binding *b);

/* Remembers ids from replies, and reports a refusal that was for want of a withheld secret. */
extern const struct stage stage_confined;
