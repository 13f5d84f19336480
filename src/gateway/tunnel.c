#include "gateway/tunnel.h"

#include "base/text.h"

#define SAY(field, ...) text_format(field, sizeof(field), __VA_ARGS__)

enum { PATIENCE_MS = 60000, REQUEST_MAX = 16 * 1024 };

/* Kept until they fail, as look-ups for the outside may hang and take up every thread of the resolver's. */
struct proxy_addresses {
    struct addr all[LOOKUP_ADDRESSES_MAX];
    size_t count;
};

static struct proxy_addresses *known_addresses(const struct tunnel *t)
{
    struct gateway *g = t->dial.g;
    struct proxy_addresses **slot = &g->proxy_addresses[t->proxy == g->proxies.other];

    if (!*slot)
        *slot = arena_alloc(g->arena, sizeof **slot);
    return *slot;
}

/* The user named the proxy, so its addresses are not judged: it is often private, or on loopback. */
static int find_proxy(struct tunnel *t, struct proxy_addresses *known, struct error *err)
{
    const struct net_target *server = &t->proxy->server;
    struct dial *d = &t->dial;

    if (server->has_address)
        *known = (struct proxy_addresses){ { server->address }, 1 };
    if (known->count == 0) {
        if (!t->lookup && lookup_start(&d->g->loop, server->name, d->wake, d->owner, &t->lookup, err) < 0)
            return err->code;
        if (!t->lookup->done)
            return -EINPROGRESS;
        if (t->lookup->failure)
            return error_set(err, -EHOSTUNREACH, "%s", t->lookup->failure);
        memcpy(known->all, t->lookup->addresses, sizeof known->all);
        known->count = t->lookup->count;
    }
    lookup_free(MOVE(t->lookup));
    memcpy(d->addresses, known->all, sizeof d->addresses);
    d->count = known->count;
    d->port = server->port;
    return 0;
}

static int dial_proxy(struct tunnel *t, struct error *err)
{
    struct proxy_addresses *known = known_addresses(t);
    size_t reached;

    if (!known)
        return error_nomem(err);
    int r = t->dial.count == 0 ? find_proxy(t, known, err) : 0;
    if (r == 0 && (r = dial_step(&t->dial, &t->server, &reached, err)) < 0 && r != -EINPROGRESS)
        known->count = 0;
    if (r < 0 || !*t->authority)
        return r;
    t->request = (struct buf)BUF_INIT(REQUEST_MAX);
    connect_request(t->authority, t->proxy->authorization, &t->request);
    timer_set(t->dial.timer, PATIENCE_MS);
    return buf_check(&t->request, err);
}

static int wait_for(struct tunnel *t, int event, struct error *err)
{
    if (t->dial.timer->expired)
        return error_set(err, -ETIMEDOUT, "it gave no answer in %d seconds", PATIENCE_MS / 1000);
    watch_want(t->server, event);
    return -EINPROGRESS;
}

static int ask(struct tunnel *t, struct error *err)
{
    while (t->request.len > 0) {
        ssize_t n = send(t->server->fd, t->request.data, t->request.len, MSG_NOSIGNAL);
        if (n < 0)
            return errno == EAGAIN ? wait_for(t, WATCH_WRITE, err) : error_sys(err, "cannot write to it");
        buf_consume(&t->request, (size_t)n);
    }
    return 0;
}

/* Peeks first: a server that speaks first may have its greeting right behind the answer. */
static int hear(struct tunnel *t, struct error *err)
{
    uint8_t bytes[4096];

    while (t->answer.status == 0) {
        ssize_t n = recv(t->server->fd, bytes, sizeof bytes, MSG_PEEK);
        if (n < 0)
            return errno == EAGAIN ? wait_for(t, WATCH_READ, err) : error_sys(err, "cannot read its answer");
        if (n == 0)
            return error_set(err, -ECONNRESET, "it hung up without an answer");

        struct slice rest = slice_from(bytes, (size_t)n);
        if (connect_read(&t->answer, &rest, err) < 0)
            return err->code;
        if (recv(t->server->fd, bytes, (size_t)n - rest.len, 0) != n - (ssize_t)rest.len)
            return error_set(err, -EIO, "its answer was cut short");
    }
    return t->answer.status / 100 == 2 ? 0 : error_set(err, -EACCES, "it answered %u", t->answer.status);
}

int tunnel_step(struct tunnel *t, struct watch **ret, struct error *err)
{
    int r = t->server ? 0 : dial_proxy(t, err);

    if (r == 0 && *t->authority && (r = ask(t, err)) == 0)
        r = hear(t, err);
    if (r < 0)
        return r;
    timer_cancel(t->dial.timer);
    watch_want(t->server, 0);
    *ret = MOVE(t->server);
    return 0;
}

void tunnel_stop(struct tunnel *t)
{
    lookup_free(MOVE(t->lookup));
    dial_stop(&t->dial);
    watch_free(MOVE(t->server));
    buf_free(&t->request);
}

void tunnel_explain(const struct proxy *proxy, const struct net_target *t, unsigned status, const char *cause,
                    struct decision *ret)
{
    net_deny(t, "", ret);
    SAY(ret->rule, "the proxy of %s", proxy->source);
    if (status == 0) {
        SAY(ret->reason, "the proxy %s cannot be used: %s", proxy->shown, cause);
        SAY(ret->cure, "mend %s, or go without it: `network: {proxy: none}`", proxy->source);
    } else if (status == 407) {
        SAY(ret->reason, "the proxy %s %s (407)", proxy->shown,
            proxy->authorization ? "did not accept the user and password" : "wants a user and password");
        SAY(ret->cure,
            "write them as http://USER:PASSWORD@HOST:PORT in %s. Only Basic authentication is supported",
            proxy->source);
    } else if (status >= 500) {
        SAY(ret->reason, "the proxy %s could not reach it (%u)", proxy->shown, status);
    } else {
        SAY(ret->reason, "the proxy %s refused it (%u)", proxy->shown, status);
        SAY(ret->cure,
            "ask whoever runs the proxy; or, if it needs none, add %s to NO_PROXY or to network.proxy's "
            "`except`",
            ret->target);
    }
}
