/* usher: finishes the workload's file calls that the mounts would refuse, such as a rename onto a cover.
 *
 * Trust:     the workload chooses every argument, and can change it after we have looked. So this is comfort,
 *            never the wall: a call that no handler finishes goes to the kernel as it is.
 * Invariant: a handler changes files only inside the workload's Landlock rules, with no capability, and no
 *            magic link is followed on the way to them.
 * Threads:   of paddock-init, since only an ancestor may read a process's memory under Yama. One listens, and
 *            each call that is wanted gets another, so that reaping, signals and freezing never wait. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/confine.h"
#include "proto/channel.h"
#include "sandbox/plan.h"

enum call_kind {
    CALL_RENAME = 1 << 0,
    CALL_REMOVE = 1 << 1, /* unlink, or with AT_REMOVEDIR rmdir */
    CALL_MKDIR = 1 << 2,
    CALL_CREATE = 1 << 3,   /* an open with O_EXCL */
    CALL_CONNECT = 1 << 15, /* for no handler: see usher_connect.h */
    CALL_TRACED = 1 << 4,   /* all that usher_trace looks at; no handler gets these */
};

struct operand {
    int at;              /* the caller's descriptor, or AT_FDCWD */
    char text[PATH_MAX]; /* as it was given, less slashes at its end */
    const char *name;    /* the last component of that */

    /* Once it is located. */
    int dir;             /* holds `name`; O_PATH */
    char path[PATH_MAX]; /* canonical but for `name` */
};

struct call {
    const struct plan *plan;
    enum call_kind kind;
    pid_t pid;
    unsigned flags;          /* renameat2's, unlinkat's or open's */
    mode_t mode;             /* less the caller's umask, once it is located */
    struct operand from, to; /* `to` is for a rename alone */
    bool located;
    int opened; /* for CALL_CREATE: where a handler leaves the descriptor that the call returns */
};

enum { CALL_DECLINED = 1 };

struct usher_handler {
    /* The kinds of call that this plan needs trapped. Each costs every such call some microseconds. */
    unsigned (*traps)(const struct plan *p);

    /* On the listening thread, for every trapped call of those kinds: it must be quick, and change nothing.
     */
    bool (*wants)(struct call *c);

    /* With the call located. Returns 0 or a negative errno, for the caller; or CALL_DECLINED. */
    int (*finish)(struct call *c);
};

/* usher_call.c: opens the directories of the operands. False if one cannot be reached. For `wants`. */
bool call_locate(struct call *c);

/* In init, once it is confined. *ret is the socket for usher_trap, or -1 if there is to be no usher.
 * An usher that cannot serve says so on `report`, and ends the process. */
void usher_start(const struct plan *p, const struct landlock *rules, const struct channel *report, int *ret);

/* In the command, before it is run. A kernel that refuses a listener fails only a traced run. */
MUST_USE int usher_trap(int line, struct error *err);

/* Waits for the handlers that are at work. */
void usher_stop(void);
