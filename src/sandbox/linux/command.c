#include "sandbox/linux/command.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "sandbox/linux/usher.h"
#include "sandbox/vm/spec.h"

int command_open_terminal(struct command *c, int *ret_master, struct error *err)
{
    AUTO_FD master = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);

    if (master < 0 || ioctl(master, TIOCSPTLCK, &(int){ 0 }) < 0 ||
        (c->terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
        ioctl(c->terminal, TIOCSCTTY, 0) < 0)
        return error_sys(err, "cannot open a terminal");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if ((c->plan->terminals >> fd & 1) && dup2(c->terminal, fd) < 0)
            return error_sys(err, "cannot open a terminal");
    *ret_master = fd_move(&master);
    return 0;
}

int command_await_start(struct command *c, struct arena *a, struct channel *from, struct error *err)
{
    struct msg m;

    while (channel_receive(from, &m, err) == 0) {
        if (m.type == MSG_START) {
            c->is_none = m.number != 0;
            return 0;
        }
        if (m.type == MSG_CGROUP) {
            c->cgroup = m.fd;
            continue;
        }
        if (m.type != MSG_PASS_FD)
            return error_set(err, -EBADMSG, "message %u arrived before the start", m.type);
        struct passed_fd *slot = LIST_PUSH(a, &c->passed);
        if (!slot)
            return error_nomem(err);
        *slot = (struct passed_fd){ m.fd, (int)m.number };
    }
    return err->code;
}

/* A socket stays in the host's network. Only a Unix connection or listener can never be pointed elsewhere. */
static bool is_tied_down(int socket)
{
    int family, type, listens;
    struct sockaddr peer;

    if (getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof family }) < 0 ||
        getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) < 0 ||
        getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof listens }) < 0)
        return false;
    return family == AF_UNIX && type != SOCK_DGRAM &&
           (listens || getpeername(socket, &peer, &(socklen_t){ sizeof peer }) == 0);
}

/* /dev/stdout and its kin open the file anew, which Landlock judges by where the file is. */
static int allow_reopening(const struct landlock *rules, int fd, struct error *err)
{
    int flags = fcntl(fd, F_GETFL);
    struct stat st;

    if (flags < 0 || fstat(fd, &st) < 0)
        return error_sys(err, "cannot examine descriptor %d", fd);
    if (S_ISDIR(st.st_mode) || (flags & O_PATH))
        return error_set(
            err, -EISDIR,
            "descriptor %d is a directory or a bare path, which would lead out of the sandbox. Use --read",
            fd);
    if (S_ISSOCK(st.st_mode) && !is_tied_down(fd))
        return error_set(err, -EPERM,
                         "descriptor %d is a socket of the host's network, which would lead out of the "
                         "sandbox. Put a pipe between, as with cat",
                         fd);

    uint64_t rights = ((flags & O_ACCMODE) != O_WRONLY ? LANDLOCK_READ_FILE : 0) |
                      ((flags & O_ACCMODE) != O_RDONLY ? LANDLOCK_WRITE_FILE | LANDLOCK_TRUNCATE : 0);
    int r = landlock_allow(rules, fd, rights, err);
    return r == -EBADFD ? 0 : r; /* pipes and sockets are nowhere, and need no rule */
}

/* Moves everything above the highest number first, so that no descriptor lands on one still needed. */
static int place_descriptors(struct command *c, struct channel *supervisor, struct error *err)
{
    int clear = 0;

    for (size_t i = 0; i < c->passed.len; i++)
        if (c->passed.items[i].number >= clear)
            clear = c->passed.items[i].number + 1;
    for (size_t i = 0; clear > 0 && i <= c->passed.len; i++) {
        int *fd = i < c->passed.len ? &c->passed.items[i].fd : &supervisor->fd;
        int moved = fcntl(*fd, F_DUPFD_CLOEXEC, clear);
        if (moved < 0)
            return error_sys(err, "cannot pass a descriptor");
        *fd = moved;
    }
    if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        return error_sys(err, "cannot close descriptors");
    for (size_t i = 0; i < c->passed.len; i++)
        if (dup2(c->passed.items[i].fd, c->passed.items[i].number) < 0)
            return error_sys(err, "cannot pass descriptor %d", c->passed.items[i].number);
    return 0;
}

static int prepare(struct command *c, struct channel *supervisor, struct error *err)
{
    for (size_t i = 0; c->plan->in_machine && i < c->passed.len; i++)
        if (c->passed.items[i].number > STDERR_FILENO)
            return error_set(err, -EINVAL,
                             "/dev/fd/%d cannot be passed in under --vm. Use a file, or standard input",
                             c->passed.items[i].number);
    if (c->plan->joins && prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot tie the command to its keeper");
    if (c->cgroup >= 0 && write(c->cgroup, "0", 1) < 0)
        return error_sys(err, "cannot put the command under its limits");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (allow_reopening(&c->rules, fd, err) < 0)
            return err->code;
    for (size_t i = 0; i < c->passed.len; i++)
        if (allow_reopening(&c->rules, c->passed.items[i].fd, err) < 0)
            return err->code;

    /* A group of its own, whose parent is outside it: the kernel ignores Ctrl-Z for an orphaned group. */
    if (setpgid(0, 0) < 0 || (c->terminal >= 0 && tcsetpgrp(c->terminal, getpid()) < 0))
        return error_sys(err, "cannot make the command the foreground job");
    if (chdir(c->plan->cwd) < 0)
        return error_sys(err, "cannot change to %s", c->plan->cwd);
    if (c->plan->commands_apart && landlock_enter_nest(err) < 0)
        return err->code;
    if (landlock_enforce(&c->rules, err) < 0 || usher_trap(c->usher, err) < 0 ||
        place_descriptors(c, supervisor, err) < 0)
        return err->code;
    return sigprocmask(SIG_SETMASK, &c->signal_mask, NULL) < 0 ? error_sys(err, "cannot unblock signals") : 0;
}

/* Returns only on failure. */
static void exec_in_machine(const struct plan *p)
{
    const struct strings *argv = &p->argv;
    const char **words = calloc(argv->len + 2, sizeof *words);

    if (!words)
        return;
    words[0] = p->joins ? VM_JOINER : VM_PROGRAM;
    memcpy(words + 1, argv->items, argv->len * sizeof *words);
    execv(VM_PROGRAM, (char **)words);
    free(words);
}

static _Noreturn void become_command(struct command *c, struct channel supervisor)
{
    struct error err;

    if (prepare(c, &supervisor, &err) == 0) {
        environ = (char **)c->plan->env.items;
        if (c->plan->in_machine)
            exec_in_machine(c->plan);
        else
            execvp(c->plan->argv.items[0], (char **)c->plan->argv.items);
        if (channel_say(&supervisor, MSG_EXEC_FAILED, (uint32_t)errno, &err) == 0)
            _exit(126);
    }
    channel_send_failure(&supervisor, &err);
    _exit(125);
}

int command_start(struct command *c, const struct channel *supervisor, pid_t *ret, struct error *err)
{
    AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);

    *ret = null < 0 ? -1 : c->is_none ? 0 : fork();
    if (*ret < 0)
        return error_sys(err, "cannot start the command");
    if (*ret == 0 && !c->is_none)
        become_command(c, *supervisor);

    /* Also from this side, so that the group is there for a signal that comes at once. */
    if (*ret > 0)
        (void)setpgid(*ret, *ret);

    /* What the command closes must be closed, for whoever is at the other end of a pipe. */
    fd_close(&c->usher);
    for (size_t i = 0; i < c->passed.len; i++)
        fd_close(&c->passed.items[i].fd);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        (void)dup2(null, fd);
    return 0;
}

void command_signal_foreground(const struct command *c, pid_t pid, int signal)
{
    pid_t group = c->terminal >= 0 ? tcgetpgrp(c->terminal) : 0;

    /* The job is in the guest, and paddock-vm tells by the kind of signal that all of it is meant. */
    if (c->plan->in_machine && signal != SIGTSTP && signal != SIGCONT)
        (void)sigqueue(pid, signal, (union sigval){ 0 });
    else if (kill(group > 1 ? -group : -pid, signal) < 0)
        (void)kill(pid, signal);
}
