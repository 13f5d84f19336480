#include "run/state.h"

#include "policy/live.h"
#include "policy/managed/managed.h"
#include "policy/managed/network.h"
#include "sandbox/linux/network.h"
#include "sandbox/vm/bell.h"

struct change {
    struct run *r;
    enum steer what;
    struct net_policy next; /* shares what has not changed with the policy in force */
    struct net_rule rule;
    uint16_t port;
};

static int plan_rule(struct change *c, struct slice text, struct buf *remark, struct error *err)
{
    struct arena *a = c->r->setting->arena;

    if (live_rule_parse(a, text, c->what == STEER_DENY, c->r->steering.changes + 1, &c->rule, err) < 0)
        return err->code;
    if (c->r->plan.in_machine && c->rule.programs.len > 0)
        return error_set(err, -ENOTSUP, "`programs` cannot work under --vm: every connection is QEMU's");
    if (c->rule.scope && !c->r->plan.certificates.authority)
        return error_set(
            err, -ENOTSUP,
            "request rules need inspection, and this run began without it, so its programs trust "
            "no certificate of paddock's. Name the host alone, or put the rule in a policy and "
            "start anew");
    return live_rule_add(a, &c->next, &c->rule, remark, err);
}

static int plan_port(struct change *c, struct slice text, struct error *err)
{
    bool host_port = c->what == STEER_HOST_PORT || c->what == STEER_NO_HOST_PORT;

    if (net_port_parse(text, &c->port, err) < 0)
        return err->code;

    const struct origin *by =
        ceilings_forbid_port(&c->next.ceilings, host_port ? KEY_HOST_PORTS : KEY_PUBLISH, c->port);
    if (by && (c->what == STEER_HOST_PORT || c->what == STEER_PUBLISH))
        return managed_refuse(by, err, "port %u", c->port);
    if (c->what == STEER_HOST_PORT && published_has_door(&c->r->published, c->port))
        return error_set(err, -EINVAL,
                         "port %u is or was published from this virtual machine. Choose another", c->port);
    if (c->what == STEER_HOST_PORT && published_has(&c->r->published, c->port))
        return error_set(err, -EINVAL, "port %u is published. First: paddock deny --publish %u", c->port,
                         c->port);
    if (c->what == STEER_PUBLISH &&
        (net_ports_have(&c->next.host_ports, c->port) || net_ports_have(&c->r->steering.listening, c->port)))
        return error_set(err, -EINVAL, "port %u is or was a host port in this run. Choose another", c->port);
    return host_port
               ? live_host_port(c->r->setting->arena, &c->next, c->port, c->what == STEER_HOST_PORT, err)
               : 0;
}

/* Changes nothing but c->next. */
static int plan_change(struct change *c, struct slice subject, struct buf *remark, struct error *err)
{
    struct arena *a = c->r->setting->arena;

    if (c->next.preset == NET_NONE && c->next.preset_origin.layer == LAYER_MANAGED)
        return managed_refuse(&c->next.preset_origin, err, "a network");
    if (c->next.preset == NET_NONE)
        return error_set(err, -ENETDOWN,
                         "this run has no network to change, since its preset is none. Start "
                         "it with --network locked");
    if (c->r->gateway.channel.fd < 0)
        return error_set(err, -ENETDOWN, "this run's gateway has ended, so its network stays closed");
    if (c->what == STEER_ALLOW || c->what == STEER_DENY)
        return plan_rule(c, subject, remark, err);
    if (c->what == STEER_ADMIT)
        return live_admit(a, &c->next, subject, err);
    if (c->what == STEER_GRANT)
        return strings_add(a, &c->next.granted, arena_copy(a, subject), err);
    return c->what == STEER_ONCE ? 0 : plan_port(c, subject, err);
}

/* A listener allows nothing by itself: the gateway judges what arrives there. */
static int open_listeners(const struct change *c, struct error *err)
{
    struct run *r = c->r;
    bool was_host_port = net_ports_have(&r->setting->net.host_ports, c->port);

    if (c->what == STEER_ALLOW && c->rule.first_port != 0)
        return spawn_listen(r->init.pid, network_capture_later, &r->gateway.channel, c->rule.first_port, err);
    if ((c->what != STEER_HOST_PORT && !(c->what == STEER_NO_HOST_PORT && was_host_port)) ||
        net_ports_have(&r->steering.listening, c->port))
        return 0;
    if (!was_host_port && r->plan.in_machine &&
        spawn_listen(r->init.pid, bell_host_port, NULL, c->port, err) < 0)
        return err->code;
    if (!was_host_port &&
        spawn_listen(r->init.pid, network_host_port_later, &r->gateway.channel, c->port, err) < 0)
        return err->code;

    struct net_port *kept = LIST_PUSH(r->setting->arena, &r->steering.listening);
    if (!kept)
        return error_nomem(err);
    kept->port = c->port;
    return 0;
}

static int record_change(const struct change *c, struct slice subject, struct error *err)
{
    static const char *const verbs[STEERS] = {
        [STEER_ALLOW] = "allow",
        [STEER_ADMIT] = "allow",
        [STEER_DENY] = "deny",
        [STEER_HOST_PORT] = "allow --host-port",
        [STEER_NO_HOST_PORT] = "deny --host-port",
        [STEER_PUBLISH] = "allow --publish",
        [STEER_NO_PUBLISH] = "deny --publish",
    };
    AUTO_BUF text = BUF_INIT(2 * (size_t)MSG_BODY_MAX);

    if (!verbs[c->what])
        return 0; /* the answer has a line of its own */
    buf_printf(&text, "%s %.*s", verbs[c->what], SLICE_ARGS(subject));
    return buf_check(&text, err) < 0 ? err->code
                                     : record_event(&c->r->record, "policy", buf_text(&text), err);
}

/* To publish may fail, so here the log comes second, and a port that it cannot record is dropped again. */
static int move_published(const struct change *c, struct slice subject, struct error *err)
{
    struct published *p = &c->r->published;

    if (c->what == STEER_NO_PUBLISH) {
        published_drop(p, c->port);
        if (channel_say(p->gateway, MSG_CUT_PORT, c->port, err) < 0)
            return err->code;
    } else if (published_add(p, c->port, 0, err) < 0) {
        return err->code;
    }
    if (record_change(c, subject, err) == 0)
        return 0;
    published_drop(p, c->port);
    return err->code;
}

static int send_policy(struct run *r, const struct net_policy *p, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(PLAN_BYTES_MAX);

    net_policy_encode(p, &bytes);
    if (buf_check(&bytes, err) < 0 ||
        channel_send_file(&r->gateway.channel, MSG_NET_POLICY, buf_slice(&bytes), err) < 0)
        return err->code;
    r->steering.changes++;
    return 0;
}

int run_steer(struct run *r, enum steer what, struct slice subject, struct buf *remark, struct error *err)
{
    struct change c = { r, what, r->setting->net };

    if (plan_change(&c, subject, remark, err) < 0)
        return err->code;
    if (what == STEER_ONCE)
        return 0;
    if (what == STEER_PUBLISH || what == STEER_NO_PUBLISH) /* the policy is sent only to be confirmed */
        return move_published(&c, subject, err) < 0 ? err->code : send_policy(r, &r->setting->net, err);
    if (open_listeners(&c, err) < 0 || record_change(&c, subject, err) < 0 ||
        send_policy(r, &c.next, err) < 0)
        return err->code;
    r->setting->net = c.next;
    return 0;
}

int run_steer_for(struct run *r, struct control_client *client, const struct msg *m, struct error *err)
{
    AUTO_BUF remark = BUF_INIT(4 * KIB);

    if (m->number >= STEER_ONCE || client->awaits)
        return error_set(err, -EBADMSG, "a change arrived out of turn");
    if (run_steer(r, m->number, m->body, &remark, err) < 0)
        return err->code;
    client->awaits = r->steering.changes;
    client->remark = arena_copy(r->setting->arena, buf_slice(&remark));
    run_approvals_review(r);
    return 0;
}

void run_steer_confirm(struct run *r)
{
    struct error gone;

    r->steering.in_force++;
    for (struct control_client *c = r->control.clients; c; c = c->next) {
        struct msg done = { MSG_STEERED, 0, slice_of(c->remark ? c->remark : ""), -1 };
        if (c->awaits == r->steering.in_force && channel_send(&c->channel, done, &gone) == 0)
            c->awaits = 0;
    }
}
