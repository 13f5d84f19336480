/* question: answers `paddock why`, for a person outside or an agent inside. It contacts nothing.
 *
 * Trust:     the subject may be the workload's.
 * Invariant: the answer comes from the plan and the policy, never from the host's files. */
#pragma once

#include "policy/net.h"
#include "proto/caller.h"
#include "proto/decision.h"
#include "proto/questions.h"
#include "sandbox/plan.h"

MUST_USE int question_decide(const struct plan *plan, const struct net_policy *net, uint32_t question,
                             struct slice subject, struct decision *ret, struct error *err);

/* QUESTION_CONNECT, for a program by all of its names. */
MUST_USE int question_connect(const struct net_policy *net, struct slice subject,
                              const struct program *program, struct decision *ret, struct error *err);
