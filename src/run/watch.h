/* watch: notices when the host may have replaced a covered file, which makes the kernel drop its cover.
 *
 * The sandbox's mount table reports a dropped cover. It does not report a file that was renamed away
 * (cover and all) or one that comes back later, as with editors that keep a backup; for those the parent
 * directories are watched as well. Those watches are costly to close, so a short run does without. */
#pragma once

#include <poll.h>

#include "sandbox/plan.h"

enum { WATCH_POLLS = 2 };

struct watch {
    const struct plan *plan;
    int mount_table, inotify;
    bool watching; /* the directories too */
    bool blind;    /* some of them could not be watched, so all are looked at from time to time */
    long next_ms;
};

void watch_start(struct watch *w);

/* Fills in what to wait for, and returns the longest wait in milliseconds, or -1. */
int watch_watch(const struct watch *w, struct pollfd fds[WATCH_POLLS]);

/* Whether the covers should be looked at now. */
bool watch_fired(struct watch *w, const struct pollfd fds[WATCH_POLLS]);

void watch_close(struct watch *w);
