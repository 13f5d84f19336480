/* vm_image: prepares the kernel and the modules that a guest boots, and keeps them in paddock's state.
 *
 * Invariant: it only reads the host's /boot and /lib/modules. A package is unpacked, and never installed. */
#pragma once

#include "run/setting.h"

/* From the policy's `vm.kernel`, else the running kernel if that suits, else the distribution's package.
 * *ret_version is the kernel's. */
MUST_USE int vm_image_prepare(const struct setting *s, const char **ret_version, struct error *err);

/* If the run has `vm.docker`: makes its disk if there is none, and locks it for as long as *ret_lock is open.
 * The disk is the workload's, and is never read here. */
MUST_USE int vm_disk_claim(const struct setting *s, int *ret_lock, struct error *err);
