#include "gateway/source.h"

#include "gateway/agent.h"
#include "gateway/connection.h"
#include "gateway/nameserver.h"

enum { AT_ONE_TURN = 32, REST_MS = 100, REFUSALS_QUIET_MS = 10000 };

struct source {
    SLIST_ENTRY(source) link;
    struct gateway *g;
    enum socket_role role;
    uint16_t port; /* if it is published */
    struct watch *watch;
    struct timer *rest;

    /* Handles one arrival. -EAGAIN: there is none. Any other error: try again later. */
    int (*take)(struct source *s);
};

static int take_connection(struct source *s)
{
    int fd = accept4(s->watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0)
        return errno == ECONNABORTED ? 0 : -errno;
    if (s->role == SOCKET_DNS)
        nameserver_add_stream(s->g, fd);
    else if (s->role == SOCKET_AGENT)
        agent_add_client(s->g, fd);
    else if (s->role == SOCKET_PUBLISH)
        connection_add_inbound(s->g, fd);
    else
        connection_add_outbound(s->g, fd);
    return 0;
}

static int take_query(struct source *s)
{
    return nameserver_answer_datagram(s->g, s->watch->fd);
}

/* A script that waits for a server may try its port hundreds of times a second. */
static bool is_news(struct gateway *g, uint16_t port)
{
    uint64_t now = uv_now(&g->loop);
    uint8_t bit = (uint8_t)(1U << port % 8);

    if (now - g->refused.since >= REFUSALS_QUIET_MS) {
        memset(g->refused.ports, 0, sizeof g->refused.ports);
        g->refused.since = now;
    }
    bool news = !(g->refused.ports[port / 8] & bit);
    g->refused.ports[port / 8] |= bit;
    return news;
}

static struct source *find_published(const struct gateway *g, uint16_t port)
{
    for (struct source *s = SLIST_FIRST(&g->sources); s; s = SLIST_NEXT(s, link))
        if (s->role == SOCKET_PUBLISH && s->port == port)
            return s;
    return NULL;
}

/* The socket's filter cuts each datagram to end with the port. */
static int take_refusal(struct source *s)
{
    uint8_t packet[64];
    ssize_t n = recv(s->watch->fd, packet, sizeof packet, 0);

    if (n < 2)
        return n < 0 ? -errno : 0;

    /* On a published port it was the gateway that knocked, and the host's listener is our own. */
    uint16_t port = (uint16_t)(packet[n - 2] << 8 | packet[n - 1]);
    if (!find_published(s->g, port) && is_news(s->g, port))
        gateway_tell(s->g, MSG_PORT_REFUSED, port, slice_of(""));
    return 0;
}

/* Without a descriptor to accept into, a listener stays readable; to go on watching it would spin. */
static int take_some(struct source *s, size_t most)
{
    int r = 0;

    for (size_t i = 0; r == 0 && i < most; i++)
        r = s->take(s);
    bool stuck = r < 0 && r != -EAGAIN;
    watch_want(s->watch, stuck ? 0 : WATCH_READ);
    if (stuck)
        timer_set(s->rest, REST_MS);
    return r;
}

static bool is_wanted(const struct source *s)
{
    return !s->g->finishing ||
           (s->role != SOCKET_PUBLISH && s->role != SOCKET_DNS && s->role != SOCKET_AGENT);
}

static void wake(void *owner)
{
    struct source *s = owner;

    if (is_wanted(s))
        (void)take_some(s, AT_ONE_TURN);
    else
        watch_want(s->watch, 0);
}

int source_add(struct gateway *g, enum socket_role role, int fd, struct error *err)
{
    AUTO_FD owned = fd;
    struct source *s = arena_alloc(g->arena, sizeof *s);
    union endpoint local = { 0 };
    struct addr address;
    int type;

    if (!s)
        return error_nomem(err);
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) < 0)
        return error_sys(err, "cannot use a socket that was handed over");

    *s = (struct source){ .g = g, .role = role, .take = type == SOCK_STREAM ? take_connection : take_query };
    if (role == SOCKET_PUBLISH && (getsockname(fd, &local.any, &(socklen_t){ sizeof local }) < 0 ||
                                   !addr_from_socket(&local.any, &address, &s->port)))
        return error_sys(err, "cannot use a socket that was handed over");
    if (role == SOCKET_REFUSALS)
        s->take = take_refusal;
    if (timer_new(&g->loop, wake, s, &s->rest, err) < 0 ||
        watch_new(&g->loop, fd_move(&owned), wake, s, &s->watch, err) < 0)
        return err->code;
    watch_want(s->watch, WATCH_READ);
    SLIST_INSERT_HEAD(&g->sources, s, link);
    return 0;
}

void sources_unpublish(struct gateway *g, uint16_t port)
{
    for (struct source *s; (s = find_published(g, port));) {
        SLIST_REMOVE(&g->sources, s, source, link);
        timer_free(s->rest);
        watch_free(s->watch);
    }
}

bool sources_drain(struct gateway *g)
{
    bool drained = true;

    for (struct source *s = SLIST_FIRST(&g->sources); s; s = SLIST_NEXT(s, link))
        if (is_wanted(s) && take_some(s, SIZE_MAX) != -EAGAIN)
            drained = false;
    return drained;
}
