#include "gateway/dial.h"

#include "gateway/maker.h"

enum { HEAD_START_MS = 250, PATIENCE_MS = 30000 };

/* "Connection refused" from one address says more than the lack of a route to another. */
static void note_failure(struct dial *d, int code)
{
    if (d->failure == 0 || d->failure == ENETUNREACH || d->failure == EADDRNOTAVAIL)
        d->failure = code;
}

static int open_socket(const struct dial *d, sa_family_t family, int *ret, struct error *err)
{
    if (d->inside)
        return maker_socket(d->g, family, ret, err);
    *ret = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return *ret < 0 ? error_sys(err, "cannot make a socket") : 0;
}

static void drop_attempt(struct dial *d, size_t i)
{
    watch_free(MOVE(d->attempts[i]));
}

/* Returns whether it is under way. */
static bool start_attempt(struct dial *d, size_t i)
{
    union endpoint to;
    socklen_t len = addr_to_socket(&d->addresses[i], d->port, &to);
    struct error err;
    int fd;

    if (open_socket(d, d->addresses[i].family, &fd, &err) < 0 ||
        watch_new(&d->g->loop, fd, d->wake, d->owner, &d->attempts[i], &err) < 0) {
        note_failure(d, -err.code);
        return false;
    }
    if (connect(fd, &to.any, len) < 0 && errno != EINPROGRESS) {
        note_failure(d, errno);
        drop_attempt(d, i);
        return false;
    }
    watch_want(d->attempts[i], WATCH_WRITE);
    return true;
}

static void start_next(struct dial *d)
{
    while (d->started < d->count && !start_attempt(d, d->started++))
        continue;
    timer_set(d->timer, d->started < d->count ? HEAD_START_MS : PATIENCE_MS);
}

/* For an attempt that has ended: 0, or why it failed. A server may have answered and hung up already.
 * What it said must still be relayed, so this peeks: SO_ERROR would make that look like a failure. */
static int outcome(const struct watch *attempt)
{
    uint8_t byte;

    return recv(attempt->fd, &byte, 1, MSG_PEEK) >= 0 || errno == EAGAIN ? 0 : errno;
}

static bool is_waiting(const struct dial *d)
{
    for (size_t i = 0; i < d->started; i++)
        if (d->attempts[i])
            return true;
    return false;
}

int dial_step(struct dial *d, struct watch **ret, size_t *ret_index, struct error *err)
{
    bool time_for_next = d->started == 0 || d->timer->expired;

    for (size_t i = 0; i < d->started; i++) {
        if (!d->attempts[i] || !watch_take(d->attempts[i], WATCH_WRITE))
            continue;
        int code = outcome(d->attempts[i]);
        if (code == 0) {
            *ret = MOVE(d->attempts[i]);
            *ret_index = i;
            dial_stop(d);
            return 0;
        }
        note_failure(d, code);
        drop_attempt(d, i);
        time_for_next = true;
    }
    if (time_for_next && d->started < d->count)
        start_next(d);
    if (is_waiting(d) && !d->timer->expired)
        return -EINPROGRESS;

    int code = is_waiting(d) ? -ETIMEDOUT : -d->failure;
    dial_stop(d);
    return error_set(err, code, "%s", uv_strerror(code));
}

void dial_stop(struct dial *d)
{
    for (size_t i = 0; i < d->started; i++)
        drop_attempt(d, i);
    if (d->timer)
        timer_cancel(d->timer);
}
