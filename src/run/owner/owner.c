#include "run/owner/owner.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "proto/owner.h"
#include "run/question.h"
#include "run/say.h"
#include "run/state.h"

enum { LINE, PROCESS, BOOTED, FEED };
enum { REAP_MS = 20000 };

int owner_adopt(struct owner *o, struct error *err)
{
    pid_t pid = 0;
    int ends[2];

    *o = (struct owner){ { OWNER_LINE, PARTY_SUPERVISOR, PARTY_CLIENT },
                         .process = -1,
                         .booted = -1,
                         .feed = { OWNER_EVENTS, .log = { -1, 0, BUF_INIT(2 * MIB) },
                                   .said = { STDERR_FILENO, 0, BUF_INIT(2 * MIB) } } };
    if (fcntl(OWNER_LINE, F_SETFD, FD_CLOEXEC) < 0 || fcntl(OWNER_EVENTS, F_SETFD, FD_CLOEXEC) < 0 ||
        fcntl(OWNER_EVENTS, F_SETFL, O_NONBLOCK) < 0 || control_check_peer(OWNER_LINE, &pid, err) < 0)
        return error_set(err, -EINVAL,
                         OWNED_NAME " is started by libpaddock alone, as the caller's own user");

    /* While it is our parent, its id cannot have passed to another. */
    o->process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (o->process < 0 || getppid() != pid)
        return error_set(err, -ESRCH, "cannot watch the process that opened the sandbox");
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");

    AUTO_FD writer = ends[1];
    o->booted = ends[0];
    return dup2(writer, STDOUT_FILENO) < 0 ? error_sys(err, "cannot make a pipe") : 0;
}

void owner_refuse(int socket, const struct error *why)
{
    channel_send_failure(&(struct channel){ socket, PARTY_SUPERVISOR, PARTY_CLIENT }, why);
}

int owner_subject(struct arena *a, const struct setting *s, const struct msg *m, struct slice *ret,
                  struct error *err)
{
    struct resolved place;

    if (m->number == QUESTION_CONNECT) {
        *ret = m->body;
        return 0;
    }

    const char *text = a ? arena_copy(a, m->body) : NULL;
    if (text && m->number == QUESTION_REQUEST) {
        text = strchr(text, '\n') ? text : arena_printf(a, "%s\n", text);
    } else if (text) {
        if (path_resolve(a, path_expand(a, text, s->workspace.cwd, s->places.home), &place, err) < 0)
            return err->code;
        text = place.path;
    }
    if (!text)
        return error_nomem(err);
    *ret = slice_of(text);
    return 0;
}

static int decide_now(const struct run *r, const struct msg *m, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct slice subject;
    struct decision d;

    if (owner_subject(a, r->setting, m, &subject, err) < 0 ||
        question_decide(&r->plan, &r->setting->net, m->number, subject, &d, err) < 0)
        return err->code;
    return feed_send_decision(m->fd, &d, err);
}

static int decide_aside(struct aide *self, struct buf *words, struct error *err)
{
    (void)words;
    if (decide_now(self->run, self->subject, err) < 0)
        owner_refuse(self->gifts[0], err);
    return 0;
}

static int decide(struct run *r, const struct msg *m, struct error *err)
{
    if (r->desk.refers_questions && m->number >= QUESTION_CONNECT)
        return aide_start(r, (struct aide){ AIDE_QUESTION, decide_aside, m, -1, { m->fd } }, err);
    return decide_now(r, m, err);
}

static int settle(struct run *r, const struct msg *m, struct error *err)
{
    if (!r->options->owner->asks || m->body.len != 1)
        return error_set(err, -EINVAL, "this sandbox was not opened for asking");
    if (asking_answer(&r->asking, m->number, m->body.ptr[0], err) < 0)
        return err->code;
    return channel_say(&(struct channel){ m->fd, PARTY_SUPERVISOR, PARTY_CLIENT }, MSG_DONE, 0, err);
}

static int exec(struct run *r, const struct msg *m, struct error *err)
{
    return r->stop.why ? error_set(err, -ESRCH, "the sandbox is being stopped") : run_exec(r, m, err);
}

/* A handler only borrows m->fd. If it fails, that is the answer. */
static int (*const handlers[MSG_TYPES])(struct run *r, const struct msg *m, struct error *err) = {
    [MSG_EXEC] = exec,
    [MSG_DECIDE] = decide,
    [MSG_SETTLE] = settle,
};

static int abandon(struct run *r, struct error *err)
{
    r->options->owner->is_gone = true;
    return run_stop(r, "because its owner has gone", 0, err);
}

static int hear(struct run *r, struct error *err)
{
    struct msg m;

    if (channel_receive(&r->options->owner->line, &m, err) < 0)
        return err->code == -EPIPE ? abandon(r, err) : err->code;

    AUTO_FD socket = m.fd;
    if (m.type == MSG_STOP)
        return run_stop(r, "by its owner", m.number, err);
    if (!handlers[m.type])
        return error_set(err, -EBADMSG, "message %u arrived out of turn", m.type);
    if (handlers[m.type](r, &m, err) < 0)
        owner_refuse(socket, err);
    return 0;
}

static int tell_ready(struct run *r, struct error *err)
{
    struct owner *o = r->options->owner;

    fd_close(&o->booted);
    int sent = channel_send(&o->line, (struct msg){ MSG_DONE, 0, slice_of(r->id), -1 }, err);
    return sent == -EPIPE ? 0 : sent;
}

int run_owner_start(struct run *r, struct error *err)
{
    struct owner *o = r->options->owner;

    if (!o)
        return 0;

    const char *log = path_join(r->setting->arena, r->record.dir, "log.jsonl");
    if (!log || (o->feed.log.fd = open(log, O_RDONLY | O_CLOEXEC)) < 0)
        return error_sys(err, "cannot read the run's log");
    r->asking.attendants += o->asks;
    o->feed.asking = o->asks ? &r->asking : NULL;
    return r->plan.in_machine ? 0 : tell_ready(r, err);
}

void run_owner_watch(struct run *r, struct pollfd fds[OWNER_POLLS])
{
    struct owner *o = r->options->owner;

    for (size_t i = 0; i < OWNER_POLLS; i++)
        fds[i] = (struct pollfd){ -1 };
    if (!o || o->is_gone)
        return;
    feed_pump(&o->feed);
    fds[LINE] = (struct pollfd){ o->line.fd, POLLIN };
    fds[PROCESS] = (struct pollfd){ o->process, POLLIN };
    fds[BOOTED] = (struct pollfd){ o->booted, POLLIN };
    fds[FEED] = (struct pollfd){ o->feed.is_full ? o->feed.socket : -1, POLLOUT };
}

int run_owner_serve(struct run *r, const struct pollfd fds[OWNER_POLLS], struct error *err)
{
    if (r->ended)
        return 0;
    if (fds[FEED].revents)
        r->options->owner->feed.is_full = false;
    if (fds[PROCESS].revents)
        return abandon(r, err);
    if (fds[BOOTED].revents & POLLIN)
        return tell_ready(r, err);
    return fds[LINE].revents ? hear(r, err) : 0;
}

/* A request that nobody read would pass for a command that was killed as it started. */
void run_owner_finish(struct run *r)
{
    static const struct error ended = { -ESRCH, "the sandbox has ended" };
    struct owner *o = r->options->owner;
    struct error end_of_line;
    struct msg m;

    if (!o || shutdown(o->line.fd, SHUT_RD) < 0)
        return;
    for (; channel_receive(&o->line, &m, &end_of_line) == 0; fd_close(&m.fd))
        if (m.fd >= 0)
            owner_refuse(m.fd, &ended);
}

/* The helpers are on their way out. Left as orphans, they would fall to an owner that is a container's PID 1.
 */
static void reap_helpers(void)
{
    int64_t deadline = clock_ms() + REAP_MS;

    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0 && clock_ms() < deadline;)
        if (pid == 0)
            (void)poll(NULL, 0, 1);
}

/* Nothing inside is alive, so now the owner may take its time. */
static void drain(struct owner *o)
{
    for (feed_pump(&o->feed); o->feed.is_full; feed_pump(&o->feed)) {
        struct pollfd fds[] = { { o->feed.socket, POLLOUT }, { o->process, POLLIN } };

        if (TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), -1)) < 0 || fds[1].revents)
            return;
        o->feed.is_full = false;
    }
}

static int run_and_report(struct owner *o, struct setting *s, struct options *options, struct error *err)
{
    /* A guest lasts as long as its first command, so that tier needs one. Elsewhere it is never run. */
    static const char *holder[] = { "/bin/sh", "-c", "echo && exec sleep 2147483647 >/dev/null 2>&1" };
    int status;

    options->owner = o;
    options->argv = (struct strings){ holder, COUNT(holder) };

    int r = run_command(s, options, &status, err);
    reap_helpers();
    if (r < 0)
        return r;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_TIME_UP)
        return error_set(err, -ETIME, "the sandbox was stopped, as its time (limits.time) was up");
    if (o->booted >= 0 || status == W_EXITCODE(EXIT_PADDOCK, 0))
        return 0; /* paddock-vm has said why, on standard error, and the library reads that */
    return channel_say(&o->line, MSG_EXITED, 0, err);
}

void owner_run(struct owner *o, struct setting *s, struct options *options)
{
    struct error err;

    if (run_and_report(o, s, options, &err) < 0)
        channel_send_failure(&o->line, &err);
    (void)shutdown(o->line.fd, SHUT_RDWR);
    fd_close(&o->line.fd);
    drain(o);
    feed_close(&o->feed);
}
