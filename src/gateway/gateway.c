#include "gateway/gateway.h"

#include <stdlib.h>

#include "base/file.h"
#include "gateway/agent.h"
#include "gateway/approval.h"
#include "gateway/authority.h"
#include "gateway/callers.h"
#include "gateway/connection.h"
#include "gateway/http/transit.h"
#include "gateway/meter.h"
#include "gateway/rules.h"
#include "gateway/source.h"
#include "gateway/stages/turnstile.h"
#include "gateway/stages/vault.h"
#include "gateway/steering.h"

enum { GRACE_MS = 2000 };

/* Decisions that have not been sent yet. */
static struct buf reports = BUF_INIT(MSG_BODY_MAX);

void gateway_die(const struct gateway *g, const struct error *why)
{
    channel_send_failure(&g->supervisor, why);
    _exit(EXIT_FAILURE);
}

void gateway_tell(const struct gateway *g, enum msg_type type, uint32_t number, struct slice body)
{
    struct error err;

    if (channel_send(&g->supervisor, (struct msg){ type, number, body, -1 }, &err) < 0)
        gateway_die(g, &err);
}

void gateway_flush_reports(const struct gateway *g)
{
    struct error err;

    if (buf_check(&reports, &err) < 0)
        gateway_die(g, &err);
    if (reports.len > 0)
        gateway_tell(g, MSG_DECISION, 0, buf_slice(&reports));
    buf_truncate(&reports, 0);
}

void gateway_gather_report(const struct gateway *g, const struct decision *d)
{
    if (reports.len + DECISION_BYTES_MAX > reports.max)
        gateway_flush_reports(g);
    decision_encode(d, &reports);
}

void gateway_report(const struct gateway *g, const struct decision *d)
{
    gateway_gather_report(g, d);
    gateway_flush_reports(g);
}

static int receive_policy(struct gateway *g, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(256 * MIB);

    if (channel_expect_file(&g->supervisor, MSG_NET_POLICY, &bytes, err) < 0)
        return err->code;
    return net_policy_decode(g->arena, buf_slice(&bytes), &g->policy, err);
}

static int read_bindings(struct gateway *g, struct slice bytes, struct error *err)
{
    if (bindings_decode(g->arena, bytes, &g->bindings, err) < 0 ||
        (g->policy.permissive && bindings_keep_closed(&g->bindings, &g->policy, err) < 0))
        return err->code;
    return vault_open(g, err);
}

static int read_proxies(struct gateway *g, struct slice bytes, struct error *err)
{
    return proxies_decode(g->arena, bytes, &g->proxies, err);
}

static int read_anchors(struct gateway *g, struct slice bytes, struct error *err)
{
    return anchors_decode(g->arena, bytes, &g->anchors, err);
}

static int make_authority(struct gateway *g, struct slice nothing, struct error *err)
{
    AUTO_BUF certificate = BUF_INIT(MSG_BODY_MAX);

    (void)nothing;
    if (authority_start(g, &certificate, err) < 0)
        return err->code;
    gateway_tell(g, MSG_AUTHORITY, 0, buf_slice(&certificate));
    return 0;
}

/* The settings that a run may or may not have. Their bytes, if any, come as a file. */
static int (*const readers[MSG_TYPES])(struct gateway *, struct slice, struct error *) = {
    [MSG_BINDINGS] = read_bindings,
    [MSG_PROXIES] = read_proxies,
    [MSG_ANCHORS] = read_anchors,
    [MSG_MAKE_AUTHORITY] = make_authority,
};

static int read_setting(struct gateway *g, enum msg_type type, int fd, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(256 * MIB);

    return fd >= 0 && fd_read_all(fd, &bytes, err) < 0 ? err->code : readers[type](g, buf_slice(&bytes), err);
}

static int receive_sockets(struct gateway *g, struct error *err)
{
    for (;;) {
        struct msg m;

        if (channel_receive(&g->supervisor, &m, err) < 0)
            return err->code;
        AUTO_FD fd = m.fd;
        if (m.type == MSG_SERVE)
            return g->policy.history || g->policy.rules.len == 0
                       ? 0
                       : error_set(err, -EBADMSG, "the rules came without their memory");
        if (m.type == MSG_HISTORY) {
            if (rules_take(g, m.number, fd_move(&fd), err) < 0)
                return err->code;
            continue;
        }
        if (m.type == MSG_STAMP_LINE) {
            if (rules_take_stamp_line(g, fd_move(&fd), err) < 0)
                return err->code;
            continue;
        }
        if (readers[m.type]) {
            if (read_setting(g, m.type, fd, err) < 0)
                return err->code;
            continue;
        }
        if (m.type != MSG_SOCKET || m.number >= SOCKET_ROLES)
            return error_set(err, -EBADMSG, "message %u arrived in place of a socket", m.type);
        if (m.number == SOCKET_CALLERS || m.number == SOCKET_TABLE) {
            if (callers_take(g, m.number, fd_move(&fd), err) < 0)
                return err->code;
            continue;
        }
        if (m.number == SOCKET_MAKER)
            g->maker = (struct channel){ .fd = fd_move(&fd), .self = PARTY_GATEWAY, .peer = PARTY_INIT };
        else if ((m.number == SOCKET_AGENT_LINE ? agent_open(g, fd_move(&fd), err)
                                                : source_add(g, m.number, fd_move(&fd), err)) < 0)
            return err->code;
    }
}

static void stop_loop(void *owner)
{
    uv_stop(owner);
}

/* What the supervisor may say while the run goes on. */
static int hear(struct gateway *g, struct msg m, struct error *err)
{
    if (m.type == MSG_SOCKET &&
        (m.number == SOCKET_PUBLISH || m.number == SOCKET_HOST_PORT || m.number == SOCKET_CAPTURE))
        return source_add(g, m.number, m.fd, err);
    if (m.type == MSG_NET_POLICY)
        return steering_take_policy(g, m.fd, err);
    if (m.type == MSG_VERDICT)
        return approvals_hear(g, m, err);
    if (m.type == MSG_CUT_PORT) {
        connections_cut_inbound(g, (uint16_t)m.number);
        return 0;
    }
    if (m.type == MSG_COUNT) {
        meter_report(g);
        return 0;
    }
    if (m.type == MSG_UNPUBLISH) {
        sources_unpublish(g, (uint16_t)m.number);
        return 0;
    }
    return turnstile_hear(g, m, err);
}

/* Returns at MSG_FINISH, or fails at once if the supervisor is gone. */
static int serve(struct gateway *g, struct error *err)
{
    struct watch *supervisor;
    struct msg m;

    /* A copy, since a failure would close it before it could be told. */
    int copy = fcntl(g->supervisor.fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_sys(err, "cannot set up the channel");
    if (watch_new(&g->loop, copy, stop_loop, &g->loop, &supervisor, err) < 0)
        return err->code;
    /* Blocking again, so that a slow log holds the network up rather than losing decisions. */
    if (fcntl(supervisor->fd, F_SETFL, 0) < 0)
        return error_sys(err, "cannot set up the channel");
    if (channel_say(&g->supervisor, MSG_READY, 0, err) < 0)
        return err->code;

    watch_want(supervisor, WATCH_READ);
    do {
        (void)uv_run(&g->loop, UV_RUN_DEFAULT);
        if (channel_receive(&g->supervisor, &m, err) < 0 || (m.type != MSG_FINISH && hear(g, m, err) < 0))
            return err->code;
    } while (m.type != MSG_FINISH);
    watch_want(supervisor, 0);
    return 0;
}

/* A program may write and exit without waiting for an answer, and expect its bytes to arrive. */
static int finish(struct gateway *g, struct error *err)
{
    AUTO(timer) grace = NULL;

    if (timer_new(&g->loop, stop_loop, &g->loop, &grace, err) < 0)
        return err->code;
    g->finishing = true;
    approvals_close(g);
    timer_set(grace, GRACE_MS);
    while (turnstiles_are_busy(g) ||
           (!grace->expired && (!sources_drain(g) || connections_owe(g) || inspection_owes(&g->inspection))))
        (void)uv_run(&g->loop, UV_RUN_ONCE);
    connections_abandon(g);
    transits_abandon(&g->inspection);
    gateway_flush_reports(g);
    meter_report(g);
    return 0;
}

int gateway_run(struct gateway *g, struct error *err)
{
    int r = uv_loop_init(&g->loop);

    if (r < 0)
        return error_set(err, r, "cannot make an event loop: %s", uv_strerror(r));
    TAILQ_INIT(&g->connections);
    inspection_init(&g->inspection, &g->loop);
    g->maker.fd = -1;
    g->names.arena = g->arena = arena_new();
    if (!g->arena)
        return error_nomem(err);
    if (receive_policy(g, err) < 0 || receive_sockets(g, err) < 0 || serve(g, err) < 0)
        return err->code;
    return finish(g, err);
}
