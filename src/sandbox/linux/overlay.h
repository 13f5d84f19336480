/* overlay: the copy-on-write file system of a review or a clone.
 *
 * Invariant: the lower directory is never written. With `userxattr` the kernel follows no redirect and makes
 *            no metadata-only copy, so nothing in the layer can show a covered file under another name. */
#pragma once

#include "sandbox/plan.h"

/* A detached mount for `m`, which is layered. */
MUST_USE int overlay_make(const struct mount *m, int *ret, struct error *err);
