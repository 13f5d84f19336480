#include "gateway/connection.h"

#include <linux/netfilter_ipv4.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "gateway/approval.h"
#include "gateway/callers.h"
#include "gateway/http/front.h"
#include "gateway/meter.h"
#include "gateway/reach.h"
#include "gateway/refusal.h"
#include "gateway/relay.h"
#include "gateway/rules.h"
#include "gateway/steering.h"
#include "policy/decide.h"
#include "proto/hello.h"

enum { EXPLANATION_MAX = 12 * 1024 };

/* A phase's step returns the phase to go on in. */
enum phase { REACHING, RELAYING, REFUSING, OVER };

struct connection {
    TAILQ_ENTRY(connection) link;
    struct gateway *g;
    enum { TO_OUTSIDE, TO_HOST_PORT, TO_PUBLISHED_PORT } route;
    enum phase phase;
    bool reported;
    struct flow flow;
    char tls_name[HOST_NAME_BYTES]; /* what its handshake has named */

    struct watch *client, *server;
    struct timer *timer;
    struct reach reach;
    struct relay relay;
    struct refusal refusal;
};

static void wake(void *owner);

static void report(struct connection *c, const struct decision *d)
{
    if (c->route != TO_PUBLISHED_PORT)
        gateway_report(c->g, d);
    c->reported = true;
}

/* For a target that has been found allowed. The words are made again, rather than kept all this while. */
static void report_allowed(struct connection *c, struct decision *ret)
{
    (void)net_decide(&c->g->policy, &c->reach.target, ret);
    report(c, ret);
}

static enum phase refuse(struct connection *c, enum refusal_cause cause, const struct buf *text)
{
    relay_spare(c->client->fd);
    if (c->server)
        relay_spare(c->server->fd);
    refusal_start(&c->refusal, c->client, c->timer, cause, buf_slice(text), buf_slice(&c->relay.client.held));
    relay_stop(&c->relay);
    watch_free(MOVE(c->server));
    return REFUSING;
}

static enum phase deny(struct connection *c, const struct decision *d)
{
    AUTO_BUF text = BUF_INIT(EXPLANATION_MAX);

    report(c, d);
    buf_add_text(&text, "paddock: ");
    decision_explain(d, &text);
    return refuse(c, REFUSAL_DENIED, &text);
}

static enum phase give_up(struct connection *c, const char *cause)
{
    AUTO_BUF text = BUF_INIT(EXPLANATION_MAX);
    struct decision d;

    report_allowed(c, &d);
    if (c->route == TO_PUBLISHED_PORT)
        buf_printf(&text, "paddock: cannot reach port %u in the sandbox: %s\n", c->reach.target.port, cause);
    else
        buf_printf(&text, "paddock: %s is allowed, but cannot be reached: %s\n", d.target, cause);
    return refuse(c, REFUSAL_UNREACHABLE, &text);
}

static bool lets_pass(void *owner, size_t from_client)
{
    struct connection *c = owner;
    struct decision d, about;

    if (rules_let_flow(c->g, c->flow, from_client, &d))
        return true;
    net_deny(&c->reach.target, "", &about);
    memcpy(about.rule, d.rule, sizeof d.rule);
    memcpy(about.cure, d.cure, sizeof d.cure);
    text_format(about.reason, sizeof about.reason, "it was cut, since %.600s", d.reason);
    report(c, &about);
    return false;
}

static enum phase step_reach(struct connection *c)
{
    struct decision d;
    struct error err;
    enum reach_result result = reach_step(&c->reach, &c->server, &d, &err);

    if (result == REACH_WAITING)
        return REACHING;
    if (result != REACH_CONNECTED)
        return result == REACH_DENIED ? deny(c, &d) : give_up(c, err.text);
    if (c->route != TO_PUBLISHED_PORT && !net_decide(&c->g->policy, &c->reach.target, &d))
        return deny(c, &d); /* the policy has changed meanwhile */
    report(c, &d);
    relay_start(&c->relay, c->client, c->server, c->route == TO_OUTSIDE ? HELLO_BYTES_MAX : 0);
    c->relay.lets_pass = lets_pass;
    c->relay.owner = c;
    if (c->route != TO_PUBLISHED_PORT) {
        struct traffic *traffic = meter_for(&c->reach.target);
        traffic->connections++;
        c->relay.client.meter = &traffic->sent;
        c->relay.server.meter = &traffic->received;
    }
    return RELAYING;
}

/* To dial an inspected host by its address must not be a way round its rules. */
static bool evades_inspection(const struct connection *c, const char *name, struct decision *ret)
{
    struct net_target named = { .port = c->reach.target.port, .program = c->reach.target.program };
    struct error not_a_name;

    if (*c->reach.target.name || host_name_parse(slice_of(name), named.name, &not_a_name) < 0 ||
        stages_for(c->g, &named) == 0)
        return false;
    net_deny(&c->reach.target, "", ret);
    text_format(ret->reason, sizeof ret->reason,
                "its TLS handshake names %s, which is inspected, and must be dialled by name", named.name);
    return true;
}

/* Nor must it be a way round the history rules. */
static bool is_admitted_by_name(struct connection *c, const char *name, struct decision *ret)
{
    struct net_target named = { .port = c->reach.target.port, .program = c->reach.target.program };
    struct error not_a_name;

    return host_name_parse(slice_of(name), named.name, &not_a_name) < 0 ||
           text_is(named.name, c->reach.target.name) || rules_admit_as_claimed(c->g, &named, &c->flow, ret);
}

static enum phase judge_first_bytes(struct connection *c)
{
    const struct relay_end *client = &c->relay.client;
    struct decision d;
    struct hello hello;
    struct error fault;

    if (buf_check(&client->held, &fault) < 0 ||
        hello_parse(buf_slice(&client->held), client->held_all, &hello, &fault) < 0) {
        net_deny_tls(&c->reach.target, fault.text, &d);
        return deny(c, &d);
    }
    if (hello.kind == HELLO_INCOMPLETE)
        return RELAYING;
    if (*hello.name && !net_decide_tls_name(&c->g->policy, &c->reach.target, slice_of(hello.name), &d))
        return deny(c, &d);
    if (*hello.name && (evades_inspection(c, hello.name, &d) || !is_admitted_by_name(c, hello.name, &d)))
        return deny(c, &d);
    TEXT_JOIN(c->tls_name, sizeof c->tls_name, hello.name);
    relay_release(&c->relay);
    return relay_step(&c->relay) ? RELAYING : OVER;
}

static enum phase step_relay(struct connection *c)
{
    if (!relay_step(&c->relay))
        return OVER;
    return c->relay.client.flow == FLOW_HELD ? judge_first_bytes(c) : RELAYING;
}

static enum phase step_refusal(struct connection *c)
{
    return refusal_step(&c->refusal) ? REFUSING : OVER;
}

static void connection_free(struct connection *c)
{
    TAILQ_REMOVE(&c->g->connections, c, link);
    c->g->n_connections--;
    reach_stop(&c->reach);
    relay_stop(&c->relay);
    refusal_stop(&c->refusal);
    timer_free(c->timer);
    watch_free(c->client);
    watch_free(c->server);
    free(c);
}

/* Goes as far as it can without waiting. May free `c`. */
static void run(struct connection *c, enum phase next)
{
    static enum phase (*const steps[OVER])(struct connection *) = {
        [REACHING] = step_reach,
        [RELAYING] = step_relay,
        [REFUSING] = step_refusal,
    };

    do {
        c->phase = next;
        next = steps[c->phase](c);
    } while (next != c->phase && next != OVER);
    if (next == OVER)
        connection_free(c);
}

static void wake(void *owner)
{
    struct connection *c = owner;

    run(c, c->phase);
}

/* Where the client meant to go: from before the redirect, if there was one. */
static bool find_target(struct gateway *g, int fd, struct net_target *ret)
{
    union endpoint local = { 0 }, original;

    if (getsockname(fd, &local.any, &(socklen_t){ sizeof local }) < 0)
        return false;
    int level = local.any.sa_family == AF_INET ? SOL_IP : SOL_IPV6; /* the option's number is the same */
    bool tracked = getsockopt(fd, level, SO_ORIGINAL_DST, &original, &(socklen_t){ sizeof original }) == 0;
    *ret = (struct net_target){ 0 };
    if (!addr_from_socket(tracked ? &original.any : &local.any, &ret->address, &ret->port))
        return false;

    callers_find(g, fd, &ret->address, ret->port, &ret->program);

    const char *name = names_find(&g->names, &ret->address);
    ret->has_address = !name;
    return !name || slice_to_text(slice_of(name), ret->name, sizeof ret->name);
}

static int check_room(const struct gateway *g, int fd, struct error *err)
{
    if (g->n_connections < CONNECTIONS_MAX)
        return 0;
    relay_abort(fd);
    return error_set(err, -EMFILE, "the limit of %d open connections is reached", CONNECTIONS_MAX);
}

/* Takes `fd`, even on failure. */
static int connection_new(struct gateway *g, int fd, const struct net_target *target, struct connection **ret,
                          struct error *err)
{
    AUTO_FD owned = fd;

    if (check_room(g, fd, err) < 0)
        return err->code;
    struct connection *c = malloc(sizeof *c);
    if (!c)
        return error_nomem(err);
    *c = (struct connection){ .g = g };
    TAILQ_INSERT_TAIL(&g->connections, c, link);
    g->n_connections++;
    if (timer_new(&g->loop, wake, c, &c->timer, err) < 0 ||
        watch_new(&g->loop, fd_move(&owned), wake, c, &c->client, err) < 0) {
        connection_free(c);
        return err->code;
    }
    reach_init(&c->reach, g, target, c->timer, wake, c);
    *ret = c;
    return 0;
}

/* Takes `fd`, even on failure. A target that is denied is never relayed, so it is refused in the usual way.
 */
static int add_outbound(struct gateway *g, int fd, const struct net_target *target,
                        const struct decision *refusal, struct error *err)
{
    AUTO_FD owned = fd;
    struct connection *c;
    struct decision d, denial;
    struct flow flow = { 0 };

    bool inspected = stages_for(g, target) != 0;
    bool allowed = !refusal && (inspected || g->policy.rules.len > 0) && net_decide(&g->policy, target, &d);
    bool admitted = !allowed || rules_admit(g, target, &flow, &denial);
    if (inspected && allowed && admitted)
        return check_room(g, fd, err) < 0 ? err->code : front_add(g, fd_move(&owned), target, &d, err);
    if (connection_new(g, fd_move(&owned), target, &c, err) < 0)
        return err->code;
    c->route = net_target_is_loopback(target) ? TO_HOST_PORT : TO_OUTSIDE;
    c->flow = flow;
    run(c, refusal ? deny(c, refusal) : admitted ? REACHING : deny(c, &denial));
    return 0;
}

void connection_resume(struct gateway *g, int fd, const struct net_target *target,
                       const struct decision *denial)
{
    struct decision d;
    struct error err;

    if (add_outbound(g, fd, target, denial, &err) < 0) {
        net_deny(target, err.text, &d);
        gateway_report(g, &d);
    }
}

void connection_add_outbound(struct gateway *g, int fd)
{
    struct net_target target;

    if (!find_target(g, fd, &target))
        fd_close(&fd);
    else if (!approval_hold_connection(g, fd, &target))
        connection_resume(g, fd, &target, NULL);
}

void connection_add_inbound(struct gateway *g, int fd)
{
    struct net_target target = { .has_address = true };
    union endpoint local = { 0 };
    struct connection *c;
    struct error err;

    if (getsockname(fd, &local.any, &(socklen_t){ sizeof local }) < 0 ||
        !addr_from_socket(&local.any, &target.address, &target.port)) {
        fd_close(&fd);
    } else if (connection_new(g, fd, &target, &c, &err) == 0) {
        c->route = TO_PUBLISHED_PORT;
        c->reach.dial.inside = true;
        run(c, REACHING);
    }
}

static void cut(struct connection *c)
{
    relay_abort(c->client->fd);
    if (c->server)
        relay_abort(c->server->fd);
    connection_free(c);
}

static bool may_go_on(const struct connection *c, struct decision *ret)
{
    const struct net_target *t = &c->reach.target;

    if (!steering_lets_stay(c->g, t, 0, ret))
        return false;
    return !*c->tls_name || net_decide_tls_name(&c->g->policy, t, slice_of(c->tls_name), ret);
}

void connections_review(struct gateway *g)
{
    for (struct connection *c = TAILQ_FIRST(&g->connections), *next; c; c = next) {
        struct decision d;

        next = TAILQ_NEXT(c, link);
        if (c->route != TO_PUBLISHED_PORT && c->phase != REFUSING && !may_go_on(c, &d)) {
            report(c, &d);
            cut(c);
        }
    }
}

void connections_cut_inbound(struct gateway *g, uint16_t port)
{
    for (struct connection *c = TAILQ_FIRST(&g->connections), *next; c; c = next) {
        next = TAILQ_NEXT(c, link);
        if (c->route == TO_PUBLISHED_PORT && c->reach.target.port == port)
            cut(c);
    }
}

static bool owes(const struct connection *c)
{
    bool inbound = c->route == TO_PUBLISHED_PORT;
    int unread = 0;

    if (c->phase == REACHING && !c->reach.lookup)
        return !inbound && ioctl(c->client->fd, FIONREAD, &unread) == 0 && unread > 0;
    if (c->phase == RELAYING)
        return (inbound ? c->relay.server.flow : c->relay.client.flow) != FLOW_DONE;
    return c->phase == REACHING;
}

bool connections_owe(const struct gateway *g)
{
    for (const struct connection *c = TAILQ_FIRST(&g->connections); c; c = TAILQ_NEXT(c, link))
        if (owes(c))
            return true;
    return false;
}

void connections_abandon(struct gateway *g)
{
    for (struct connection *c = TAILQ_FIRST(&g->connections), *next; c; c = next) {
        struct decision d;

        next = TAILQ_NEXT(c, link);
        if (!c->reported)
            report_allowed(c, &d);
        /* A plain close would pass a stream that was cut short for a whole one. */
        if (c->phase == RELAYING && owes(c))
            relay_abort(c->route == TO_PUBLISHED_PORT ? c->client->fd : c->server->fd);
        connection_free(c);
    }
}
