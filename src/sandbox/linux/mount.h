/* mount: the kernel's descriptor-based mount calls, with errors.
 *
 * Nothing here takes a path that could be swapped under it: a mount is made detached, given its
 * restrictions, and only then attached to a descriptor. */
#pragma once

#include <linux/mount.h>

#include "base/error.h"

enum {
    MOUNT_WRITABLE = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
    MOUNT_READ_ONLY = MOUNT_WRITABLE | MOUNT_ATTR_RDONLY,
    MOUNT_DEVICE =
        MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY, /* a device can still be written */
};

/* A detached copy of what is at and beneath `path`, which is relative to `dir` and holds no link on the
 * way; a link at its end is itself copied. An empty path stands for `dir`. */
MUST_USE int mount_copy(int dir, const char *path, unsigned attributes, int *ret, struct error *err);

/* A detached new file system. `options` holds key, value, key, value and then NULL. A flag's value is NULL.
 */
MUST_USE int mount_new(const char *type, const char *const *options, unsigned attributes, int *ret,
                       struct error *err);

MUST_USE int mount_attach(int mount, int point, struct error *err);

/* mount_copy, then mount_attach. */
MUST_USE int mount_bind(int dir, const char *path, int point, unsigned attributes, struct error *err);

/* Makes one mount read-only, but not those beneath it. */
MUST_USE int mount_seal(int mount, struct error *err);

/* Nothing at or beneath it can be run, or mapped as code. */
MUST_USE int mount_forbid_code(int mount, struct error *err);

/* Stops mounts from spreading to the host; makes `root` the root, and lets go of the old one. */
MUST_USE int mount_isolate(struct error *err);
MUST_USE int mount_pivot(int root, struct error *err);
