#include "surroundings.h"

#include <stdlib.h>

#include "gateway/http/tls.h"
#include "gateway/reach.h"
#include "proto/tokens.h"
#include "stand_ins.h"

enum { FIRST_FD = 1 << 30, TURNS_MAX = 100000 };

struct surroundings surroundings;

static struct end *end_of(int fd)
{
    HOLDS(fd >= FIRST_FD && (size_t)(fd - FIRST_FD) < surroundings.n_ends);
    return &surroundings.ends[fd - FIRST_FD];
}

int surroundings_add_end(void)
{
    surroundings.ends[surroundings.n_ends].heard.max = 64 * MIB;
    return FIRST_FD + (int)surroundings.n_ends++;
}

static bool wake_ready(void)
{
    bool any = false;

    for (struct end *e = surroundings.ends; e < surroundings.ends + surroundings.n_ends; e++) {
        int events = (e->unread.len > 0 || e->closed ? WATCH_READ : 0) | (e->stalled ? 0 : WATCH_WRITE);

        if (!e->watch || !(events & e->watch->wanted))
            continue;
        e->watch->ready |= events & e->watch->wanted;
        e->watch->wake(e->watch->owner);
        any = true;
    }
    return any;
}

void surroundings_settle(void)
{
    for (int turns = 0; wake_ready() || !TAILQ_EMPTY(&surroundings.g->inspection.tasks.woken); turns++) {
        HOLDS(turns < TURNS_MAX);
        (void)uv_run(&surroundings.g->loop, UV_RUN_NOWAIT);
    }
}

STAND_IN(int, watch_new,
         (uv_loop_t * loop, int fd, void (*wake)(void *), void *owner, struct watch **ret, struct error *err))
{
    (void)loop, (void)err;
    *ret = end_of(fd)->watch = calloc(1, sizeof **ret);
    HOLDS(*ret);
    **ret = (struct watch){ .fd = fd, .wake = wake, .owner = owner };
    return 0;
}

STAND_IN(void, watch_free, (struct watch * w))
{
    if (w)
        free(MOVE(end_of(w->fd)->watch));
}

STAND_IN(void, watch_want, (struct watch * w, int events))
{
    w->wanted = events;
}

STAND_IN(ssize_t, recv, (int fd, void *out, size_t size, int flags))
{
    struct end *e = end_of(fd);
    struct slice bytes = fifo_take(&e->unread, size < surroundings.read_max ? size : surroundings.read_max);

    (void)flags;
    if (bytes.len > 0)
        memcpy(out, bytes.ptr, bytes.len);
    errno = e->reset ? ECONNRESET : EAGAIN;
    return bytes.len > 0 || (e->closed && !e->reset) ? (ssize_t)bytes.len : -1;
}

STAND_IN(ssize_t, send, (int fd, const void *bytes, size_t size, int flags))
{
    struct end *e = end_of(fd);

    (void)flags;
    if (e->reset || e->stalled) {
        errno = e->reset ? ECONNRESET : EAGAIN;
        return -1;
    }
    buf_add(&e->heard, slice_from(bytes, size));
    return (ssize_t)size;
}

STAND_IN(enum reach_result, reach_step,
         (struct reach * r, struct watch **ret, struct decision *ret_denial, struct error *err))
{
    (void)ret_denial;
    if (surroundings.unreachable || surroundings.n_ends == ENDS_MAX) {
        HOLDS(error_set(err, -ECONNREFUSED, "connection refused") < 0);
        return REACH_FAILED;
    }
    HOLDS(watch_new(&r->dial.g->loop, surroundings_add_end(), r->dial.wake, r->dial.owner, ret, err) == 0);
    return REACH_CONNECTED;
}

STAND_IN(int, tls_accept, (struct gateway * g, const struct net_target *t, struct wire *w, struct error *err))
{
    (void)g, (void)t, (void)err;
    (void)fifo_take(&w->in, SIZE_MAX);
    end_of(w->watch->fd)->http2 = surroundings.client_offers_http2;
    return 0;
}

STAND_IN(int, tls_connect,
         (struct gateway * g, const struct net_target *t, bool offer_http2, struct tls_notes *notes,
          struct wire *w, struct error *err))
{
    (void)g, (void)t, (void)notes, (void)err;
    end_of(w->watch->fd)->http2 = offer_http2 && surroundings.server_offers_http2;
    return 0;
}

STAND_IN(bool, tls_is_established, (const struct wire *w))
{
    (void)w;
    return true;
}

STAND_IN(bool, tls_chose_http2, (const struct wire *w))
{
    return end_of(w->watch->fd)->http2;
}

/* The real supervisor ends the run if it cannot decode a message. */
STAND_IN(int, channel_send, (const struct channel *c, struct msg m, struct error *err))
{
    struct decision d;
    struct tokens tokens;

    (void)c;
    HOLDS(m.body.len <= MSG_BODY_MAX);
    HOLDS(m.type != MSG_LOGIN_SAVE ||
          (surroundings.locks_held > 0 && tokens_decode(m.body, &tokens, err) == 0));
    HOLDS(m.type != MSG_LOGIN_RELEASE || surroundings.locks_held-- > 0);
    surroundings.locks_asked += m.type == MSG_LOGIN_LOCK;
    if (m.type != MSG_DECISION)
        return 0;
    buf_add(&surroundings.decisions, m.body);
    while (m.body.len > 0)
        HOLDS(decision_decode(&m.body, &d, err) == 0);
    return 0;
}
