#include "run/aides/aide.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/packet.h"
#include "base/shortage.h"
#include "policy/history/history.h"
#include "run/aides/mcp.h"
#include "run/say.h"
#include "run/state.h"

enum { FINISH_MS = 10000, SERVER_GRACE_S = 2 };

static const struct {
    unsigned most;
    const char *plural, *log_kind;
} kinds[] = {
    [AIDE_CHECK] = { 4, "checks", "check" },
    [AIDE_BROKER] = { 20, "MCP servers", "mcp" },
    [AIDE_QUESTION] = { 4, "questions", "why" },
    [AIDE_STAMPS] = { 1, "stamps", "check" },
};

/* Nothing may go on that is not in the log. */
static _Noreturn void give_up(const struct aide *self, const struct error *why)
{
    if (self->client >= 0)
        aide_refuse(self->client, why);
    else if (why->code != -EPIPE)
        say("%s", why->text);
    _exit(EXIT_FAILURE);
}

static void tell_supervisor(const struct aide *self, enum msg_type type, struct slice body)
{
    struct channel c = { self->supervisor, PARTY_AIDE, PARTY_SUPERVISOR };
    struct error err;

    if (channel_send(&c, (struct msg){ type, 0, body, -1 }, &err) < 0)
        give_up(self, &err);
}

void aide_report(const struct aide *self, const struct decision *d)
{
    AUTO_BUF bytes = BUF_INIT(MSG_BODY_MAX);
    struct error err;

    decision_encode(d, &bytes);
    if (buf_check(&bytes, &err) < 0)
        give_up(self, &err);
    tell_supervisor(self, MSG_DECISION, buf_slice(&bytes));
}

void aide_note(const struct aide *self, const char *text)
{
    tell_supervisor(self, MSG_NOTE, slice_of(text));
}

static int tell_client(int client, struct msg m, struct error *err)
{
    return channel_send(&(struct channel){ client, PARTY_SUPERVISOR, PARTY_WORKLOAD }, m, err);
}

int aide_open_stream(const struct aide *self, int number, int *ret, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");

    AUTO_FD theirs = ends[number == STDIN_FILENO];
    *ret = ends[number != STDIN_FILENO];
    return tell_client(self->client, (struct msg){ MSG_STREAM, (uint32_t)number, .fd = theirs }, err);
}

static void dismiss_client(int client, int status, const struct buf *words)
{
    struct error clients_problem;

    if (tell_client(client, (struct msg){ MSG_OVER, (uint32_t)status, buf_slice(words), -1 },
                    &clients_problem) < 0)
        return;
}

void aide_refuse(int client, const struct error *why)
{
    AUTO_BUF words = BUF_INIT(MSG_BODY_MAX);

    buf_add_text(&words, "paddock: ");
    escape_display(&words, slice_of(why->text));
    buf_add_text(&words, "\n");
    dismiss_client(client, EXIT_PADDOCK, &words);
}

static int leave_supervisor(const struct aide *self, pid_t parent, struct error *err)
{
    struct history *h = self->run->setting->net.history;
    int kept[3 + AIDE_GIFTS + HISTORY_RULES_MAX] = { self->supervisor, self->client, h ? h->fd : -1 };
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    sigset_t all;

    say_divert(NULL, NULL);
    sigfillset(&all);
    if (null < 0 || prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0 || getppid() != parent ||
        setsid() < 0 || sigprocmask(SIG_BLOCK, &all, NULL) < 0 || dup2(null, STDIN_FILENO) < 0 ||
        dup2(null, STDOUT_FILENO) < 0)
        return error_sys(err, "cannot start a process");
    memcpy(kept + 3, self->gifts, sizeof self->gifts);
    if (h)
        memcpy(kept + 3 + AIDE_GIFTS, h->alarms, sizeof h->alarms);
    if (fd_keep_only(kept, COUNT(kept), err) < 0)
        return err->code;
    return h ? history_reopen(h, err) : 0;
}

static _Noreturn void become_aide(struct aide *self, pid_t parent)
{
    struct buf words = BUF_INIT(MSG_BODY_MAX);
    struct error err;

    shortage_forget();
    int status = leave_supervisor(self, parent, &err) < 0 ? err.code : self->work(self, &words, &err);
    if (status >= 0 && buf_check(&words, &err) < 0)
        status = err.code;
    if (status < 0)
        shortage_mention(&err);
    if (status < 0 && self->client < 0)
        say("%s", err.text);
    else if (status < 0)
        aide_refuse(self->client, &err);
    else if (self->client >= 0)
        dismiss_client(self->client, status, &words);
    _exit(EXIT_SUCCESS);
}

static void dismiss(struct aide_place *p)
{
    (void)kill(p->pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(p->pid, NULL, 0));
    fd_close(&p->fd);
    p->pid = 0;
}

int aide_start(struct run *r, struct aide order, struct error *err)
{
    struct aide_place *vacant = NULL;
    unsigned alike = 0;
    int pair[2];

    for (struct aide_place *p = r->aides.places; p < r->aides.places + AIDES_MAX; p++) {
        alike += p->pid && p->kind == order.kind;
        vacant = p->pid ? vacant : p;
    }
    if (!vacant || alike >= kinds[order.kind].most)
        return error_set(err, -EBUSY, "this run has %u %s under way already. Wait for one to end", alike,
                         kinds[order.kind].plural);
    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    order.run = r;
    order.supervisor = theirs;
    pid_t self = getpid(), pid = fork();
    if (pid < 0)
        return error_sys(err, "cannot create a process");
    if (pid == 0)
        become_aide(&order, self);
    *vacant = (struct aide_place){ pid, fd_move(&ours), order.kind };
    return 0;
}

static int hear(struct run *r, const struct aide_place *p, struct error *err)
{
    struct channel c = { p->fd, PARTY_SUPERVISOR, PARTY_AIDE };
    struct decision d;
    struct msg m;

    if (channel_receive(&c, &m, err) < 0)
        return err->code;
    if (m.type == MSG_NOTE) {
        char text[2 * sizeof err->text];
        text_format(text, sizeof text, "%.*s", SLICE_ARGS(m.body));
        return record_event(&r->record, kinds[p->kind].log_kind, text, err);
    }
    if (decision_decode(&m.body, &d, err) < 0)
        return err->code;
    if (!d.allow)
        denials_add(&r->denials, &d);
    return record_decision(&r->record, &d, err);
}

void aides_watch(const struct run *r, struct pollfd fds[AIDE_POLLS])
{
    for (size_t i = 0; i < AIDES_MAX; i++)
        fds[i] = (struct pollfd){ r->aides.places[i].pid ? r->aides.places[i].fd : -1, POLLIN };
    fds[AIDES_MAX] = (struct pollfd){ r->options->served ? r->options->served->lifeline : -1, POLLIN };
}

int aides_serve(struct run *r, const struct pollfd fds[AIDE_POLLS], struct error *err)
{
    for (size_t i = 0; i < AIDES_MAX; i++) {
        if (!fds[i].revents || hear(r, &r->aides.places[i], err) == 0)
            continue;
        if (err->code != -EPIPE)
            say("one of the run's %s was ended: %s", kinds[r->aides.places[i].kind].plural, err->text);
        dismiss(&r->aides.places[i]);
    }
    if (!fds[AIDES_MAX].revents)
        return 0;
    fd_close(&r->options->served->lifeline);
    return r->ended ? 0 : run_stop(r, "because its MCP client has gone", SERVER_GRACE_S, err);
}

static bool any_is_left(const struct run *r)
{
    for (size_t i = 0; i < AIDES_MAX; i++)
        if (r->aides.places[i].pid && r->aides.places[i].kind != AIDE_STAMPS)
            return true;
    return false;
}

/* With their clients gone they end by themselves, and may have something left to log. */
void aides_finish(struct run *r)
{
    int64_t deadline = clock_ms() + FINISH_MS;
    struct pollfd fds[AIDE_POLLS];
    struct error none;

    if (r->options->served)
        fd_close(&r->options->served->lifeline);
    for (int64_t left; any_is_left(r) && (left = deadline - clock_ms()) > 0;) {
        aides_watch(r, fds);
        if (poll(fds, COUNT(fds), (int)left) > 0 && aides_serve(r, fds, &none) < 0)
            break;
    }
    for (size_t i = 0; i < AIDES_MAX; i++)
        if (r->aides.places[i].pid)
            dismiss(&r->aides.places[i]);
}
