/* The supervisor's side of the network: it starts the gateway, and records what that decides. */
#include "run/state.h"

#include <sys/wait.h>

#include "base/text.h"
#include "run/host_ports.h"
#include "run/question.h"
#include "run/say.h"

enum { FINISH_MS = 5000 }; /* well over the gateway's own grace period */

/* If the gateway failed first, what it said is worth more than our broken pipe. */
static int blame_gateway(struct run *r, struct error *err)
{
    struct msg m;

    if (err->code == -EPIPE && channel_receive(&r->gateway.channel, &m, err) == 0)
        return error_set(err, -EPIPE, "the gateway ended while starting");
    return error_wrap(err, "cannot start the gateway");
}

int run_gateway_start(struct run *r, struct error *err)
{
    AUTO_BUF policy = BUF_INIT(PLAN_BYTES_MAX);

    net_policy_encode(&r->setting->net, &policy);
    if (buf_check(&policy, err) < 0 ||
        spawn_gateway(r->programs.items[PROGRAM_GATEWAY], &r->gateway, err) < 0 ||
        channel_send_file(&r->gateway.channel, MSG_NET_POLICY, buf_slice(&policy), err) < 0)
        return blame_gateway(r, err);
    if (host_ports_publish(&r->setting->net.publish, &r->gateway.channel, err) < 0)
        return err->code == -EPIPE ? blame_gateway(r, err) : err->code;
    return 0;
}

int run_gateway_take(struct run *r, struct msg m, struct error *err)
{
    int sent = channel_send(&r->gateway.channel, m, err);

    /* Ours is closed at once, so that the sandbox's network dies with the gateway. */
    fd_close(&m.fd);
    return sent < 0 ? blame_gateway(r, err) : 0;
}

static int send_bindings(struct run *r, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(PLAN_BYTES_MAX);

    bindings_encode(r->setting->bindings, &bytes);
    if (buf_check(&bytes, err) < 0 ||
        (r->setting->net.permissive && bindings_keep_closed(r->setting->bindings, &r->setting->net, err) < 0))
        return err->code;
    return bytes.len > 0 ? channel_send_file(&r->gateway.channel, MSG_BINDINGS, buf_slice(&bytes), err) : 0;
}

int run_gateway_await(struct run *r, struct error *err)
{
    struct msg m;

    if (send_bindings(r, err) < 0 || channel_say(&r->gateway.channel, MSG_SERVE, 0, err) < 0)
        return blame_gateway(r, err);
    return channel_expect(&r->gateway.channel, MSG_READY, &m, err) < 0
               ? error_wrap(err, "cannot start the gateway")
               : 0;
}

static void summarise(struct run *r, const struct decision *d)
{
    if ((!d->allow || (d->audited && !r->options->permissive)) && !denials_are_quiet(&r->setting->policy, d))
        denials_add(&r->denials, d);
}

static int note(struct run *r, const struct decision *d, struct error *err)
{
    summarise(r, d);
    return record_decision(&r->record, d, err);
}

static int note_batch(struct run *r, struct slice encoded, struct error *err)
{
    struct decision d;

    while (encoded.len > 0) {
        if (decision_decode(&encoded, &d, err) < 0 || record_gather(&r->record, &d, err) < 0)
            return err->code;
        summarise(r, &d);
    }
    return record_flush(&r->record, err);
}

/* A refusal on the sandbox's own loopback is a denial only if the host has the service that was meant. */
static int note_refusal(struct run *r, uint16_t port, struct error *err)
{
    struct decision d;
    char target[32];

    if (published_has(&r->published, port) || !host_port_is_served(port))
        return 0;
    text_format(target, sizeof target, "localhost:%u", port);
    if (question_decide(&r->plan, &r->setting->net, QUESTION_CONNECT, slice_of(target), &d, err) < 0)
        return err->code;
    return d.allow ? 0 : note(r, &d, err);
}

static int hear(struct run *r, struct error *err)
{
    struct msg m;

    if (channel_receive(&r->gateway.channel, &m, err) < 0)
        return err->code;
    fd_close(&m.fd);
    if (m.type == MSG_PORT_REFUSED && m.number > 0 && m.number <= UINT16_MAX)
        return note_refusal(r, (uint16_t)m.number, err);
    if (m.type == MSG_NEED_AGENT)
        return run_agent_connect(r, m.number, err);
    if (m.type == MSG_LOGIN_LOCK || m.type == MSG_LOGIN_SAVE || m.type == MSG_LOGIN_RELEASE)
        return logins_hear(&r->logins, m, err);
    if (m.type == MSG_ASK)
        return run_approval_ask(r, m, err);
    if (m.type == MSG_TRAFFIC)
        return run_traffic_take(r, m.body, err);
    if (m.type == MSG_READY && r->steering.in_force < r->steering.changes) {
        run_steer_confirm(r);
        return 0;
    }
    if (m.type == MSG_FINISH)
        return error_set(err, -ESHUTDOWN, "it has finished");
    if (m.type != MSG_DECISION)
        return error_set(err, -EBADMSG, "the gateway sent message %u out of turn", m.type);
    return note_batch(r, m.body, err);
}

/* Returns its wait status. */
static int end_gateway(struct run *r)
{
    struct error unlogged;
    int status = 0;

    (void)kill(r->gateway.pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(r->gateway.pid, &status, 0));

    /* It has acted on the decisions that we have not read yet, and may have spent a token. */
    for (struct msg m; channel_receive(&r->gateway.channel, &m, &unlogged) == 0;) {
        fd_close(&m.fd);
        if ((m.type == MSG_DECISION && note_batch(r, m.body, &unlogged) < 0) ||
            (m.type == MSG_LOGIN_SAVE && logins_hear(&r->logins, m, &unlogged) < 0))
            continue;
    }
    logins_release(&r->logins);
    fd_close(&r->gateway.channel.fd);
    return status;
}

/* What cannot be judged or recorded is not let through: the gateway holds the only way out. */
static void close_network(struct run *r, struct error *err)
{
    char text[sizeof err->text + 100];
    int status = end_gateway(r);

    if (err->code != -EPIPE)
        text_format(text, sizeof text, "the gateway was stopped, so the network is closed: %s", err->text);
    else if (WIFSIGNALED(status))
        text_format(text, sizeof text, "the gateway died (%s), so the network is closed",
                    strsignal(WTERMSIG(status)));
    else
        text_format(text, sizeof text, "the gateway ended with status %d, so the network is closed",
                    WEXITSTATUS(status));
    say("%s", text);
    if (record_event(&r->record, "gateway", text, err) < 0)
        return; /* it has been said */
}

void run_gateway_listen(struct run *r)
{
    struct error err;

    if (hear(r, &err) < 0)
        close_network(r, &err);
}

void run_gateway_retry(struct run *r)
{
    struct error err;

    if (logins_retry(&r->logins, &err) < 0)
        close_network(r, &err);
}

void run_gateway_dismiss(struct run *r)
{
    struct error err;

    if (r->gateway.channel.fd < 0 || r->gateway_is_dismissed)
        return;
    r->gateway_is_dismissed = true;
    if (channel_say(&r->gateway.channel, MSG_FINISH, 0, &err) == 0)
        return;
    if (err.code != -EPIPE)
        close_network(r, &err);

    /* It has died, which is said after its last words have been heard. */
    while (r->gateway.channel.fd >= 0)
        run_gateway_listen(r);
}

void run_gateway_finish(struct run *r)
{
    struct error err;

    run_gateway_dismiss(r);

    struct pollfd fd = { r->gateway.channel.fd, POLLIN };
    if (fd.fd < 0)
        return;
    while (poll(&fd, 1, FINISH_MS + (logins_are_locked(&r->logins) ? TOKENS_TURN_S * 1000 : 0)) > 0) {
        if (hear(r, &err) == 0)
            continue;
        if (err.code != -ESHUTDOWN)
            close_network(r, &err);

        /* It is not reaped, since the kernel takes a while to free its memory. */
        logins_release(&r->logins);
        fd_close(&r->gateway.channel.fd);
        return;
    }
    (void)end_gateway(r);
}
