#include "gateway/watch.h"

#include <stdlib.h>

static void free_when_closed(uv_handle_t *handle)
{
    free(handle->data);
}

int watch_new(uv_loop_t *loop, int fd, void (*wake)(void *), void *owner, struct watch **ret,
              struct error *err)
{
    struct watch *w = calloc(1, sizeof *w);
    int r = w ? uv_poll_init(loop, &w->poll, fd) : -ENOMEM;

    if (r < 0) {
        free(w);
        fd_close(&fd);
        return error_set(err, r, "cannot watch a socket: %s", uv_strerror(r));
    }
    w->poll.data = w;
    w->fd = fd;
    w->wake = wake;
    w->owner = owner;
    *ret = w;
    return 0;
}

void watch_free(struct watch *w)
{
    if (!w)
        return;
    uv_close((uv_handle_t *)&w->poll, free_when_closed);
    fd_close(&w->fd);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct watch *w = poll->data;

    /* On a fault libuv stops watching, and gives no cause. The owner's next call will meet it. */
    if (status < 0)
        w->wanted = 0;
    w->ready |= status < 0 ? WATCH_READ | WATCH_WRITE : events;
    w->wake(w->owner);
}

void watch_want(struct watch *w, int events)
{
    if (events == w->wanted)
        return;
    w->wanted = events;
    (void)uv_poll_start(&w->poll, events, on_poll); /* fails only for a descriptor that is watched twice */
}

bool watch_take(struct watch *w, int event)
{
    bool ready = w->ready & event;

    w->ready &= ~event;
    return ready;
}

int timer_new(uv_loop_t *loop, void (*wake)(void *), void *owner, struct timer **ret, struct error *err)
{
    struct timer *t = calloc(1, sizeof *t);

    if (!t)
        return error_nomem(err);
    (void)uv_timer_init(loop, &t->handle);
    t->handle.data = t;
    t->wake = wake;
    t->owner = owner;
    *ret = t;
    return 0;
}

void timer_free(struct timer *t)
{
    if (t)
        uv_close((uv_handle_t *)&t->handle, free_when_closed);
}

static void on_timer(uv_timer_t *handle)
{
    struct timer *t = handle->data;

    t->expired = true;
    t->wake(t->owner);
}

void timer_set(struct timer *t, unsigned milliseconds)
{
    t->expired = false;
    uv_update_time(t->handle.loop); /* this turn of the loop may have waited long for the supervisor */
    (void)uv_timer_start(&t->handle, on_timer, milliseconds, 0);
}

void timer_cancel(struct timer *t)
{
    t->expired = false;
    (void)uv_timer_stop(&t->handle);
}
