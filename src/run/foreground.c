#include "run/foreground.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "run/say.h"

static const int caught[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                              SIGALRM, SIGTSTP, SIGCONT, SIGWINCH, SIGPIPE };

static int pass_named_descriptor(const struct channel *init, const char *argument, struct error *err)
{
    static const char prefix[] = "/dev/fd/";
    const char *at = strstr(argument, prefix);
    uint64_t fd;

    if (!at || (at != argument && at[-1] != '=' && at[-1] != '@') ||
        !slice_to_u64(slice_of(at + strlen(prefix)), &fd) || fd <= STDERR_FILENO || fd > INT_MAX)
        return 0;
    if (fcntl((int)fd, F_GETFD) != 0) /* all of our own are close-on-exec */
        return 0;
    if (isatty((int)fd))
        return error_set(err, -EINVAL, "%s is a terminal, which cannot be passed in. Use /dev/tty", at);
    return channel_send(init, (struct msg){ MSG_PASS_FD, (uint32_t)fd, .fd = (int)fd }, err);
}

int foreground_pass_descriptors(const struct channel *init, const struct strings *argv, struct error *err)
{
    for (size_t i = 0; i < argv->len; i++)
        if (pass_named_descriptor(init, argv->items[i], err) < 0)
            return err->code;
    return 0;
}

void foreground_let_go_of_pipes(void)
{
    AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (null >= 0 && dup2(null, STDIN_FILENO) >= 0)
        (void)dup2(null, STDOUT_FILENO);
}

int foreground_catch_signals(int *ret, struct error *err)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(caught); i++)
        sigaddset(&set, caught[i]);
    if (sigprocmask(SIG_BLOCK, &set, NULL) < 0 || (*ret = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC)) < 0)
        return error_sys(err, "cannot catch signals");
    return 0;
}

bool foreground_take_signal(int signals, const struct terminal *t, struct msg *ret)
{
    struct signalfd_siginfo info;

    if (read(signals, &info, sizeof info) != (ssize_t)sizeof info || info.ssi_signo == SIGPIPE)
        return false;

    uint32_t number = info.ssi_signo;
    if (number == SIGWINCH || number == SIGCONT)
        terminal_resize(t);
    if (number == SIGWINCH && t->descriptors)
        return false; /* the pty raises its own */

    /* What a terminal raises is for the whole foreground job, and what kill sends is for one process. */
    bool for_job = info.ssi_code == SI_KERNEL || number == SIGTSTP || number == SIGCONT;
    *ret = (struct msg){ for_job ? MSG_SIGNAL_GROUP : MSG_SIGNAL, number };
    return true;
}

void foreground_suspend(struct terminal *t, bool asked)
{
    /* A raw terminal did not stop the rest of our pipeline, and the shell waits for all of it. */
    bool with_job = t->is_raw && !asked;
    sigset_t set;

    terminal_release(t);
    sigemptyset(&set);
    sigaddset(&set, SIGTSTP);
    (void)kill(with_job ? 0 : getpid(), SIGTSTP);
    (void)sigprocmask(SIG_UNBLOCK, &set, NULL); /* stops here */
    (void)sigprocmask(SIG_BLOCK, &set, NULL);
    terminal_resize(t);
}

int foreground_exec_failed(const char *program, int exec_errno)
{
    if (exec_errno != ENOENT)
        say("cannot run %s: %s", program, strerror(exec_errno));
    else if (!strchr(program, '/'))
        say("%s: command not found inside the sandbox. If it is installed, grant its directory with --read",
            program);
    else
        say("%s: not found inside the sandbox, or its interpreter is not. Ask: paddock why read %s", program,
            program);
    return W_EXITCODE(exec_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, 0);
}

/* A shell tells death by a signal from an exit status: it breaks a loop for Ctrl-C only in the first case. */
int foreground_end_as(int status)
{
    sigset_t set;

    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);

    int number = WTERMSIG(status);
    (void)prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L); /* it is not we who crashed */
    sigemptyset(&set);
    sigaddset(&set, number);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    (void)sigprocmask(SIG_UNBLOCK, &set, NULL);
    return 128 + number;
}
