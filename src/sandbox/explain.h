/* explain: what a plan means for one path. Pure, so the answer tells the workload nothing of the host. */
#pragma once

#include "proto/decision.h"
#include "sandbox/plan.h"

struct file_question {
    const char *path; /* canonical */
    bool write;
    bool seen_inside; /* the asker is inside, and something is there */
};

void plan_decide(const struct plan *p, const struct file_question *q, struct decision *ret);

/* Of a denial by plan_decide: whether a grant would lift it. One by a `hide` or a guard would stay. */
bool decision_wants_grant(const struct decision *d);
