#include "gateway/relay.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

enum { KEEPALIVE_SECONDS = 60, LAST_BYTES_MS = 60000 };

/* Shared by all relays: nothing stays in it from one call to the next. */
static uint8_t scratch[256 * KIB];

static void set_option(const struct watch *w, int level, int name, int value)
{
    (void)setsockopt(w->fd, level, name, &value, sizeof value);
}

void relay_abort(int fd)
{
    struct linger none = { .l_onoff = 1, .l_linger = 0 };

    (void)setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

void relay_spare(int fd)
{
    struct linger usual = { 0 };

    (void)setsockopt(fd, SOL_SOCKET, SO_LINGER, &usual, sizeof usual);
}

void relay_start(struct relay *r, struct watch *client, struct watch *server, size_t hold)
{
    r->client = (struct relay_end){ client, hold > 0 ? FLOW_HELD : FLOW_OPEN, .held = BUF_INIT(hold) };
    r->server = (struct relay_end){ server, FLOW_OPEN };
    client->ready |= WATCH_READ;

    /* Until its stream has ended. If we are killed, the kernel's close would pass for that end. */
    relay_abort(client->fd);
    relay_abort(server->fd);

    /* The sender has already chosen how to group its bytes. To hold some back would stall for 40 ms. */
    set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(server, IPPROTO_TCP, TCP_NODELAY, 1);

    /* The client's own keep-alives stop here, and a NAT on the way forgets a silent connection. */
    set_option(server, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(server, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
}

void relay_release(struct relay *r)
{
    r->client.flow = FLOW_OPEN;
    r->client.watch->ready |= WATCH_READ;
}

/* After a call on `end` has failed. What it had sent can still be read, and is still delivered. */
static void note_broken(struct relay_end *end, struct relay_end *other)
{
    if (end->broken)
        return;
    end->broken = true;
    end->aborted = errno != EPIPE; /* the kernel's word for a reset that came after a close */

    /* The fault is this machine's. The peer knows of none, and would wait for ever. */
    if (errno == ENOMEM || errno == ENOBUFS) {
        end->flow = FLOW_DONE;
        other->broken = true;
    }

    /* `other` is read no more. If it is stuck writing, it will never take those last bytes. */
    other->flow = FLOW_DONE;
    set_option(other->watch, IPPROTO_TCP, TCP_USER_TIMEOUT, LAST_BYTES_MS);
}

/* Returns how many bytes are now in `scratch`, or -1 if the stream has ended. */
static ssize_t receive(struct relay_end *from, struct relay_end *to, size_t most, int flags)
{
    ssize_t n = recv(from->watch->fd, scratch, most, flags);

    if (n < 0 && errno == EAGAIN)
        return 0;
    if (n < 0)
        note_broken(from, to);
    return n > 0 ? n : -1;
}

/* Returns how many bytes `to` took. */
static size_t deliver(struct relay_end *from, struct relay_end *to, struct slice bytes)
{
    ssize_t n = send(to->watch->fd, bytes.ptr, bytes.len, 0);

    if (n < 0 && errno != EAGAIN)
        note_broken(to, from);
    from->blocked = n < (ssize_t)bytes.len;
    return n > 0 ? (size_t)n : 0;
}

static void gather(struct relay_end *from, struct relay_end *to)
{
    ssize_t n = receive(from, to, from->held.max - from->held.len, 0);

    if (n > 0)
        buf_add(&from->held, slice_from(scratch, (size_t)n));
    from->held_all = n < 0;
}

/* The same, if the owner lets them pass. */
static size_t offer(struct relay *r, struct relay_end *from, struct relay_end *to, struct slice bytes)
{
    size_t news = from == &r->client && bytes.len > r->cleared ? bytes.len - r->cleared : 0;

    if (r->lets_pass && !r->lets_pass(r->owner, news)) {
        from->flow = to->flow = FLOW_DONE;
        from->broken = to->broken = true;
        return 0;
    }
    size_t sent = deliver(from, to, bytes);
    if (from->meter)
        *from->meter += sent;
    r->cleared += news - (from == &r->client ? sent : 0);
    return sent;
}

static void forward(struct relay *r, struct relay_end *from, struct relay_end *to)
{
    if (from->held.len > 0) {
        buf_consume(&from->held, offer(r, from, to, buf_slice(&from->held)));
        if (from->held.len == 0)
            buf_free(&from->held);
        return;
    }

    ssize_t n = receive(from, to, sizeof scratch, MSG_PEEK);
    size_t sent = n > 0 ? offer(r, from, to, slice_from(scratch, (size_t)n)) : 0;
    if (sent > 0)
        (void)receive(from, to, sent, MSG_TRUNC); /* drops them without a copy */
    if (n < 0 && from->flow != FLOW_DONE)
        from->flow = FLOW_ENDING;
}

/* A reset throws away whatever is still queued, so wait until nothing is. */
static void end_flow(struct relay_end *from, struct relay_end *to)
{
    int unsent = 0;

    if (ioctl(to->watch->fd, SIOCOUTQNSD, &unsent) == 0 && unsent > 0) {
        (void)deliver(from, to, slice_of("")); /* only to learn whether `to` is still there */
        set_option(to->watch, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
        from->blocked = true;
        return;
    }
    if (!from->aborted) {
        relay_spare(to->watch->fd);
        (void)shutdown(to->watch->fd, SHUT_WR);
    }
    from->flow = FLOW_DONE;
}

static void advance(struct relay *r, struct relay_end *from, struct relay_end *to)
{
    bool readable = watch_take(from->watch, WATCH_READ), writable = watch_take(to->watch, WATCH_WRITE);

    if (from->blocked ? !writable : !readable)
        return;
    from->blocked = false;
    if (from->flow == FLOW_HELD)
        gather(from, to);
    else if (from->flow == FLOW_OPEN)
        forward(r, from, to);
    if (from->flow == FLOW_ENDING)
        end_flow(from, to);
}

static void wait_on(const struct relay_end *end, const struct relay_end *other)
{
    bool reads = end->flow != FLOW_DONE && !end->blocked, writes = other->flow != FLOW_DONE && other->blocked;

    watch_want(end->watch, (reads ? WATCH_READ : 0) | (writes ? WATCH_WRITE : 0));
}

bool relay_step(struct relay *r)
{
    advance(r, &r->client, &r->server);
    advance(r, &r->server, &r->client);
    if (r->client.flow != FLOW_DONE || r->server.flow != FLOW_DONE) {
        wait_on(&r->client, &r->server);
        wait_on(&r->server, &r->client);
        return true;
    }
    if (r->client.broken)
        relay_abort(r->server.watch->fd);
    if (r->server.broken)
        relay_abort(r->client.watch->fd);
    return false;
}

void relay_stop(struct relay *r)
{
    buf_free(&r->client.held);
    *r = (struct relay){ 0 };
}
