/* watch: notices when the host may have replaced a covered file, which makes the kernel drop its cover, or
 * has changed one of which the workload has a copy.
 *
 * The sandbox's mount table reports a dropped cover. It does not report a file that was renamed away
 * (cover and all) or one that comes back later, as with editors that keep a backup; for those the parent
 * directories are watched as well. Those watches are costly to close, so a short run does without. */
#pragma once

#include <limits.h>
#include <poll.h>

#include "sandbox/plan.h"

enum { WATCH_POLLS = 2 };

struct watch {
    const struct plan *plan;
    int mount_table, inotify;
    bool watching; /* the directories too */
    bool blind;    /* some of them could not be watched, so all are looked at from time to time */
    long next_ms;
    uint8_t within_copy[1024]; /* a bit for each watch, modulo their number: all that happens there counts */

    /* The covered names onto which something has just been renamed. */
    struct replaced {
        int dir; /* its watch */
        char name[NAME_MAX + 1];
        bool written; /* since */
    } replaced[16];
    size_t n_replaced;
};

void watch_start(struct watch *w);

/* The plan has another cover. */
void watch_renew(struct watch *w);

/* Fills in what to wait for, and returns the longest wait in milliseconds, or -1. */
int watch_watch(const struct watch *w, struct pollfd fds[WATCH_POLLS]);

/* Whether the covers should be looked at now. */
bool watch_fired(struct watch *w, const struct pollfd fds[WATCH_POLLS]);

/* Takes in what has happened so far. For a caller that is about to look at every cover anyway. */
void watch_drain(struct watch *w);

/* Whether `path` was replaced and then written, since watch_forget. */
bool watch_saw_write(struct watch *w, const char *path);
void watch_forget(struct watch *w);

void watch_close(struct watch *w);
