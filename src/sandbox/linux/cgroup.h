/* cgroup: the control group (version 2) that limits a workload's memory, processes and CPUs.
 *
 * Invariant: only commands join it. The supervisor, the gateway and init stay outside, so that the workload
 *            can neither starve them nor have the kernel pick them when it runs out of memory. */
#pragma once

#include <sys/types.h>

#include "policy/limits.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

struct cgroup {
    const char *path; /* NULL: there is none */
};

static inline bool cgroup_is_needed(const struct limits *l)
{
    return l->memory_kib || l->processes || l->millicpus;
}

/* Fails if the machine has no controller for one of the limits, whoever asks. */
MUST_USE int cgroup_check_machine(const struct limits *l, struct error *err);

/* Makes the group in the nearest place, at or above our own, that the user may write. `helper` is our one
 * child, or 0: if the two of us are alone in our group, we move down into a leaf to make room.
 * *ret_procs is for a process to write "0" to, and the caller's to close. */
MUST_USE int cgroup_make(struct arena *a, const struct limits *l, pid_t helper, struct cgroup *ret,
                         int *ret_procs, struct error *err);

/* How many processes the kernel killed for memory; how many it refused to start. */
uint64_t cgroup_oom_kills(const struct cgroup *c);
uint64_t cgroup_refused_forks(const struct cgroup *c);

/* Once it is empty. One that a killed run left is removed by the next cgroup_make beside it. */
void cgroup_remove(struct cgroup *c);
