/* The supervisor's side of the filtering SSH agent: it connects to the user's own, and reads nothing. */
#include "run/state.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/packet.h"

/* A Unix socket connects at once or fails, so a busy agent cannot hold the supervisor up. */
static int connect_to_agent(const char *path, int *ret, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (!slice_to_text(slice_of(path), address.sun_path, sizeof address.sun_path))
        return error_set(err, -ENAMETOOLONG, "the path of your SSH agent is too long: %s", path);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_sys(err, "cannot reach your SSH agent at %s", path);
    *ret = fd_move(&fd);
    return 0;
}

int run_agent_start(struct run *r, struct error *err)
{
    AUTO_BUF policy = BUF_INIT(PLAN_BYTES_MAX);
    AUTO_FD trial = -1;
    int pair[2];

    if (r->plan.ssh.keys.len == 0)
        return 0;
    if (!r->plan.real_agent)
        return error_set(err, -ENOENT,
                         "the policy names SSH keys, but SSH_AUTH_SOCK leads to no agent, or through a link "
                         "that a sandboxed command could have made. Start ssh-agent, and run ssh-add");
    if (connect_to_agent(r->plan.real_agent, &trial, err) < 0)
        return error_advise(err, "Start ssh-agent, and run ssh-add");
    ssh_policy_encode(&r->plan.ssh, &policy);
    if (buf_check(&policy, err) < 0 || packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD theirs = pair[1];
    r->agent_line = (struct channel){ pair[0], PARTY_SUPERVISOR, PARTY_GATEWAY };
    if (fcntl(pair[0], F_SETFL, O_NONBLOCK) < 0)
        return error_sys(err, "cannot set up the agent's channel");
    if (channel_send_file(&r->agent_line, MSG_SSH_POLICY, buf_slice(&policy), err) < 0)
        return err->code;
    return run_gateway_take(r, (struct msg){ MSG_SOCKET, SOCKET_AGENT_LINE, .fd = fd_move(&theirs) }, err);
}

int run_agent_connect(struct run *r, uint32_t client, struct error *err)
{
    AUTO_FD fd = -1;
    struct error failure;

    if (r->agent_line.fd < 0)
        return error_set(err, -EPERM, "the gateway asked for an SSH agent, and the policy gives none");
    if (connect_to_agent(r->plan.real_agent, &fd, &failure) < 0)
        return channel_send(&r->agent_line, (struct msg){ MSG_NO_AGENT, client, slice_of(failure.text) },
                            err);
    return channel_send(&r->agent_line, (struct msg){ MSG_AGENT, client, .fd = fd }, err);
}
