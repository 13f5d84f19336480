/* Waiting, through the caller's signals and beside its other threads. */
#include "lib/private.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"

int64_t deadline_after(int timeout)
{
    return timeout < 0 ? -1 : clock_ms() + timeout;
}

int await_readable(int fd, int64_t deadline, struct error *err)
{
    for (;;) {
        int64_t left = deadline - clock_ms();
        int n = poll(&(struct pollfd){ fd, POLLIN }, 1, deadline < 0 ? -1 : left < 0 ? 0 : (int)left);

        if (n > 0)
            return 0;
        if (n == 0)
            return error_set(err, -ETIMEDOUT, "nothing came from the sandbox in time");
        if (errno != EINTR)
            return error_sys(err, "poll");
    }
}

void vigil_init(struct vigil *v, enum party peer)
{
    *v = (struct vigil){ { -1, PARTY_CLIENT, peer }, PTHREAD_MUTEX_INITIALIZER };
}

/* With the lock held, and never waiting. */
static void hear(struct vigil *v)
{
    struct error nothing_yet;
    struct msg m;

    while (!v->is_over && await_readable(v->line.fd, 0, &nothing_yet) == 0) {
        if (channel_receive(&v->line, &m, &v->failure) == 0) {
            fd_close(&m.fd);
            if (m.type != MSG_EXITED)
                continue;
            v->status = (int)m.number;
        }
        v->is_over = true;
        (void)shutdown(v->line.fd, SHUT_RDWR); /* which wakes the other threads */
    }
}

int vigil_wait(struct vigil *v, int64_t deadline, int *ret_status, struct error *err)
{
    for (bool is_over = false; !is_over;) {
        if (await_readable(v->line.fd, deadline, err) < 0)
            return err->code;
        (void)pthread_mutex_lock(&v->lock);
        hear(v);
        is_over = v->is_over;
        (void)pthread_mutex_unlock(&v->lock);
    }
    *ret_status = v->status;
    *err = v->failure;
    return err->code;
}

void vigil_close(struct vigil *v)
{
    /* Closing would not tell the other end while a child of the caller's holds a copy. */
    if (v->line.fd >= 0)
        (void)shutdown(v->line.fd, SHUT_RDWR);
    fd_close(&v->line.fd);
    (void)pthread_mutex_destroy(&v->lock);
}
