/* Stands in for one command that runs in the guest: its streams, its terminal, its signals and its status. */
#include "sandbox/vm/vm.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/file.h"
#include "proto/job.h"

static const int passed_on[] = { SIGHUP,
                                 SIGINT,
                                 SIGQUIT,
                                 SIGTERM,
                                 SIGUSR1,
                                 SIGUSR2,
                                 SIGALRM,
                                 SIGTSTP,
                                 SIGCONT,
                                 SIGWINCH,
                                 SIGNAL_KILL_IN_GUEST };

struct pump {
    int from, to;
    bool closes; /* `from` when it ends, so that whoever writes there finds out */
    int failure;
    pthread_t thread;
};

struct client {
    int line, signals;
    int screen;         /* a standard descriptor that is the terminal, or -1 */
    bool has_keys;      /* the guest's terminal edits lines and raises signals, and ours is raw */
    bool asked_to_stop; /* we have passed on a SIGTSTP */
    struct job job;
    struct job_terms terms;
    struct termios saved;
    struct pump inward, outward[STREAMS];
};

/* In a pipeline the terminal is shared, say with a pager, and so its modes are left alone. */
static void find_terminal(struct client *c)
{
    c->screen = isatty(STDOUT_FILENO) ? STDOUT_FILENO : isatty(STDERR_FILENO) ? STDERR_FILENO : -1;
    c->has_keys = c->screen == STDOUT_FILENO && isatty(STDIN_FILENO);
    for (int fd = c->has_keys ? STDIN_FILENO : STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        c->job.terminals |= (uint32_t)isatty(fd) << fd;
    if (c->screen < 0)
        return;
    (void)tcgetattr(c->screen, &c->saved);
    (void)ioctl(c->screen, TIOCGWINSZ, &c->terms.size);
    c->terms.modes = c->saved;
    if (!c->has_keys)
        c->terms.modes.c_oflag &= ~(tcflag_t)OPOST; /* ours sees to that */
}

static bool outputs_are_one(void)
{
    struct stat out, complaints;

    return !isatty(STDOUT_FILENO) && fstat(STDOUT_FILENO, &out) == 0 &&
           fstat(STDERR_FILENO, &complaints) == 0 && out.st_dev == complaints.st_dev &&
           out.st_ino == complaints.st_ino;
}

static void set_raw(const struct client *c, bool raw)
{
    struct termios modes = c->saved;

    if (raw)
        cfmakeraw(&modes);
    if (c->has_keys)
        (void)tcsetattr(c->screen, TCSANOW, &modes);
}

static int catch_signals(struct client *c, struct error *err)
{
    struct sigaction action;
    sigset_t set;

    for (int number = 1; number < 32; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            c->job.ignored |= 1U << number;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(passed_on); i++)
        sigaddset(&set, passed_on[i]);
    c->signals = signalfd(-1, &set, SFD_CLOEXEC);
    sigaddset(&set, SIGPIPE);
    return c->signals < 0 || sigprocmask(SIG_BLOCK, &set, NULL) < 0 ? error_sys(err, "cannot catch signals")
                                                                    : 0;
}

static struct strings strings_of(char **items)
{
    struct strings list = { (const char **)items };

    while (items[list.len])
        list.len++;
    return list;
}

static int send_job(struct client *c, char **argv, uint16_t port, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(LINE_BODY_MAX);
    char cwd[PATH_MAX];

    c->job.argv = strings_of(argv);
    c->job.env = strings_of(environ);
    c->terms.umask = umask(0);
    if (!(c->job.cwd = getcwd(cwd, sizeof cwd)))
        return error_sys(err, "cannot tell the current directory");
    buf_add(&bytes, slice_from(&c->terms, sizeof c->terms));
    job_encode(&c->job, &bytes);
    c->job.cwd = NULL;
    return buf_check(&bytes, err) < 0
               ? err->code
               : line_send(c->line, (struct frame){ FRAME_JOB, port, buf_slice(&bytes) }, err);
}

static void *pump(void *which)
{
    struct pump *p = which;

    p->failure = line_pump(p->from, p->to, -1) ? 0 : errno;
    if (p->from == STDIN_FILENO)
        (void)shutdown(p->to, SHUT_WR);

    /* Not closed, or the next descriptor would take its number. */
    AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (p->closes)
        (void)dup2(null, p->from);
    if (p->closes && p->to == STDOUT_FILENO)
        (void)dup2(null, p->to);
    return NULL;
}

static int start_pump(struct pump *p, int from, int to, bool closes, struct error *err)
{
    *p = (struct pump){ from, to, closes };
    errno = pthread_create(&p->thread, NULL, pump, p);
    return errno ? error_sys(err, "cannot start a thread") : 0;
}

static int take_stream(struct client *c, int listener, struct error *err)
{
    int fd = line_accept(listener);
    uint8_t which;

    if (fd < 0 || read(fd, &which, 1) != 1 || which >= STREAMS || c->outward[which].to != 0)
        return error_set(err, -EBADMSG, "the virtual machine did not bring the command's streams");
    if (which == STDIN_FILENO)
        return start_pump(&c->inward, STDIN_FILENO, fd, true, err);
    if (which != STREAM_TERMINAL)
        return start_pump(&c->outward[which], fd, which, true, err);
    if (c->has_keys && start_pump(&c->inward, STDIN_FILENO, fd, false, err) < 0)
        return err->code;
    return start_pump(&c->outward[which], fd, c->screen, false, err);
}

/* Returns early if the guest has something to say instead. */
static int take_streams(struct client *c, int listener, struct error *err)
{
    int wanted =
        STREAM_TERMINAL - __builtin_popcount(c->job.terminals) + (c->job.terminals != 0) - c->terms.merges;

    for (; wanted > 0; wanted--) {
        struct pollfd fds[] = { { listener, POLLIN }, { c->line, POLLIN } };
        if (TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), -1)) < 0 || !fds[0].revents)
            return 0;
        if (take_stream(c, listener, err) < 0)
            return err->code;
    }
    return 0;
}

/* A signal is for the whole job if it was queued, as by command_signal_foreground, or is a terminal's. */
static int pass_signal(struct client *c, struct error *err)
{
    struct signalfd_siginfo info;
    struct winsize size;

    if (read(c->signals, &info, sizeof info) != sizeof info)
        return 0;

    uint32_t n = info.ssi_signo == SIGNAL_KILL_IN_GUEST ? SIGKILL : info.ssi_signo;
    if (n == SIGWINCH && c->screen >= 0 && ioctl(c->screen, TIOCGWINSZ, &size) == 0)
        return line_send(c->line, (struct frame){ FRAME_RESIZE, .body = slice_from(&size, sizeof size) },
                         err);

    bool for_job = n == SIGTSTP || n == SIGCONT || info.ssi_code == SI_QUEUE || info.ssi_code == SI_KERNEL;
    c->asked_to_stop |= n == SIGTSTP;
    return line_send(c->line, (struct frame){ for_job ? FRAME_SIGNAL_GROUP : FRAME_SIGNAL, n }, err);
}

static int explain_exec_failure(const char *program, int code)
{
    AUTO_BUF name = BUF_INIT(MIB);

    escape_display(&name, slice_of(program));
    (void)fprintf(stderr, "paddock: cannot run %s inside the sandbox: %s\n", buf_text(&name),
                  code == ENOENT ? "not found" : strerror(code));
    return W_EXITCODE(code == ENOENT ? 127 : 126, 0);
}

/* The command has ended, so a signal is for us now. Its own writes succeeded, so it cannot tell of a failure.
 */
static int finish_output(struct client *c, struct error *err)
{
    sigset_t ending;

    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGHUP);
    (void)sigprocmask(SIG_UNBLOCK, &ending, NULL);
    for (size_t i = 0; i < STREAMS; i++) {
        const struct pump *p = &c->outward[i];
        if (p->to != 0 && pthread_join(p->thread, NULL) == 0 && p->failure && p->failure != EPIPE)
            return error_set(err, -p->failure, "some of the command's output is lost: %s",
                             strerror(p->failure));
    }
    return 0;
}

/* With no job control at work, whoever stopped the command will continue it, and not us. */
static void suspend(struct client *c)
{
    if (!c->asked_to_stop && c->screen < 0 && !isatty(STDIN_FILENO))
        return;
    c->asked_to_stop = false;
    set_raw(c, false);
    (void)raise(SIGSTOP);
    set_raw(c, true);
}

/* A further command goes with its run, as it does without a guest. */
static int lose_guest(const struct client *c, int *ret, struct error *err)
{
    *ret = W_EXITCODE(0, SIGKILL);
    return !c->terms.is_main && (err->code == -EPIPE || err->code == -ECONNRESET)
               ? 0
               : error_wrap(err, "the virtual machine has ended, and the command with it");
}

static int follow(struct client *c, int *ret, struct error *err)
{
    AUTO_BUF space = BUF_INIT(sizeof err->text);
    struct frame f;

    for (;;) {
        struct pollfd fds[] = { { c->line, POLLIN }, { c->signals, POLLIN } };
        if (poll(fds, COUNT(fds), -1) < 0 && errno != EINTR)
            return error_sys(err, "poll");
        if (fds[1].revents && pass_signal(c, err) < 0 && err->code != -EPIPE)
            return err->code;
        if (!fds[0].revents)
            continue;
        if (line_receive(c->line, &space, &f, err) < 0)
            return lose_guest(c, ret, err);
        if (f.type != FRAME_STOPPED)
            break;
        suspend(c);
    }
    if (f.type != FRAME_EXITED && f.type != FRAME_EXEC_FAILED)
        return error_set(err, -EIO, "in the virtual machine: %.*s", SLICE_ARGS(f.body));
    if (f.type == FRAME_EXITED && finish_output(c, err) < 0)
        return err->code;
    set_raw(c, false);
    *ret = f.type == FRAME_EXITED ? (int)f.number : explain_exec_failure(c->job.argv.items[0], (int)f.number);
    return 0;
}

int vm_run(char **argv, bool is_main, int *ret, struct error *err)
{
    static struct client c; /* its pumps outlast this call */
    AUTO_FD listener = line_listen(LINE_LOOPBACK, 0);

    c.terms.is_main = is_main;
    c.line = line_dial(LINE_GUEST_ON_HOST, LINE_PORT);
    if (listener < 0 || c.line < 0)
        return error_sys(err, "cannot reach the virtual machine");
    c.terms.merges = outputs_are_one();
    find_terminal(&c);
    if (catch_signals(&c, err) < 0 || send_job(&c, argv, line_port(listener), err) < 0)
        return err->code;
    set_raw(&c, true);

    int r = take_streams(&c, listener, err) < 0 ? err->code : follow(&c, ret, err);
    set_raw(&c, false);
    return r;
}
