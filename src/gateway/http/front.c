#include "gateway/http/front.h"

#include <stdlib.h>

#include "base/text.h"
#include "gateway/http/peer.h"
#include "gateway/http/tls.h"
#include "gateway/steering.h"
#include "proto/hello.h"

enum {
    GREETING_MS = 60000,
    IDLE_MS = 600000,
    HALF_CLOSED_MS = 60000,
    LINGER_MS = 30000,
    SECOND_LOOK_MS = 1000
};

enum phase { GREETING, SHAKING_HANDS, SERVING, CLOSING, OVER };

struct front {
    TAILQ_ENTRY(front) link;
    struct peer peer;
    struct route route;
    enum phase phase;
    bool trusted; /* the client has accepted our certificate, and gone on to speak */
    struct timer *timer;
    unsigned patience; /* what the timer was set to, or 0 */
    uint64_t patience_written, greeted_at;
};

static enum phase deny(struct front *f, const struct decision *d)
{
    gateway_report(f->peer.g, d);
    return CLOSING;
}

static enum phase refuse(struct front *f, const char *what, const char *detail)
{
    struct decision d;

    net_deny(&f->route.target, "", &d);
    text_format(d.reason, sizeof d.reason, "this host is inspected, and %s%s", what, detail);
    return deny(f, &d);
}

static enum phase serve(struct front *f, bool http2)
{
    struct error err;

    f->route.prior_knowledge = http2 && !f->route.secure;
    f->greeted_at = uv_now(&f->peer.g->loop);
    if (peer_speak(&f->peer, http2 ? &http2_front : &http1_front, &err) < 0)
        return refuse(f, "HTTP cannot be started: ", err.text);
    return SERVING;
}

static enum phase greet_tls(struct front *f, const struct hello *hello)
{
    struct decision d;
    struct error err;

    if (*hello->name &&
        !net_decide_tls_name(&f->peer.g->policy, &f->route.target, slice_of(hello->name), &d)) {
        wire_write(&f->peer.wire, hello_access_denied);
        return deny(f, &d);
    }
    f->route.secure = true;
    if (tls_accept(f->peer.g, &f->route.target, &f->peer.wire, &err) < 0)
        return refuse(f, "", err.text);
    return SHAKING_HANDS;
}

static enum phase step_greeting(struct front *f)
{
    static const struct slice preface = SLICE_INIT("PRI * HTTP/2.0");
    struct wire *w = &f->peer.wire;
    struct slice heard = fifo_peek(&w->in);
    struct decision d;
    struct hello hello;
    struct error fault;

    if (heard.len == 0 && w->ended)
        return OVER;
    if (f->timer->expired)
        return refuse(f, "the client began neither TLS nor HTTP in time", "");
    if (hello_parse(heard, w->ended, &hello, &fault) < 0) {
        net_deny_tls(&f->route.target, fault.text, &d);
        wire_write(w, hello_access_denied);
        return deny(f, &d);
    }
    if (hello.kind != HELLO_NOT_TLS)
        return hello.kind == HELLO_TLS ? greet_tls(f, &hello) : GREETING;

    bool http2 = memcmp(heard.ptr, preface.ptr, heard.len < preface.len ? heard.len : preface.len) == 0;
    return http2 && heard.len < preface.len && !w->ended ? GREETING : serve(f, http2);
}

static bool was_trusted(const struct inspection *all, const struct net_target *target)
{
    for (size_t i = 0; i < COUNT(all->trusted); i++)
        if (net_target_equal(&all->trusted[i], target))
            return true;
    return false;
}

static void note_trust(struct front *f)
{
    struct inspection *all = &f->peer.g->inspection;

    f->trusted = true;
    if (!was_trusted(all, &f->route.target))
        all->trusted[all->n_trusted++ % COUNT(all->trusted)] = f->route.target;
}

/* Many clients say nothing when they dislike a certificate. But so does one that had dialled a connection to
 * spare. Then another to this host has been used, or is still open and will be judged in its turn. */
static void suspect_pinning(struct front *f)
{
    const struct inspection *all = &f->peer.g->inspection;
    struct decision d;

    if (was_trusted(all, &f->route.target))
        return;
    for (const struct front *other = TAILQ_FIRST(&all->fronts); other; other = TAILQ_NEXT(other, link))
        if (other != f && other->phase < CLOSING && net_target_equal(&other->route.target, &f->route.target))
            return;
    tls_deny_pinning(&f->route.target, "hung up on seeing paddock's certificate", &d);
    gateway_report(f->peer.g, &d);
}

static enum phase step_handshake(struct front *f)
{
    struct wire *w = &f->peer.wire;
    struct decision d;

    if (tls_is_established(w) || w->in.len > 0)
        return serve(f, tls_chose_http2(w));
    if (f->timer->expired)
        return refuse(f, "the client's TLS handshake timed out", "");
    if (!w->ended)
        return SHAKING_HANDS;
    if (tls_certificate_was_rejected(w)) {
        tls_deny_pinning(&f->route.target, "rejected paddock's certificate", &d);
        return deny(f, &d);
    }
    if (w->tls_error)
        return refuse(f, "the client's TLS handshake failed: ", tls_failure(w));
    suspect_pinning(f);
    return CLOSING;
}

/* The time runs from when this was first asked for, or from the last byte for the client. */
static void allow_time(struct front *f, unsigned milliseconds)
{
    if (milliseconds == f->patience && f->peer.wire.written == f->patience_written)
        return;
    f->patience = milliseconds;
    f->patience_written = f->peer.wire.written;
    if (milliseconds > 0)
        timer_set(f->timer, milliseconds);
    else
        timer_cancel(f->timer);
}

static enum phase step_serving(struct front *f)
{
    struct peer *p = &f->peer;
    struct error err;

    if (!f->trusted && p->wire.tls && p->wire.spoke)
        note_trust(f);
    if (p->protocol->step(p, &err) == 0) {
        allow_time(f, p->active == 0 ? IDLE_MS : p->wire.ended && p->wire.in.len == 0 ? HALF_CLOSED_MS : 0);
        return f->timer->expired ? CLOSING : SERVING;
    }
    if (err.code != -EPIPE)
        return refuse(f, "", err.text);
    if (p->wire.tls && !p->wire.spoke && uv_now(&p->g->loop) - f->greeted_at < SECOND_LOOK_MS)
        suspect_pinning(f);
    return CLOSING;
}

/* To close with a request's body unread would reset the connection, and many clients would then report that
 * instead of reading the answer. */
static enum phase step_closing(struct front *f)
{
    struct wire *w = &f->peer.wire;

    peer_hang_up(&f->peer, NULL, NULL);
    (void)fifo_take(&w->in, SIZE_MAX);
    peer_flush(&f->peer);
    if (!wire_is_flushed(w)) {
        allow_time(f, 0);
        return CLOSING;
    }
    allow_time(f, LINGER_MS);
    return w->ended || f->peer.must_reset || f->timer->expired ? OVER : CLOSING;
}

static void front_free(struct front *f)
{
    struct gateway *g = f->peer.g;

    TAILQ_REMOVE(&g->inspection.fronts, f, link);
    g->n_connections--;
    timer_free(f->timer);
    peer_stop(&f->peer);
    free(f);
}

static void run(void *owner)
{
    static enum phase (*const steps[OVER])(struct front *) = {
        [GREETING] = step_greeting,
        [SHAKING_HANDS] = step_handshake,
        [SERVING] = step_serving,
        [CLOSING] = step_closing,
    };
    struct front *f = owner;
    enum phase next = f->phase;

    wire_receive(&f->peer.wire);
    do {
        f->phase = next;
        next = steps[f->phase](f);
    } while (next != f->phase && next != OVER);
    if (next == OVER)
        front_free(f);
    else if (next != CLOSING)
        peer_flush(&f->peer);
}

int front_add(struct gateway *g, int fd, const struct net_target *target, const struct decision *allowed,
              struct error *err)
{
    AUTO_FD owned = fd;
    struct front *f = calloc(1, sizeof *f);
    struct watch *client;

    if (!f)
        return error_nomem(err);
    f->route = (struct route){ .target = *target, .stages = stages_for(g, target) };
    memcpy(f->route.rule, allowed->rule, sizeof f->route.rule);
    f->peer = (struct peer){ g, { &g->inspection.tasks, run, f }, .route = &f->route };
    TAILQ_INSERT_TAIL(&g->inspection.fronts, f, link);
    g->n_connections++;
    if (timer_new(&g->loop, task_wake, &f->peer.task, &f->timer, err) < 0 ||
        watch_new(&g->loop, fd_move(&owned), task_wake, &f->peer.task, &client, err) < 0) {
        front_free(f);
        return err->code;
    }
    wire_start(&f->peer.wire, client);
    client->ready = WATCH_READ; /* the first bytes have usually come */
    allow_time(f, GREETING_MS);
    task_wake(&f->peer.task);
    return 0;
}

bool front_has_left(const struct transit *t)
{
    const struct front *f = t->down.to ? t->down.to->owner : NULL;

    return !f || f->peer.wire.ended;
}

void fronts_review(struct gateway *g)
{
    for (struct front *f = TAILQ_FIRST(&g->inspection.fronts), *next; f; f = next) {
        struct decision d;

        next = TAILQ_NEXT(f, link);
        if (steering_lets_stay(g, &f->route.target, f->route.stages, &d))
            continue;
        gateway_report(g, &d);
        f->peer.must_reset = true;
        peer_hang_up(&f->peer, NULL, NULL);
        front_free(f);
    }
}

bool fronts_owe(const struct inspection *all)
{
    for (const struct front *f = TAILQ_FIRST(&all->fronts); f; f = TAILQ_NEXT(f, link))
        if (f->phase != CLOSING && (!f->peer.wire.ended || f->peer.wire.in.len > 0))
            return true;
    return false;
}
