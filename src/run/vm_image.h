/* vm_image: prepares the kernel and the modules that a guest boots, and keeps them in paddock's state.
 *
 * Invariant: it only reads the host's /boot and /lib/modules. A package is unpacked, and never installed. */
#pragma once

#include "run/setting.h"

/* From the policy's `vm.kernel`, else the running kernel if that suits, else the distribution's package.
 * *ret_version is the kernel's. */
MUST_USE int vm_image_prepare(const struct setting *s, const char **ret_version, struct error *err);
