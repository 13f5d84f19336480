/* confine: the ways in which a Linux process gives up power. None can be undone.
 *
 * The gateway uses them on itself, and paddock-init on itself and the workload. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

#include "base/error.h"

/* Empties every capability set and sets no_new_privs, so that not even root regains one by exec. */
MUST_USE int confine_drop_privileges(struct error *err);

/* Filters are made at build time; see tools/seccomp. */
MUST_USE int confine_system_calls(const struct sock_fprog *filter, struct error *err);

/* Landlock. The kernel's numbers are spelt out, as the build machine's headers may be older than it. */
enum {
    LANDLOCK_EXECUTE = 1 << 0,
    LANDLOCK_WRITE_FILE = 1 << 1,
    LANDLOCK_READ_FILE = 1 << 2,
    LANDLOCK_READ_DIR = 1 << 3,
    LANDLOCK_CHANGE_DIR = 0x37b0, /* remove, rename, and make all but devices */
    LANDLOCK_REFER = 1 << 13,     /* of those: move or link to another directory */
    LANDLOCK_TRUNCATE = 1 << 14,
    LANDLOCK_DEVICE_IOCTL = 1 << 15,
    LANDLOCK_CONNECT_UNIX = 1 << 16,

    LANDLOCK_READ = LANDLOCK_READ_FILE | LANDLOCK_READ_DIR,
    LANDLOCK_WRITE = LANDLOCK_WRITE_FILE | LANDLOCK_TRUNCATE | LANDLOCK_CHANGE_DIR,
};

enum {
    LANDLOCK_ABI_OLDEST = 2,  /* before it, no file could move between directories */
    LANDLOCK_ABI_SCOPES = 6,  /* signals and abstract sockets */
    LANDLOCK_ABI_SOCKETS = 9, /* sockets that have a path */
};

struct landlock {
    int fd;
    uint64_t handled;
};

/* The running kernel's Landlock version, or 0 if it has none. */
int landlock_abi(void);

/* Starts a rule set that denies every file right and scope that this kernel knows. */
MUST_USE int landlock_begin(struct landlock *ret, struct error *err);

/* The same in two layers, for a rule set that several processes enforce, each for itself. Their common
 * ancestor enters the nest, which holds the scopes, so that they can signal each other and nothing outside.
 */
MUST_USE int landlock_begin_nested(struct landlock *ret, struct error *err);
MUST_USE int landlock_enter_nest(struct error *err);

/* Allows `rights` at and beneath `fd`. Rights that mean nothing for it, or to this kernel, are dropped. */
MUST_USE int landlock_allow(const struct landlock *l, int fd, uint64_t rights, struct error *err);

/* Needs no_new_privs. Binds the calling thread and all that it starts. Closes the rule set. */
MUST_USE int landlock_enforce(struct landlock *l, struct error *err);
