/* usher_call: the system calls that can be trapped, and how their arguments are read. Private to the usher.
 */
#pragma once

#include <linux/seccomp.h>

#include "sandbox/linux/usher.h"

/* Installs a filter that traps calls of these kinds. Returns the listener, or -1. */
int call_trap(unsigned kinds);

/* From the caller's memory. */
bool call_read_bytes(pid_t pid, uint64_t address, void *out, size_t n);
bool call_read_text(pid_t pid, uint64_t address, char out[PATH_MAX]);

/* Fills in all that can be known without touching a file. False if the kernel had better judge the call. */
bool call_read(const struct seccomp_notif *n, struct call *c);

/* Closes its descriptors. */
void call_release(struct call *c);
