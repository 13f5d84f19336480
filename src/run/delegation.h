/* delegation: gets a cgroup for a run's limits, from systemd where it manages them.
 *
 * It asks through busctl, so that a run without such limits loads no library for this. */
#pragma once

#include "run/setting.h"
#include "sandbox/linux/cgroup.h"

/* As cgroup_make. The error names the cure. */
MUST_USE int delegation_obtain(const struct setting *s, const struct limits *l, pid_t helper,
                               struct cgroup *ret, int *ret_procs, struct error *err);
