#include "run/control/control.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/shortage.h"
#include "base/text.h"
#include "run/state.h"

enum { EVENTS_PER_TURN = 32 };

static int greet(struct run *r, struct control_client *client, const struct msg *m, struct error *err)
{
    struct stat shown, log;

    int flags = fcntl(m->fd, F_GETFL);
    if (flags < 0 || fstat(m->fd, &shown) < 0 || fstat(r->record.log, &log) < 0)
        return error_sys(err, "cannot examine the run's log");

    /* Landlock lets anyone have an O_PATH descriptor. */
    if (shown.st_dev != log.st_dev || shown.st_ino != log.st_ino || (flags & O_PATH))
        return error_set(err, -EPERM, "only who can read a run's log may control it");
    if (m->number != CONTROL_VERSION)
        return error_set(err, -EPROTO, "another version of paddock started this run. To end it: kill %d",
                         getpid());
    client->proven = true;
    return 0;
}

static int stop(struct run *r, struct control_client *client, const struct msg *m, struct error *err)
{
    (void)client;
    return run_stop(r, "by paddock stop", m->number, err);
}

/* From here on the client speaks with init's keeper, and the supervisor has no part in the command. */
int run_exec(struct run *r, const struct msg *m, struct error *err)
{
    char program[256];

    text_format(program, sizeof program, "%.*s", SLICE_ARGS(m->body));
    if (record_event(&r->record, "exec", program, err) < 0)
        return err->code;
    return channel_send(&r->init.channel, (struct msg){ .type = MSG_EXEC, .fd = m->fd }, err);
}

static int exec(struct run *r, struct control_client *client, const struct msg *m, struct error *err)
{
    (void)client;
    if (run_exec(r, m, err) == 0)
        return 0;
    owner_refuse(m->fd, err); /* which is where the client is listening by now */
    return err->code;
}

/* A handler only borrows m->fd. If it fails, the client is told why and dropped, and the run goes on. */
static int (*const handlers[MSG_TYPES])(struct run *r, struct control_client *client, const struct msg *m,
                                        struct error *err) = {
    [MSG_HELLO] = greet,
    [MSG_STOP] = stop,
    [MSG_EXEC] = exec,
    [MSG_STEER] = run_steer_for,
    [MSG_WATCH] = run_watcher_show,
    [MSG_REPLY] = run_watcher_reply,
};

static int hear(struct run *r, struct control_client *client, struct error *err)
{
    struct msg m;

    if (channel_receive(&client->channel, &m, err) < 0)
        return err->code == -EAGAIN ? 0 : err->code;

    __attribute__((unused)) AUTO_FD fd = m.fd;
    if (!handlers[m.type] || client->proven == (m.type == MSG_HELLO))
        return error_set(err, -EBADMSG, "message %u arrived out of turn", m.type);
    return handlers[m.type](r, client, &m, err);
}

static void drop(struct control *c, struct control_client *client)
{
    struct control_client **link = &c->clients;

    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    if (client->attends && client->attends->attendants > 0) /* closing the queue has counted all out */
        client->attends->attendants--;
    /* Closing would not do this while a child of ours still holds a copy. */
    (void)epoll_ctl(c->events, EPOLL_CTL_DEL, client->channel.fd, NULL);
    fd_close(&client->channel.fd);
    free(client);
}

static int stranger(struct error *err)
{
    return error_set(err, -EPERM,
                     "a run is controlled only by the user who started it, from outside any other sandbox or "
                     "container");
}

int control_check_peer(int fd, pid_t *ret, struct error *err)
{
    struct ucred peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0)
        return error_sys(err, "cannot tell who is at the other end of the control socket");
    *ret = peer.pid;
    return peer.uid == geteuid() && peer.pid > 0 ? 0 : stranger(err);
}

/* How many PID namespaces hold the process, or 0. Its ns/pid would not do: an undumpable one keeps that shut.
 */
static unsigned depth_of(pid_t pid)
{
    AUTO_BUF status = BUF_INIT(MIB);
    struct error gone;
    unsigned depth = 0;
    char path[48];

    text_format(path, sizeof path, "/proc/%d/status", pid);
    const char *line =
        file_read(AT_FDCWD, path, &status, &gone) < 0 ? NULL : strstr(buf_text(&status), "\nNSpid:");
    for (; line && *++line && *line != '\n';)
        depth += *line == '\t';
    return depth;
}

static int check_client(int fd, struct error *err)
{
    pid_t pid = 0;

    if (control_check_peer(fd, &pid, err) < 0)
        return err->code;

    unsigned shortages = shortage_count(), depth = depth_of(pid);
    if (depth > 0 && depth == depth_of(getpid()))
        return 0;
    return shortage_check(shortages, err) < 0 ? err->code : stranger(err);
}

static void admit(struct control *c)
{
    int fd = accept4(c->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct control_client *client = fd < 0 ? NULL : malloc(sizeof *client);
    struct error err;

    if (!client) {
        if (fd >= 0 && error_nomem(&err) < 0)
            owner_refuse(fd, &err);
        fd_close(&fd);
        return;
    }
    *client = (struct control_client){ c->clients, false, { fd, PARTY_SUPERVISOR, PARTY_CLIENT } };
    c->clients = client;
    int r = check_client(fd, &err);
    if (r == 0 && epoll_ctl(c->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { client } }) < 0)
        r = error_sys(&err, "cannot listen to a client");
    if (r == 0)
        return;
    channel_send_failure(&client->channel, &err);
    drop(c, client);
}

void control_serve(struct run *r)
{
    struct epoll_event events[EVENTS_PER_TURN];
    struct error err;

    for (int i = 0, n = epoll_wait(r->control.events, events, EVENTS_PER_TURN, 0); i < n; i++) {
        struct control_client *client = events[i].data.ptr;
        if (!client) {
            admit(&r->control);
        } else if (hear(r, client, &err) < 0) {
            channel_send_failure(&client->channel, &err);
            drop(&r->control, client);
        }
    }
}

socklen_t control_address(const char *id, struct sockaddr_un *ret)
{
    char *name = ret->sun_path + 1;

    *ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
    text_format(name, sizeof ret->sun_path - 1, "paddock/%s", id);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
}

int control_open(struct control *c, const char *id, struct error *err)
{
    struct sockaddr_un address;
    socklen_t len = control_address(id, &address);

    c->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (c->listener < 0 || bind(c->listener, (struct sockaddr *)&address, len) < 0 ||
        listen(c->listener, SOMAXCONN) < 0 || (c->events = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(c->events, EPOLL_CTL_ADD, c->listener, &(struct epoll_event){ EPOLLIN }) < 0)
        return error_sys(err, "cannot open the control socket");
    return 0;
}

void control_close(struct control *c)
{
    while (c->clients)
        drop(c, c->clients);
    fd_close(&c->listener);
    fd_close(&c->events);
}
