/* kernel_files: the sandbox's own /dev and /proc. */
#pragma once

#include "base/confine.h"

/* Before the pivot: the kernel mounts a new proc only while the old one is in view. */
MUST_USE int kernel_files_add(int root, int storeroom, const struct landlock *rules, struct error *err);
