/* question: answers `paddock why`, for a person outside or an agent inside. It contacts nothing.
 *
 * Trust:     the subject may be the workload's.
 * Invariant: the answer comes from the plan and the policy, never from the host's files. */
#pragma once

#include "policy/net.h"
#include "proto/caller.h"
#include "proto/decision.h"
#include "sandbox/plan.h"

enum question {
    QUESTION_READ,    /* a canonical path */
    QUESTION_WRITE,   /* a canonical path */
    QUESTION_CONNECT, /* HOST:PORT */
    QUESTION_DENIALS, /* no subject; answered by the run itself */
    QUESTION_REQUEST, /* see typed_request_parse */

    QUESTION_SEEN_INSIDE = 0x100, /* with READ or WRITE: the asker is inside, and something is there */
    QUESTION_FOR_PROGRAM = 0x200, /* with CONNECT or REQUEST: a line with a program precedes the subject */
};

MUST_USE int question_decide(const struct plan *plan, const struct net_policy *net, uint32_t question,
                             struct slice subject, struct decision *ret, struct error *err);

/* QUESTION_CONNECT, for a program by all of its names. */
MUST_USE int question_connect(const struct net_policy *net, struct slice subject,
                              const struct program *program, struct decision *ret, struct error *err);
