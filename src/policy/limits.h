/* limits: how much of the machine a run may use. No I/O. */
#pragma once

#include "policy/policy.h"

/* Each is 0 where there is no limit. */
struct limits {
    unsigned memory_kib, processes, millicpus, seconds, tmp_kib;
};

/* The keys' checks. They leave the value in e->number, in the units above; `unlimited` is the largest. */
MUST_USE int limits_check_size(struct arena *a, struct entry *e, struct error *err);
MUST_USE int limits_check_count(struct arena *a, struct entry *e, struct error *err);
MUST_USE int limits_check_cpus(struct arena *a, struct entry *e, struct error *err);
MUST_USE int limits_check_time(struct arena *a, struct entry *e, struct error *err);

struct limits policy_limits(const struct policy *p);
