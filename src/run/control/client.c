#include "run/control/client.h"

#include <poll.h>

#include "base/file.h"
#include "base/packet.h"
#include "run/control/control.h"

static int ended(struct error *err)
{
    return error_set(err, -ESRCH, "the run has ended");
}

int client_explain(struct client *c, struct error *err)
{
    struct msg m;

    while (poll(&(struct pollfd){ c->channel.fd, POLLIN }, 1, 0) > 0) {
        if (channel_receive(&c->channel, &m, err) < 0)
            return err->code == -EPIPE ? ended(err) : err->code;
        fd_close(&m.fd);
    }
    return ended(err);
}

int client_send(struct client *c, struct msg m, struct error *err)
{
    int sent = channel_send(&c->channel, m, err);

    return sent == -EPIPE ? client_explain(c, err) : sent;
}

int client_connect(const struct run_info *run, struct client *ret, struct error *err)
{
    struct sockaddr_un address;
    socklen_t len = control_address(run->id, &address);

    *ret = (struct client){ .channel = { -1, PARTY_CLIENT, PARTY_SUPERVISOR } };
    if (!run_is_alive(run))
        return ended(err);

    AUTO_FD dir = open(run->dir, O_PATH | O_CLOEXEC);
    AUTO_FD log = dir < 0 ? -1 : openat(dir, "log.jsonl", O_RDONLY | O_CLOEXEC);
    AUTO_FD fd = log < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_sys(err, "cannot reach the run");
    if (connect(fd, (struct sockaddr *)&address, len) < 0)
        return error_set(err, -ESRCH, "the run is ending, or was started in another network namespace");
    if (control_check_peer(fd, &ret->supervisor, err) < 0)
        return err->code;
    ret->channel.fd = fd_move(&fd);
    if (client_send(ret, (struct msg){ MSG_HELLO, CONTROL_VERSION, .fd = log }, err) == 0)
        return 0;
    fd_close(&ret->channel.fd);
    return err->code;
}

int client_exec(struct client *c, const struct job *job, struct channel *ret_line, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(JOB_BYTES_MAX);
    struct slice program = slice_of(job->argv.len > 0 ? job->argv.items[0] : "a shell");
    int pair[2];

    job_encode(job, &bytes);
    if (buf_check(&bytes, err) < 0 || packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD theirs = pair[1];
    *ret_line = (struct channel){ pair[0], PARTY_CLIENT, PARTY_INIT };
    program.len = program.len < MSG_BODY_MAX ? program.len : MSG_BODY_MAX;
    if (channel_send_file(ret_line, MSG_JOB, buf_slice(&bytes), err) == 0 &&
        client_send(c, (struct msg){ MSG_EXEC, 0, program, theirs }, err) == 0)
        return 0;
    fd_close(&ret_line->fd);
    return err->code;
}

static int steer(struct client *c, struct msg m, struct buf *remark, struct error *err)
{
    enum { PATIENCE_MS = 30000 };

    if (client_send(c, m, err) < 0)
        return err->code;
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ c->channel.fd, POLLIN }, 1, PATIENCE_MS)) <= 0)
        return error_set(err, -ETIMEDOUT, "the run has not confirmed the change. To end it: paddock stop");
    if (channel_expect(&c->channel, MSG_STEERED, &m, err) < 0)
        return err->code == -EPIPE ? ended(err) : err->code;
    buf_add(remark, m.body);
    return 0;
}

int client_steer(const struct run_info *run, enum steer what, const char *subject, struct buf *remark,
                 struct error *err)
{
    struct client c;

    if (strlen(subject) > MSG_BODY_MAX)
        return error_set(err, -EMSGSIZE, "a rule may have up to %d bytes. Split it", MSG_BODY_MAX);
    if (run_is_suspended(run))
        return error_set(err, -EAGAIN, "the run is suspended. Continue it first");
    if (client_connect(run, &c, err) < 0)
        return err->code;

    int r = steer(&c, (struct msg){ MSG_STEER, what, slice_of(subject), -1 }, remark, err);
    fd_close(&c.channel.fd);
    return r;
}
