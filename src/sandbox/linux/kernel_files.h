/* kernel_files: the sandbox's own /dev and /proc. */
#pragma once

#include "base/arena.h"
#include "base/confine.h"

/* Before the pivot: the kernel mounts a new proc only while the old one is in view. */
/* `granted` lists the host's device nodes that are shown besides the harmless ones. */
MUST_USE int kernel_files_add(const struct strings *granted, int root, int storeroom,
                              const struct landlock *rules, struct error *err);
