/* paddock-init: PID 1 of the sandbox. It applies the plan, gives up everything, starts the command, and
 * reaps.
 *
 * Trust:     it takes orders from the supervisor alone, and reads nothing from the workload but the
 *            arguments of the calls that the usher traps, and the names of their callers.
 * Invariant: the command starts only after every layer is in place, and nothing inside outlives it.
 *
 * The supervisor starts it in new user and PID namespaces, and plans while it makes the others. */
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/packet.h"
#include "base/shortage.h"
#include "sandbox/linux/command.h"
#include "sandbox/linux/freeze.h"
#include "sandbox/linux/keeper.h"
#include "sandbox/linux/mount.h"
#include "sandbox/linux/network.h"
#include "sandbox/linux/root.h"
#include "sandbox/linux/trust_store.h"
#include "sandbox/linux/usher.h"
#include "sandbox/linux/usher_connect.h"
#include "sandbox/linux/usher_trace.h"

extern const struct sock_fprog workload_filter;

struct init {
    struct arena *arena;
    struct channel supervisor, gateway;
    struct plan plan;
    struct command command;
    struct freezer freezer;
    bool frozen;  /* then the command's stopping is our own doing, and no news */
    int children; /* a signalfd */
    pid_t pid;    /* the command's; 0 once it has ended */
    int status;

    /* A run with no command of its own is open until it is asked to end, and then waits for what is left. */
    enum { NOT_OPEN, OPEN, CLOSING } idle;
};

static int hand_over(struct init *self, enum msg_type type, uint32_t number, int fd, struct error *err)
{
    AUTO_FD given = fd;

    return channel_send(&self->supervisor, (struct msg){ .type = type, .number = number, .fd = given }, err);
}

static int enter_namespaces(struct init *self, struct error *err)
{
    sigset_t signals;

    /* Undumpable, it cannot be traced or read through /proc by processes of the same user. */
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0 || setsid() < 0)
        return error_sys(err, "cannot leave the user's session");
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    self->children = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    sigaddset(&signals, SIGTTOU); /* for the command's tcsetpgrp */
    if (self->children < 0 || sigprocmask(SIG_BLOCK, &signals, &self->command.signal_mask) < 0)
        return error_sys(err, "cannot watch for children");
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
        return error_sys(err, "cannot create namespaces");
    return mount_isolate(err) < 0 ? err->code : network_loopback(err);
}

static int receive_plan(struct init *self, enum msg_type type, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(PLAN_BYTES_MAX);

    if (channel_expect_file(&self->supervisor, type, &bytes, err) < 0 ||
        plan_decode(self->arena, buf_slice(&bytes), &self->plan, err) < 0)
        return err->code;
    return self->plan.argv.len > 0 ? 0 : error_set(err, -EBADMSG, "the plan has no command");
}

static int open_network(struct init *self, struct error *err)
{
    const struct plan *p = &self->plan;
    int pair[2];

    if (network_capture(&self->supervisor, p->named_ports.items, p->named_ports.len, err) < 0)
        return err->code;
    for (size_t i = 0; i < p->host_ports.len; i++)
        if (network_host_port(&self->supervisor, p->host_ports.items[i], err) < 0)
            return err->code;
    if (packet_pair(pair, err) < 0)
        return err->code;
    self->gateway.fd = pair[0];
    if (hand_over(self, MSG_SOCKET, SOCKET_MAKER, pair[1], err) < 0)
        return err->code;
    return p->in_machine ? 0 : usher_connect_open(&self->supervisor, err);
}

static int open_trust_store(struct init *self, const struct root *root, struct error *err)
{
    int fd;

    if (self->plan.trust_files.len == 0)
        return 0;
    if (trust_store_make(&self->plan, root->fd, root->storeroom, &fd, err) < 0)
        return err->code;
    return hand_over(self, MSG_TRUST_STORE, 0, fd, err);
}

static int open_files(struct init *self, struct error *err)
{
    struct root root;
    int fd = -1;

    mode_t mask = umask(022);
    if (landlock_begin_nested(&self->command.rules, err) < 0 ||
        root_enter(self->arena, &self->plan, &self->command.rules, &root, err) < 0 ||
        receive_plan(self, MSG_PLAN, err) < 0 || open_trust_store(self, &root, err) < 0 ||
        root_finish(&root, &self->plan, &self->command.rules, err) < 0 ||
        hand_over(self, MSG_STOREROOM, 0, root.storeroom, err) < 0 ||
        (root.agent >= 0 && hand_over(self, MSG_SOCKET, SOCKET_AGENT, root.agent, err) < 0) ||
        (root.usher >= 0 && hand_over(self, MSG_USHER_LINE, 0, root.usher, err) < 0) ||
        hand_over(self, MSG_WHY_SOCKET, 0, root.listener, err) < 0)
        return err->code;
    (void)umask(mask);

    if (self->plan.traced &&
        (usher_trace_prepare(&fd, err) < 0 || hand_over(self, MSG_TRACE_LINE, 0, fd, err) < 0))
        return err->code;
    if (self->plan.terminals && (command_open_terminal(&self->command, &fd, err) < 0 ||
                                 hand_over(self, MSG_TERMINAL, 0, fd, err) < 0))
        return err->code;
    fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_sys(err, "cannot open the mount table")
                  : hand_over(self, MSG_MOUNT_TABLE, 0, fd, err);
}

static int set_up(struct init *self, struct error *err)
{
    if (!self->arena)
        return error_nomem(err);
    if (getpid() != 1)
        return error_set(err, -EINVAL, "paddock-init is started by paddock alone");
    if (enter_namespaces(self, err) < 0 || receive_plan(self, MSG_LAYOUT, err) < 0 ||
        (self->plan.gateway && open_network(self, err) < 0) || open_files(self, err) < 0 ||
        confine_drop_privileges(err) < 0 || confine_system_calls(&workload_filter, err) < 0 ||
        landlock_enter_nest(err) < 0 || shortage_check(0, err) < 0 ||
        channel_say(&self->supervisor, MSG_READY, 0, err) < 0)
        return err->code;
    usher_start(&self->plan, &self->command.rules, &self->supervisor, &self->command.usher);
    if (command_await_start(&self->command, self->arena, &self->supervisor, err) < 0)
        return err->code;
    self->idle = self->command.is_none ? OPEN : NOT_OPEN;
    return command_start(&self->command, &self->supervisor, &self->pid, err);
}

static int reap(struct init *self, struct error *err)
{
    struct signalfd_siginfo info;
    int status;

    while (read(self->children, &info, sizeof info) > 0)
        continue;
    if (self->idle != NOT_OPEN) {
        pid_t pid;
        while ((pid = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
            continue;
        self->idle = pid < 0 && self->idle == CLOSING ? NOT_OPEN : self->idle;
    }
    for (pid_t pid;
         self->pid && (pid = waitpid(-1, &status, WNOHANG | __WALL | (self->frozen ? 0 : WUNTRACED))) > 0;) {
        if (pid != self->pid)
            continue;
        if (!WIFSTOPPED(status)) {
            self->pid = 0;
            self->status = status;
        } else if (channel_say(&self->supervisor, MSG_STOPPED, (uint32_t)WSTOPSIG(status), err) < 0) {
            return err->code;
        }
    }
    return 0;
}

/* With no command to take it, a signal that would end one is for everybody. Keepers block all that they can.
 */
static int signal_everybody(struct init *self, int number, struct error *err)
{
    bool ends = number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGKILL;

    if (ends || number == SIGCONT)
        (void)kill(-1, number);
    self->idle = ends ? CLOSING : self->idle;
    return reap(self, err);
}

static int obey(struct init *self, struct error *err)
{
    struct msg m;

    if (channel_receive(&self->supervisor, &m, err) < 0)
        return err->code;
    if (self->command.is_none && (m.type == MSG_SIGNAL || m.type == MSG_SIGNAL_GROUP))
        return signal_everybody(self, (int)m.number, err);
    switch (m.type) {
    case MSG_SIGNAL:
        (void)kill(self->pid, (int)m.number);
        return 0;
    case MSG_SIGNAL_GROUP:
        command_signal_foreground(&self->command, self->pid, (int)m.number);
        return 0;
    case MSG_EXEC:
        keeper_start(&self->command, m.fd);
        return 0;
    case MSG_FREEZE:
        freeze(&self->freezer);
        self->frozen = true;
        return channel_say(&self->supervisor, MSG_FROZEN, 0, err);
    case MSG_THAW:
        thaw(&self->freezer);
        self->frozen = false;
        return reap(self, err);
    default:
        return error_set(err, -EBADMSG, "message %u arrived after the start", m.type);
    }
}

static int serve(struct init *self, struct error *err)
{
    while (self->pid || self->idle != NOT_OPEN) {
        struct pollfd fds[] = { { self->supervisor.fd, POLLIN },
                                { self->gateway.fd, POLLIN },
                                { self->children, POLLIN } };

        if (poll(fds, COUNT(fds), -1) < 0 && errno != EINTR)
            return error_sys(err, "poll");
        if (fds[0].revents && obey(self, err) < 0)
            return err->code;
        if (fds[1].revents && network_serve_socket(&self->gateway, err) < 0)
            fd_close(&self->gateway.fd);
        if (fds[2].revents && reap(self, err) < 0)
            return err->code;
    }

    /* Our own exit would do this too, but the supervisor would then wait for the mounts to be torn down. */
    (void)kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
        continue;
    usher_stop();
    if (channel_say(&self->supervisor, MSG_EXITED, (uint32_t)self->status, err) < 0)
        return err->code;

    /* For the same reason, be the last to hold them. */
    for (struct msg late; channel_receive(&self->supervisor, &late, err) == 0;)
        continue;
    return 0;
}

int main(void)
{
    static struct init self = {
        .supervisor = { CHANNEL_FD, PARTY_INIT, PARTY_SUPERVISOR },
        .gateway = { -1, PARTY_INIT, PARTY_GATEWAY },
        .command.terminal = -1,
        .command.cgroup = -1,
    };
    struct error err;

    self.arena = arena_new();
    self.command.plan = &self.plan;
    if (set_up(&self, &err) == 0 && serve(&self, &err) == 0)
        _exit(0);
    channel_send_failure(&self.supervisor, &err);
    _exit(125);
}
