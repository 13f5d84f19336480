/* usher_trace: for --trace-files, tells the supervisor of the calls that are about to fail on a path.
 *
 * Trust:     the workload can change a path after we have read it, and so mislead its own trace.
 * Invariant: it only looks, and only at what exists inside. The supervisor never answers. */
#pragma once

#include <linux/seccomp.h>

#include "sandbox/linux/usher.h"

extern int usher_trace_line; /* to the supervisor; -1 if the run is not traced */

/* *ret is the supervisor's end of the line. */
MUST_USE int usher_trace_prepare(int *ret, struct error *err);

enum { TRACED_CALLS_MAX = 40 };

/* The number of the nth system call that is traced; -1 after the last. */
int usher_traced_call(size_t n);

/* On the listening thread, while the call waits. */
void usher_trace(const struct plan *p, const struct seccomp_notif *n);
