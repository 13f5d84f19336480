#include "gateway/nameserver.h"

#include <stdlib.h>

#include "base/text.h"
#include "policy/host.h"
#include "proto/dns.h"

enum { QUERY_MAX = 2048, LENGTH_BYTES = 2, STREAMS_MAX = 256, STREAM_IDLE_MS = 10000 };

struct stream {
    struct gateway *g;
    struct watch *watch;
    struct timer *idle;
    struct buf input;
};

static enum dns_code find_address(struct gateway *g, const char *name, struct addr *ret)
{
    struct error err;

    if (host_is_localhost(name)) {
        *ret = addr_loopback(AF_INET);
        return DNS_OK;
    }
    if (names_assign(&g->names, name, ret, &err) == 0)
        return DNS_OK;

    struct decision d = { .kind = "resolve", .rule = "built in" };
    text_format(d.target, sizeof d.target, "%s", name);
    text_format(d.reason, sizeof d.reason, "%s", err.text);
    gateway_report(g, &d);
    return DNS_FAILURE;
}

/* False if `packet` deserves none. */
static bool add_answer(struct gateway *g, struct slice packet, struct buf *out)
{
    char name[HOST_NAME_BYTES];
    struct dns_query q;
    struct addr address;
    struct error invalid;

    if (!dns_parse_query(packet, &q))
        return false;

    enum dns_code code = q.fault;
    if (code == DNS_OK && host_name_parse(slice_of(q.name), name, &invalid) < 0)
        code = DNS_NO_SUCH_NAME;
    if (code == DNS_OK && q.wants_ipv4)
        code = find_address(g, name, &address);
    dns_add_answer(&q, code, code == DNS_OK && q.wants_ipv4 ? &address : NULL, out);
    return !out->failure;
}

int nameserver_answer_datagram(struct gateway *g, int fd)
{
    AUTO_BUF answer = BUF_INIT(DNS_ANSWER_MAX);
    uint8_t packet[QUERY_MAX];
    union endpoint peer;
    socklen_t len = sizeof peer;
    ssize_t n = recvfrom(fd, packet, sizeof packet, 0, &peer.any, &len);

    if (n < 0)
        return -errno;
    if (add_answer(g, slice_from(packet, (size_t)n), &answer))
        (void)sendto(fd, answer.data, answer.len, 0, &peer.any, len); /* if it is lost, they ask again */
    return 0;
}

/* A client that asks on and on without reading, until the socket is full, is dropped. */
static bool answer_on_stream(struct stream *s, struct slice packet)
{
    AUTO_BUF answer = BUF_INIT(DNS_ANSWER_MAX);
    AUTO_BUF framed = BUF_INIT(LENGTH_BYTES + DNS_ANSWER_MAX);

    if (!add_answer(s->g, packet, &answer))
        return false;
    buf_add_counted(&framed, LENGTH_BYTES, buf_slice(&answer));
    timer_set(s->idle, STREAM_IDLE_MS);
    return !framed.failure && send(s->watch->fd, framed.data, framed.len, 0) == (ssize_t)framed.len;
}

/* False when the stream is over. A query that overfills the buffer makes a read of nothing, which ends it. */
static bool read_stream(struct stream *s)
{
    uint8_t chunk[LENGTH_BYTES + QUERY_MAX];
    ssize_t n = recv(s->watch->fd, chunk, sizeof chunk - s->input.len, 0);

    if (n <= 0)
        return n < 0 && errno == EAGAIN;
    buf_add(&s->input, slice_from(chunk, (size_t)n));

    struct slice rest = buf_slice(&s->input), packet;
    while (slice_take_counted(&rest, LENGTH_BYTES, &packet))
        if (!answer_on_stream(s, packet))
            return false;
    buf_consume(&s->input, s->input.len - rest.len);
    return !s->input.failure;
}

static void stream_free(struct stream *s)
{
    s->g->n_dns_streams--;
    watch_free(s->watch);
    timer_free(s->idle);
    buf_free(&s->input);
    free(s);
}

static void wake(void *owner)
{
    struct stream *s = owner;

    if (!s->idle->expired && read_stream(s))
        watch_want(s->watch, WATCH_READ);
    else
        stream_free(s);
}

void nameserver_add_stream(struct gateway *g, int fd)
{
    AUTO_FD owned = fd;
    struct stream *s = g->n_dns_streams < STREAMS_MAX ? malloc(sizeof *s) : NULL;
    struct error err;

    if (!s)
        return;
    *s = (struct stream){ .g = g, .input = BUF_INIT(LENGTH_BYTES + QUERY_MAX) };
    g->n_dns_streams++;
    if (timer_new(&g->loop, wake, s, &s->idle, &err) < 0 ||
        watch_new(&g->loop, fd_move(&owned), wake, s, &s->watch, &err) < 0) {
        stream_free(s);
        return;
    }
    timer_set(s->idle, STREAM_IDLE_MS);
    watch_want(s->watch, WATCH_READ);
}
