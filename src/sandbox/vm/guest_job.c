/* Runs one command in the guest, and tells its client on the host how it goes. */
#include "sandbox/vm/vm.h"

#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "proto/job.h"
#include "sandbox/linux/descendants.h"

enum { LINE_FD = 3, LINGER_STEPS = 40, LINGER_STEP_US = 50000 };

struct stream {
    int line, ours, theirs; /* to the host; the two ends of a pipe or a pty. -1 if it is not used */
    int stop;
    pthread_t outward;
};

struct keeper {
    struct slice spec;
    struct job job;
    struct job_terms terms;
    struct stream streams[STREAMS];
    uid_t uid;
    gid_t gid;
    pid_t pid;
};

static int open_stream(struct keeper *k, uint8_t which, uint16_t port, struct error *err)
{
    struct stream *s = &k->streams[which];
    bool is_terminal = which == STREAM_TERMINAL, is_input = which == STDIN_FILENO;
    int ends[2];

    *s = (struct stream){ -1, -1, -1 };
    if ((is_terminal ? k->job.terminals == 0 : k->job.terminals >> which & 1) ||
        (which == STDERR_FILENO && k->terms.merges))
        return 0;
    if ((is_terminal ? openpty(&ends[0], &ends[1], NULL, &k->terms.modes, &k->terms.size)
                     : pipe2(ends, O_CLOEXEC)) < 0)
        return error_sys(err, "cannot open the command's streams");
    s->ours = ends[is_input];
    s->theirs = ends[!is_input];

    /* It must own them to open them again, as /dev/stdout. */
    s->line = line_dial(LINE_HOST_IN_GUEST, port);
    if (fchown(s->theirs, k->uid, k->gid) < 0 || s->line < 0 || write(s->line, &which, 1) != 1)
        return error_sys(err, "cannot connect the command's streams");
    return 0;
}

static int prepare(const struct keeper *k, struct error *err)
{
    int terminal = k->streams[STREAM_TERMINAL].theirs;
    sigset_t none;

    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        int own = fd == STDERR_FILENO && k->terms.merges ? STDOUT_FILENO : k->streams[fd].theirs;
        if (dup2(own >= 0 ? own : terminal, fd) < 0)
            return error_sys(err, "cannot give the command its streams");
    }
    if (setpgid(0, 0) < 0 || (terminal >= 0 && tcsetpgrp(terminal, getpid()) < 0))
        return error_sys(err, "cannot make the command the foreground job");
    if (setgroups(0, NULL) < 0 || setgid(k->gid) < 0 || setuid(k->uid) < 0)
        return error_sys(err, "cannot become the user");
    if (chdir(k->job.cwd) < 0)
        return error_sys(err, "cannot change to %s", k->job.cwd);
    for (int number = 1; number < 32; number++)
        (void)signal(number, k->job.ignored >> number & 1 ? SIG_IGN : SIG_DFL);
    (void)umask(k->terms.umask);
    sigemptyset(&none);
    return close_range(LINE_FD, ~0U, CLOSE_RANGE_CLOEXEC) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0
               ? error_sys(err, "cannot prepare the command")
               : 0;
}

static _Noreturn void become_command(const struct keeper *k)
{
    struct error err;
    struct frame failure = { FRAME_FAILED };

    if (prepare(k, &err) < 0) {
        failure.body = slice_of(err.text);
    } else {
        environ = (char **)k->job.env.items;
        execvp(k->job.argv.items[0], (char **)k->job.argv.items);
        failure = (struct frame){ FRAME_EXEC_FAILED, (uint32_t)errno };
    }
    _exit(line_send(LINE_FD, failure, &err) < 0 ? 125 : 126);
}

static void *pump_in(void *stream)
{
    struct stream *s = stream;

    (void)line_pump(s->line, s->ours, -1);
    if (s->theirs < 0) { /* a pipe, and so this thread's alone */
        fd_close(&s->ours);
        fd_close(&s->line);
    }
    return NULL;
}

static void *pump_out(void *stream)
{
    struct stream *s = stream;

    bool is_read = line_pump(s->ours, s->line, s->stop);
    (void)shutdown(s->line, SHUT_WR);
    if (!is_read && s->theirs < 0)
        fd_close(&s->ours);
    return NULL;
}

static void *discard(void *stream)
{
    const struct stream *s = stream;
    AUTO_FD null = open("/dev/null", O_WRONLY | O_CLOEXEC);

    (void)line_pump(s->ours, null, -1);
    return NULL;
}

/* What the command has left running would die of SIGPIPE at its next word. */
static void outlast_writers(struct keeper *k)
{
    struct stream *out = &k->streams[STDOUT_FILENO], *complaints = &k->streams[STDERR_FILENO];

    (void)signal(SIGCHLD, SIG_IGN);
    bool is_shared =
        complaints->ours >= 0 && pthread_create(&complaints->outward, NULL, discard, complaints) == 0;
    if (out->ours >= 0)
        discard(out);
    if (is_shared)
        (void)pthread_join(complaints->outward, NULL);
}

static int start_pumps(struct keeper *k, int stop, struct error *err)
{
    for (size_t i = 0; i < STREAMS; i++) {
        struct stream *s = &k->streams[i];
        if (s->line < 0)
            continue;
        s->stop = stop;
        if (i != STREAM_TERMINAL)
            fd_close(&s->theirs);
        if ((i == STDIN_FILENO || i == STREAM_TERMINAL) && line_spawn(pump_in, s, err) < 0)
            return err->code;
        if (i != STDIN_FILENO && (errno = pthread_create(&s->outward, NULL, pump_out, s)))
            return error_sys(err, "cannot start a thread");
    }
    return 0;
}

static int obey(const struct keeper *k, struct error *err)
{
    int terminal = k->streams[STREAM_TERMINAL].ours;
    AUTO_BUF space = BUF_INIT(KIB);
    struct frame f;

    if (line_receive(LINE_FD, &space, &f, err) < 0)
        return err->code;

    pid_t group = terminal >= 0 ? tcgetpgrp(terminal) : 0;
    if (f.type == FRAME_RESIZE && f.body.len == sizeof(struct winsize))
        (void)ioctl(terminal, TIOCSWINSZ, f.body.ptr);
    else if (f.type != FRAME_SIGNAL_GROUP || kill(group > 1 ? -group : -k->pid, (int)f.number) < 0)
        (void)kill(k->pid, (int)f.number);
    return 0;
}

static int await_end(const struct keeper *k, int children, int *ret, struct error *err)
{
    struct signalfd_siginfo info;

    for (;;) {
        struct pollfd fds[] = { { LINE_FD, POLLIN }, { children, POLLIN } };
        if (TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), -1)) < 0)
            return error_sys(err, "poll");
        if (fds[0].revents && obey(k, err) < 0)
            return err->code;
        if (!fds[1].revents || read(children, &info, sizeof info) < 0)
            continue;
        for (pid_t pid; (pid = waitpid(-1, ret, WNOHANG | WUNTRACED)) > 0;) {
            if (pid == k->pid && !WIFSTOPPED(*ret))
                return 0;
            if (pid == k->pid && line_send(LINE_FD, (struct frame){ FRAME_STOPPED }, err) < 0)
                return err->code;
        }
    }
}

/* A line of /proc/net/tcp has "... STATE UNSENT:UNREAD ...", after two addresses. */
static bool has_unsent_bytes(void)
{
    AUTO_BUF table = BUF_INIT(16 * MIB);
    struct slice line, word;
    struct error unknown;

    if (file_read(AT_FDCWD, "/proc/net/tcp", &table, &unknown) < 0)
        return false;
    for (struct slice rest = buf_slice(&table); slice_cut(&rest, '\n', &line);) {
        line = slice_trim(line);
        for (int i = 0; i < 5 && slice_next_field(&line, ' ', &word); i++)
            if (i == 4 && slice_has(word, ':') && !slice_skip(&word, "00000000:"))
                return true;
    }
    return false;
}

/* The host ends QEMU once it has the status, so all that was written or sent must be there by then. */
static void end_everything(void)
{
    (void)kill(-1, SIGKILL);
    sync();
    for (int step = 0; step < LINGER_STEPS && has_unsent_bytes(); step++)
        (void)usleep(LINGER_STEP_US);
}

static int read_job(struct keeper *k, struct arena *a, struct slice body, struct error *err)
{
    bool as_root = spec_number(k->spec, "root");
    struct slice terms;

    if (!a || !slice_take(&body, sizeof k->terms, &terms) || job_decode(a, body, &k->job, err) < 0 ||
        k->job.argv.len == 0)
        return error_set(err, -EBADMSG, "a malformed job arrived");
    memcpy(&k->terms, terms.ptr, sizeof k->terms);
    k->uid = as_root ? 0 : (uid_t)spec_number(k->spec, "uid");
    k->gid = as_root ? 0 : (gid_t)spec_number(k->spec, "gid");

    /* Without it, git takes the user's repository for a stranger's. */
    if (as_root &&
        strings_add(a, &k->job.env, arena_printf(a, "SUDO_UID=%s", spec_text(k->spec, "uid")), err) < 0)
        return err->code;
    return LIST_PUSH(a, &k->job.argv) && LIST_PUSH(a, &k->job.env) ? 0 : error_nomem(err);
}

static int keep(struct keeper *k, const struct frame *f, struct error *err)
{
    const struct stream *terminal = &k->streams[STREAM_TERMINAL];
    int status = 0;
    sigset_t set;

    if (read_job(k, arena_new(), f->body, err) < 0)
        return err->code;
    for (unsigned which = 0; which < STREAMS; which++)
        if (open_stream(k, (uint8_t)which, (uint16_t)f->number, err) < 0)
            return err->code;

    sigfillset(&set);
    (void)sigprocmask(SIG_BLOCK, &set, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    int children = signalfd(-1, &set, SFD_CLOEXEC), stop = eventfd(0, EFD_CLOEXEC);
    if (children < 0 || stop < 0 || setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) < 0 ||
        (terminal->theirs >= 0 && ioctl(terminal->theirs, TIOCSCTTY, 0) < 0) || (k->pid = fork()) < 0)
        return error_sys(err, "cannot start the command");
    if (k->pid == 0)
        become_command(k);
    (void)setpgid(k->pid, k->pid);
    if (start_pumps(k, stop, err) < 0 || await_end(k, children, &status, err) < 0)
        return err->code;

    if (k->terms.is_main)
        end_everything();
    (void)eventfd_write(stop, 1);
    for (size_t i = STDOUT_FILENO; i < STREAMS; i++)
        if (k->streams[i].line >= 0)
            (void)pthread_join(k->streams[i].outward, NULL);
    if (line_send(LINE_FD, (struct frame){ FRAME_EXITED, (uint32_t)status }, err) < 0)
        return err->code;

    /* To close a stream with input still unread would reset it, and lose the end of the output. */
    for (char rest; read(LINE_FD, &rest, 1) > 0;)
        continue;
    outlast_writers(k);
    return 0;
}

void guest_job_keep(int line, struct slice spec, const struct frame *f)
{
    static struct keeper k;
    struct error err;

    k.spec = spec;
    if (dup2(line, LINE_FD) < 0 || close_range(LINE_FD + 1, ~0U, 0) < 0 || keep(&k, f, &err) == 0)
        _exit(0);
    if (k.pid > 0)
        kill_descendants();
    _exit(line_send(LINE_FD, (struct frame){ FRAME_FAILED, .body = slice_of(err.text) }, &err) < 0);
}
