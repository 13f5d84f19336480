/* watch: a descriptor, or a deadline, that the event loop reports on.
 *
 * libuv frees a handle only on a later turn of the loop. These hide that, so that their owner can be
 * freed at once, even from a callback.
 *
 * Invariant: no callback comes after watch_free or timer_free. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "base/cleanup.h"
#include "base/error.h"

enum { WATCH_READ = UV_READABLE, WATCH_WRITE = UV_WRITABLE };

struct watch {
    int fd;
    int wanted; /* the events asked for */
    int ready;  /* the events reported; the owner clears them. A fault shows as all of them */

    /* Private. */
    uv_poll_t poll;
    void (*wake)(void *owner);
    void *owner;
};

/* Takes `fd`, even on failure, and makes it non-blocking. Nothing is wanted at first. */
MUST_USE int watch_new(uv_loop_t *loop, int fd, void (*wake)(void *), void *owner, struct watch **ret,
                       struct error *err);

/* Closes the descriptor. Accepts NULL. */
void watch_free(struct watch *w);

void watch_want(struct watch *w, int events);

/* Whether the event has been reported since this was last asked. */
bool watch_take(struct watch *w, int event);

struct timer {
    bool expired; /* until it is set again */

    /* Private. */
    uv_timer_t handle;
    void (*wake)(void *owner);
    void *owner;
};

MUST_USE int timer_new(uv_loop_t *loop, void (*wake)(void *), void *owner, struct timer **ret,
                       struct error *err);

/* Accepts NULL. */
void timer_free(struct timer *t);
DEFINE_AUTO(timer, timer_free)

void timer_set(struct timer *t, unsigned milliseconds);
void timer_cancel(struct timer *t);
