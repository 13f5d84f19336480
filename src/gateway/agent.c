#include "gateway/agent.h"

#include <sys/socket.h>

#include "base/text.h"
#include "gateway/host_key.h"
#include "policy/ssh.h"

enum { CLIENTS_MAX = 64, READ_BYTES = 4096, BUFFER_MAX = 4 + SSH_MESSAGE_MAX + READ_BYTES };

/* One request at a time goes round these states. Only the socket that the state names is watched. */
struct client {
    enum { FREE, READING, CONNECTING, ASKING, AWAITING, ANSWERING } state;
    struct gateway *g;
    struct watch *inside, *outside;
    struct buf requests, reply, unsent;
    struct ssh_session session;
    bool listing, binding; /* what the request was, if it was not for a signature */
};

struct agent {
    struct ssh_policy policy;
    struct channel line;
    struct watch *watch;
    struct client clients[CLIENTS_MAX];
};

static void refuse(const struct gateway *g, const char *target, const char *reason)
{
    struct decision d = { .kind = "ssh", .rule = "the SSH agent's filter" };

    text_format(d.target, sizeof d.target, "%s", target);
    text_format(d.reason, sizeof d.reason, "%s", reason);
    gateway_report(g, &d);
}

static void drop(struct client *c)
{
    watch_free(c->inside);
    watch_free(c->outside);
    buf_free(&c->requests);
    buf_free(&c->reply);
    buf_free(&c->unsent);
    *c = (struct client){ FREE };
}

/* The steps return 1 to go on, 0 to wait, or a negative errno to drop the client. */

static int wait_or_fail(struct watch *w, int event, struct error *err)
{
    if (errno != EAGAIN)
        return error_sys(err, "the connection failed");
    watch_want(w, event);
    return 0;
}

static int receive(struct watch *w, struct buf *into, struct slice *ret, struct error *err)
{
    int found;

    while ((found = ssh_message_find(buf_slice(into), ret, err)) == 0) {
        uint8_t bytes[READ_BYTES];
        ssize_t n = recv(w->fd, bytes, sizeof bytes, 0);

        if (n <= 0)
            return n < 0 ? wait_or_fail(w, WATCH_READ, err) : error_set(err, -EPIPE, "it hung up");
        buf_add(into, slice_from(bytes, (size_t)n));
        if (buf_check(into, err) < 0)
            return err->code;
    }
    watch_want(w, 0);
    return found;
}

static int flush(struct watch *w, struct buf *bytes, struct error *err)
{
    if (buf_check(bytes, err) < 0)
        return err->code;
    while (bytes->len > 0) {
        ssize_t n = send(w->fd, bytes->data, bytes->len, MSG_NOSIGNAL);
        if (n < 0)
            return wait_or_fail(w, WATCH_WRITE, err);
        buf_consume(bytes, (size_t)n);
    }
    watch_want(w, 0);
    return 1;
}

static int answer(struct client *c, struct slice message)
{
    buf_truncate(&c->unsent, 0);
    buf_add_counted(&c->unsent, 4, message);
    c->state = ANSWERING;
    return 1;
}

static int answer_briefly(struct client *c, uint8_t type)
{
    return answer(c, slice_from(&type, 1));
}

static int read_request(struct client *c, struct error *err)
{
    struct agent *a = c->g->agent;
    struct ssh_request request;
    struct slice message;
    struct decision d;
    int r = receive(c->inside, &c->requests, &message, err);

    if (r == -EMSGSIZE)
        refuse(c->g, "a request to the agent", err->text);
    if (r <= 0)
        return r;
    ssh_request_parse(message, &request);
    c->listing = request.kind == SSH_LIST;
    c->binding = request.kind == SSH_BIND;
    bool allowed = ssh_decide(&a->policy, &c->session, &request, host_key_verify, &d);
    if (*d.target)
        gateway_report(c->g, &d);
    buf_add_counted(&c->unsent, 4, message);
    buf_consume(&c->requests, 4 + message.len);
    if (!allowed)
        return answer_briefly(c, SSH_AGENT_FAILURE);

    c->state = c->outside ? ASKING : CONNECTING;
    if (!c->outside)
        gateway_tell(c->g, MSG_NEED_AGENT, (uint32_t)(c - a->clients), slice_of(""));
    return 1;
}

static bool is_named(const void *policy, const struct ssh_key *key)
{
    return strings_have(&((const struct ssh_policy *)policy)->keys, key->fingerprint);
}

static int read_reply(struct client *c, struct error *err)
{
    AUTO_BUF keys = BUF_INIT(SSH_MESSAGE_MAX);
    struct slice message;
    int r = receive(c->outside, &c->reply, &message, err);

    if (r <= 0)
        return r;
    if (c->binding) /* which not every agent knows */
        r = answer_briefly(c, SSH_AGENT_SUCCESS);
    else if (c->listing && ssh_identities_filter(message, is_named, &c->g->agent->policy, &keys))
        r = answer(c, buf_slice(&keys));
    else if (!c->listing && message.ptr[0] == SSH_AGENT_SIGN_RESPONSE)
        r = answer(c, message);
    else
        r = answer_briefly(c, SSH_AGENT_FAILURE);
    buf_truncate(&c->reply, 0);
    return r;
}

static int step(struct client *c, struct error *err)
{
    int r = 0;

    switch (c->state) {
    case READING:
        return read_request(c, err);
    case ASKING:
        r = flush(c->outside, &c->unsent, err);
        c->state = r > 0 ? AWAITING : ASKING;
        return r;
    case AWAITING:
        return read_reply(c, err);
    case ANSWERING:
        r = flush(c->inside, &c->unsent, err);
        if (r <= 0)
            return r;
        /* The next request waits for the next turn, so that a flood of them starves nobody. */
        c->state = READING;
        watch_want(c->inside, c->requests.len > 0 ? WATCH_READ | WATCH_WRITE : WATCH_READ);
        return 0;
    default:
        return 0;
    }
}

static void advance(void *owner)
{
    struct client *c = owner;
    struct error err;
    int r;

    while ((r = step(c, &err)) > 0)
        continue;
    if (r < 0)
        drop(c);
}

/* A client is never dropped while it is CONNECTING, so its number still means the same one. */
static void take_connection(void *owner)
{
    struct gateway *g = owner;
    struct error err;
    struct msg m;

    if (channel_receive(&g->agent->line, &m, &err) < 0) {
        if (err.code == -EPIPE)
            watch_want(g->agent->watch, 0);
        return;
    }
    AUTO_FD fd = m.fd;
    if (m.number >= CLIENTS_MAX || g->agent->clients[m.number].state != CONNECTING)
        return;

    struct client *c = &g->agent->clients[m.number];
    if (m.type != MSG_AGENT) {
        text_format(err.text, sizeof err.text, "%.*s", SLICE_ARGS(m.body));
    } else if (watch_new(&g->loop, fd_move(&fd), advance, c, &c->outside, &err) == 0) {
        c->state = ASKING;
        advance(c);
        return;
    }
    refuse(g, "a request to the agent", err.text);
    drop(c);
}

int agent_open(struct gateway *g, int line, struct error *err)
{
    AUTO_FD owned = line;
    AUTO_BUF bytes = BUF_INIT(64 * MIB);
    struct agent *a = arena_alloc(g->arena, sizeof *a);

    if (!a)
        return error_nomem(err);
    a->line = (struct channel){ line, PARTY_GATEWAY, PARTY_SUPERVISOR };
    if (channel_expect_file(&a->line, MSG_SSH_POLICY, &bytes, err) < 0 ||
        ssh_policy_decode(g->arena, buf_slice(&bytes), &a->policy, err) < 0 ||
        watch_new(&g->loop, fd_move(&owned), take_connection, g, &a->watch, err) < 0)
        return err->code;
    watch_want(a->watch, WATCH_READ);
    g->agent = a;
    return 0;
}

void agent_add_client(struct gateway *g, int fd)
{
    AUTO_FD owned = fd;
    struct client *c = NULL;
    struct error err;

    for (size_t i = 0; g->agent && !c && i < CLIENTS_MAX; i++)
        if (g->agent->clients[i].state == FREE)
            c = &g->agent->clients[i];
    if (!c) {
        text_format(err.text, sizeof err.text, "the agent already has its limit of %d connections",
                    CLIENTS_MAX);
    } else if (watch_new(&g->loop, fd_move(&owned), advance, c, &c->inside, &err) == 0) {
        c->state = READING;
        c->g = g;
        c->requests.max = c->reply.max = c->unsent.max = BUFFER_MAX;
        watch_want(c->inside, WATCH_READ);
        return;
    }
    refuse(g, "a connection to the agent", err.text);
}
