/* The supervisor's loop: signals, job control, and putting covers back. */
#include "run/state.h"

#include "base/clock.h"
#include "run/foreground.h"

int run_tell_init(const struct run *r, enum msg_type type, int number, struct error *err)
{
    int sent = channel_say(&r->init.channel, type, (uint32_t)number, err);

    return sent == -EPIPE ? 0 : sent;
}

static int forward_signal(struct run *r, struct error *err)
{
    struct msg m;

    if (!foreground_take_signal(r->signals, &r->terminal, &m))
        return 0;
    r->asked_to_stop |= m.number == SIGTSTP;
    return run_tell_init(r, m.type, (int)m.number, err);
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

int run_freeze(struct run *r, struct error *err)
{
    enum msg_type heard = MSG_FREEZE;

    if (run_tell_init(r, MSG_FREEZE, 0, err) < 0)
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
    if (lapses_review(r, err) < 0)
        return err->code;
    run_copies_follow(r, true);
    if (spawn_recover(r->init.pid, &r->plan, r->storeroom, false, err) < 0)
        return error_wrap(
            err, "the command was killed, because a file that the host replaced could not be covered again");
    return run_tell_init(r, MSG_THAW, 0, err);
}

int run_recover(struct run *r, struct error *err)
{
    /* Most alarms are false, and a workload should not be stopped for those. */
    if (spawn_recover(r->init.pid, &r->plan, r->storeroom, true, err) == 0 && !lapses_are_due(r)) {
        run_copies_follow(r, false);
        return 0;
    }
    return run_freeze(r, err) < 0 ? err->code : cover_and_thaw(r, err);
}

/* The command has stopped. Everything else inside stops too, since nobody supervises it meanwhile. */
static int suspend(struct run *r, struct error *err)
{
    bool asked = r->asked_to_stop;

    r->stopped_by = 0;
    if (r->stop.why || (!asked && !r->terminal.descriptors))
        return 0; /* no job control is at work, and whoever stopped it will continue it */
    r->asked_to_stop = false;
    if (run_freeze(r, err) < 0 || r->ended)
        return r->ended ? 0 : err->code;

    if (lapses_review(r, err) < 0)
        return err->code;
    foreground_suspend(&r->terminal, asked);
    lapses_excuse(r);
    return cover_and_thaw(r, err) < 0 ? err->code : run_tell_init(r, MSG_SIGNAL_GROUP, SIGCONT, err);
}

static int cannot_poll(struct error *err)
{
    if (errno == EINVAL)
        errno = EMFILE; /* the table, gaps and all, is longer than the limit on descriptors */
    return error_sys(err, "cannot watch the run");
}

static int turn(struct run *r, struct error *err)
{
    enum {
        SIGNALS,
        INIT,
        GATEWAY,
        CONTROL,
        ALARMS,
        USHER,
        TRACE,
        SENTRY,
        WATCH,
        TERMINAL = WATCH + WATCH_POLLS,
        DESK = TERMINAL + TERMINAL_POLLS,
        AIDES = DESK + DESK_POLLS,
        OWNER = AIDES + AIDE_POLLS,
        ALL = OWNER + OWNER_POLLS
    };
    struct pollfd fds[ALL] = { { r->signals, POLLIN },
                               { r->init.channel.fd, POLLIN },
                               { r->gateway.channel.fd, POLLIN },
                               { r->control.events, POLLIN },
                               { r->alarms, POLLIN } };
    enum msg_type heard;

    fds[USHER] = (struct pollfd){ r->usher.fd, POLLIN };
    fds[TRACE] = (struct pollfd){ trace_descriptor(r->trace), POLLIN };
    desk_watch(&r->desk, fds + DESK);
    aides_watch(r, fds + AIDES);
    int due = clock_sooner(run_attention_turn(r), published_expire(&r->published));
    int timeout =
        clock_sooner(watch_watch(&r->watch, fds + WATCH), terminal_watch(&r->terminal, fds + TERMINAL));
    timeout = clock_sooner(timeout, run_stop_timeout(r));
    timeout = clock_sooner(timeout, due);
    timeout = clock_sooner(timeout, sentry_watch(&r->sentry, fds + SENTRY));
    run_owner_watch(r, fds + OWNER); /* last, since the others may have had something to say */
    if (poll(fds, ALL, clock_sooner(timeout, logins_timeout(&r->logins))) < 0)
        return errno == EINTR ? 0 : cannot_poll(err);

    if ((fds[INIT].revents && hear_init(r, &heard, err) < 0) ||
        (fds[SIGNALS].revents && forward_signal(r, err) < 0))
        return err->code;
    if (!r->ended && sentry_serve(&r->sentry, fds + SENTRY, err) < 0)
        return err->code;
    if (!r->ended && watch_fired(&r->watch, fds + WATCH) && run_recover(r, err) < 0)
        return err->code;
    if (fds[USHER].revents && !r->ended && run_copies_hear(r, err) < 0)
        return err->code;
    if (fds[TRACE].revents)
        trace_listen(r->trace);
    if (fds[ALARMS].revents)
        run_rules_listen(r);
    if (fds[CONTROL].revents && !r->ended)
        control_serve(r);
    if (run_owner_serve(r, fds + OWNER, err) < 0 || aides_serve(r, fds + AIDES, err) < 0 ||
        run_stop_if_due(r, err) < 0)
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
    run_attention_start(r);
    watch_start(&r->watch);
    if (run_owner_start(r, err) < 0)
        return err->code;
    while (!r->ended)
        if (turn(r, err) < 0)
            return err->code;
    return 0;
}
