/* history: judges deeds by what a repository remembers.
 *
 * The memory is one file: a header, and a cell for each key. Every supervisor and gateway of the repository
 * maps it, and takes a lock to judge and record in one step, so a budget holds across requests and across
 * runs.
 *
 * A read is known from an inotify descriptor, its alarm, that nobody ever reads. The kernel queues the event
 * before open() returns, and so whoever asks after receiving a byte from the reader finds it there.
 *
 * Invariant: a failure is a denial. */
#pragma once

#include "policy/history/deed.h"
#include "policy/history/memory.h"

struct history {
    struct history_rules rules;
    int fd;
    void *map;
    size_t size;
    struct memory_cell *cells[HISTORY_RULES_MAX];
    int alarms[HISTORY_RULES_MAX]; /* -1 where there is none */

    /* For `unchanged`: whether the tree still has this stamp. Without it, no tree has. */
    bool (*tree_has_stamp)(void *context, struct slice stamp);
    void *context;
};

/* For tree_has_stamp. An empty stamp, as a failure leaves, is no tree's. */
static inline bool history_is_stamp(struct slice remembered, struct slice taken)
{
    return taken.len > 0 && taken.len == remembered.len && memcmp(taken.ptr, remembered.ptr, taken.len) == 0;
}

/* Takes `fd`, which must be opened for this alone. With `may_grow`, adds the cells that are missing. */
MUST_USE int history_open(struct arena *a, int fd, const struct history_rules *rules, bool may_grow,
                          struct history **ret, struct error *err);

/* Locks belong to a description, which a child shares, and which a mapping keeps open. This takes a new one.
 */
MUST_USE int history_reopen(struct history *h, struct error *err);

/* Accepts NULL. */
void history_close(struct history *h);

/* Milliseconds by the wall clock, which outlasts a restart. */
int64_t history_now(void);

/* With `record`, an allowed deed is remembered. A denial changes *d, all but its kind and target. */
bool history_judge(struct history *h, const struct deed *deed, bool record, int64_t now_ms,
                   struct decision *d);

/* A connection or request that is under way. */
struct flow {
    uint64_t rules; /* those that it matches */
};

/* Whether it may go on, and send `bytes` more. Ask after they have been received. */
bool history_lets_flow(struct history *h, struct flow flow, uint64_t bytes, int64_t now_ms,
                       struct decision *d);

/* For a deed that has just been allowed, and sends all its bytes at once. Only budgets are asked, since it
 * may have become the cause of its own never_after. */
bool history_spend_bytes(struct history *h, const struct deed *deed, uint64_t bytes, int64_t now_ms,
                         struct decision *d);

/* `stamp` is the tree's, or NULL. A failure takes back an earlier pass. */
MUST_USE int history_note_check(struct history *h, const char *name, bool passed, const struct digest *stamp,
                                int64_t now_ms, struct error *err);

/* A supervisor brackets its watching of the nth rule's files with these two, and records a raised alarm with
 * the third. If another run has died between them, its alarm is taken to have been raised. */
MUST_USE int history_begin_watch(struct history *h, size_t n, int alarm, struct error *err);
void history_end_watch(struct history *h, size_t n);
void history_note_alarm(struct history *h, size_t n);

/* Forgets what the rules of this name remember; with NULL, everything. */
MUST_USE int history_reset(struct history *h, const char *name, struct error *err);

/* words.c: the nth rule's state, as a phrase; and for the rest of this folder, a denial. */
void history_describe(const struct history *h, size_t n, int64_t now_ms, struct buf *out);
void history_deny(const struct history *h, size_t n, uint64_t amount, int64_t now_ms, const char *fault,
                  struct decision *d);
