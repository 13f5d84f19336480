/* The supervisor's loop: signals, job control, and putting covers back. */
#include "run/state.h"

#include <sys/signalfd.h>

static const int caught[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                              SIGALRM, SIGTSTP, SIGCONT, SIGWINCH, SIGPIPE };

int run_catch_signals(struct run *r, struct error *err)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(caught); i++)
        sigaddset(&set, caught[i]);
    if (sigprocmask(SIG_BLOCK, &set, NULL) < 0 ||
        (r->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC)) < 0)
        return error_sys(err, "cannot catch signals");
    return 0;
}

/* If init is gone, reading its channel will say why. */
static int tell_init(const struct run *r, enum msg_type type, int number, struct error *err)
{
    int sent = channel_say(&r->init.channel, type, (uint32_t)number, err);

    return sent == -EPIPE ? 0 : sent;
}

static int forward_signal(struct run *r, struct error *err)
{
    struct signalfd_siginfo info;

    if (read(r->signals, &info, sizeof info) != (ssize_t)sizeof info || info.ssi_signo == SIGPIPE)
        return 0;

    int number = (int)info.ssi_signo;
    if (number == SIGWINCH || number == SIGCONT)
        terminal_resize(&r->terminal);
    if (number == SIGWINCH && r->terminal.descriptors)
        return 0; /* the pty raises its own */
    r->asked_to_stop |= number == SIGTSTP;

    /* What a terminal raises is for the whole foreground job, and what kill sends is for one process. */
    bool for_job = info.ssi_code == SI_KERNEL || number == SIGTSTP || number == SIGCONT;
    return tell_init(r, for_job ? MSG_SIGNAL_GROUP : MSG_SIGNAL, number, err);
}

static int hear_init(struct run *r, enum msg_type *ret, struct error *err)
{
    struct msg m;

    if (channel_receive(&r->init.channel, &m, err) < 0)
        return err->code == -EPIPE ? error_set(err, -EPIPE, "paddock-init died, and the command with it")
                                   : err->code;
    fd_close(&m.fd);
    *ret = m.type;
    if (m.type == MSG_STOPPED)
        r->stopped_by = (int)m.number;
    if (m.type == MSG_EXEC_FAILED)
        r->exec_errno = (int)m.number;
    if (m.type == MSG_EXITED) {
        r->ended = true;
        r->status = (int)m.number;
    }
    return 0;
}

static int freeze_workload(struct run *r, struct error *err)
{
    enum msg_type heard = MSG_FREEZE;

    if (tell_init(r, MSG_FREEZE, 0, err) < 0)
        return err->code;
    while (heard != MSG_FROZEN && !r->ended)
        if (hear_init(r, &heard, err) < 0)
            return err->code;
    return 0;
}

static int cover_and_thaw(struct run *r, struct error *err)
{
    if (r->ended)
        return 0;
    if (spawn_recover(r->init.pid, &r->plan, r->storeroom, false, err) < 0)
        return error_wrap(
            err, "the command was killed, because a file that the host replaced could not be covered again");
    return tell_init(r, MSG_THAW, 0, err);
}

static int recover(struct run *r, struct error *err)
{
    /* Most alarms are false, and a workload should not be stopped for those. */
    if (spawn_recover(r->init.pid, &r->plan, r->storeroom, true, err) == 0)
        return 0;
    return freeze_workload(r, err) < 0 ? err->code : cover_and_thaw(r, err);
}

static void stop_self(bool with_job)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTSTP);
    (void)kill(with_job ? 0 : getpid(), SIGTSTP);
    (void)sigprocmask(SIG_UNBLOCK, &set, NULL); /* stops here */
    (void)sigprocmask(SIG_BLOCK, &set, NULL);
}

/* The command has stopped. Everything else inside stops too, since nobody supervises it meanwhile. */
static int suspend(struct run *r, struct error *err)
{
    bool asked = r->asked_to_stop;

    r->stopped_by = 0;
    if (!asked && !r->terminal.descriptors)
        return 0; /* no job control is at work, and whoever stopped it will continue it */
    r->asked_to_stop = false;
    if (freeze_workload(r, err) < 0 || r->ended)
        return r->ended ? 0 : err->code;

    /* A raw terminal did not stop the rest of our pipeline, and the shell waits for all of it. */
    bool with_job = r->terminal.is_raw && !asked;
    terminal_release(&r->terminal);
    stop_self(with_job);

    terminal_resize(&r->terminal);
    return cover_and_thaw(r, err) < 0 ? err->code : tell_init(r, MSG_SIGNAL_GROUP, SIGCONT, err);
}

static int sooner(int a, int b)
{
    return a < 0 || (b >= 0 && b < a) ? b : a;
}

static int turn(struct run *r, struct error *err)
{
    enum {
        SIGNALS,
        INIT,
        GATEWAY,
        WATCH,
        TERMINAL = WATCH + WATCH_POLLS,
        DESK = TERMINAL + TERMINAL_POLLS,
        ALL = DESK + DESK_POLLS
    };
    struct pollfd fds[ALL] = { { r->signals, POLLIN },
                               { r->init.channel.fd, POLLIN },
                               { r->gateway.channel.fd, POLLIN } };
    enum msg_type heard;

    desk_watch(&r->desk, fds + DESK);
    int timeout = sooner(watch_watch(&r->watch, fds + WATCH), terminal_watch(&r->terminal, fds + TERMINAL));
    if (poll(fds, ALL, sooner(timeout, logins_timeout(&r->logins))) < 0)
        return errno == EINTR ? 0 : error_sys(err, "poll");

    if ((fds[INIT].revents && hear_init(r, &heard, err) < 0) ||
        (fds[SIGNALS].revents && forward_signal(r, err) < 0))
        return err->code;
    if (!r->ended && watch_fired(&r->watch, fds + WATCH) && recover(r, err) < 0)
        return err->code;
    terminal_relay(&r->terminal, fds + TERMINAL);

    /* An agent that asks why must hear of the denial that it has just met. */
    if (fds[GATEWAY].revents)
        run_gateway_listen(r);
    else
        desk_serve(&r->desk, fds + DESK);
    run_gateway_retry(r);
    return r->stopped_by && !r->ended ? suspend(r, err) : 0;
}

int run_supervise(struct run *r, struct error *err)
{
    watch_start(&r->watch);
    while (!r->ended)
        if (turn(r, err) < 0)
            return err->code;
    return 0;
}
