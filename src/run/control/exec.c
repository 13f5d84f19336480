#include "run/control/exec.h"

#include <sys/wait.h>

#include "run/foreground.h"
#include "run/say.h"

struct exec {
    struct channel line;
    struct terminal terminal;
    int signals;
    bool asked_to_stop; /* we have passed on a SIGTSTP */
    int exec_errno;
    bool ended;
    int status;
};

static uint32_t ignored_signals(void)
{
    struct sigaction action;
    uint32_t ignored = 0;

    for (int number = 1; number < 32; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ignored |= 1U << number;
    return ignored;
}

/* If the keeper is gone, reading the line will say why. */
static int tell(const struct exec *e, struct msg m, struct error *err)
{
    int sent = channel_send(&e->line, m, err);

    return sent == -EPIPE ? 0 : sent;
}

static int start(struct exec *e, const struct strings *argv, struct error *err)
{
    struct msg m;

    if (e->terminal.descriptors &&
        (channel_expect(&e->line, MSG_TERMINAL, &m, err) < 0 || terminal_attach(&e->terminal, m.fd, err) < 0))
        return err->code;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (!(e->terminal.descriptors >> fd & 1) &&
            tell(e, (struct msg){ MSG_PASS_FD, (uint32_t)fd, .fd = fd }, err) < 0)
            return err->code;
    if (foreground_pass_descriptors(&e->line, argv, err) < 0 ||
        foreground_catch_signals(&e->signals, err) < 0 || tell(e, (struct msg){ MSG_START }, err) < 0)
        return err->code;
    foreground_let_go_of_pipes();
    return 0;
}

/* Only this command stops. The run has a supervisor of its own, and goes on. */
static int suspend(struct exec *e, struct error *err)
{
    bool asked = e->asked_to_stop;

    if (!asked && !e->terminal.descriptors)
        return 0; /* no job control is at work, and whoever stopped it will continue it */
    e->asked_to_stop = false;
    foreground_suspend(&e->terminal, asked);
    return tell(e, (struct msg){ MSG_SIGNAL_GROUP, SIGCONT }, err);
}

static int hear(struct exec *e, struct error *err)
{
    struct msg m;

    if (channel_receive(&e->line, &m, err) < 0)
        return err->code;
    fd_close(&m.fd);
    if (m.type == MSG_EXEC_FAILED)
        e->exec_errno = (int)m.number;
    if (m.type == MSG_EXITED) {
        e->ended = true;
        e->status = (int)m.number;
    }
    return m.type == MSG_STOPPED ? suspend(e, err) : 0;
}

static int turn(struct exec *e, struct error *err)
{
    enum { SIGNALS, LINE, TERMINAL, ALL = TERMINAL + TERMINAL_POLLS };
    struct pollfd fds[ALL] = { { e->signals, POLLIN }, { e->line.fd, POLLIN } };
    struct msg m;

    if (poll(fds, ALL, terminal_watch(&e->terminal, fds + TERMINAL)) < 0)
        return errno == EINTR ? 0 : error_sys(err, "poll");
    if (fds[SIGNALS].revents && foreground_take_signal(e->signals, &e->terminal, &m)) {
        e->asked_to_stop |= m.number == SIGTSTP;
        if (tell(e, m, err) < 0)
            return err->code;
    }
    terminal_relay(&e->terminal, fds + TERMINAL);
    return fds[LINE].revents ? hear(e, err) : 0;
}

static int see_through(struct exec *e, struct client *c, struct job *job, struct error *err)
{
    if (terminal_open(&e->terminal, err) < 0)
        return err->code;
    job->terminals = e->terminal.descriptors;
    job->ignored = ignored_signals();
    if (client_exec(c, job, &e->line, err) < 0 || start(e, &job->argv, err) < 0)
        return err->code;
    while (!e->ended)
        if (turn(e, err) < 0)
            return err->code;
    return 0;
}

int exec_command(struct client *c, struct job job, int *ret, struct error *err)
{
    struct exec e = { .line.fd = -1, .signals = -1 };

    int r = see_through(&e, c, &job, err);
    bool started = e.signals >= 0;
    terminal_close(&e.terminal);
    fd_close(&e.signals);
    fd_close(&e.line.fd);

    if (r == -EPIPE)
        r = client_explain(c, err);
    if (r == -ESRCH && started) {
        say("the command was killed, because its run ended or something inside killed every process");
        *ret = W_EXITCODE(128 + SIGKILL, 0);
        return 0;
    }
    *ret = e.exec_errno
               ? foreground_exec_failed(job.argv.len > 0 ? job.argv.items[0] : "the shell", e.exec_errno)
               : e.status;
    return r;
}
