/* `paddock check NAME`, from the supervisor's side. An aide runs the policy's command in the run's sandbox,
 * as `paddock exec` would, and stands between it and the caller.
 *
 * Trust:     the caller chooses the name, and nothing else.
 * Invariant: a check stands as failed from its start until its own status of 0 has come from init's keeper,
 *            so whatever cuts it short, it has not passed. It shares no descriptor with the caller. */
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/packet.h"
#include "base/shortage.h"
#include "policy/checks.h"
#include "policy/history/history.h"
#include "proto/job.h"
#include "run/aides/stamps.h"
#include "run/host_program.h"
#include "run/say.h"
#include "run/state.h"

/* The workload can write the private home, so these keep programs from obeying what it has put there. */
static const char *const deaf_to_home[] = {
    "GIT_CONFIG_GLOBAL=/dev/null",     "GOENV=off",          "NPM_CONFIG_USERCONFIG=/dev/null",
    "npm_config_userconfig=/dev/null", "PYTHONNOUSERSITE=1", ("ZDOTDIR=" INSIDE_DIR),
};

struct check {
    struct aide *aide;
    const struct setting *setting;
    const struct entry *entry;
    struct tree_view view;
    struct channel keeper;
    int from_check[2], to_caller[2]; /* standard output, and standard error */
    int exec_errno, status;
    bool ended;
};

/* The canonical directory, if no workload can write it, and the sandbox still has it in its place. */
static const char *trusted_directory(const struct check *c, const char *dir)
{
    const struct host host = { c->setting, &c->aide->run->plan };
    struct resolved r;
    struct error doubt;
    struct stat inside;

    if (!dir || text_is(dir, INSIDE_BIN))
        return dir;
    if (dir[0] != '/' || host_resolve_trusted(&host, dir, &r, &doubt) < 0 || r.missing)
        return NULL;

    AUTO_FD fd = file_open_direct(c->view.root, r.path + 1, O_PATH | O_DIRECTORY);
    return fstat(fd, &inside) == 0 && inside.st_dev == r.st.st_dev && inside.st_ino == r.st.st_ino &&
                   !strchr(r.path, ':')
               ? r.path
               : NULL;
}

static const char *trusted_path(const struct check *c)
{
    const struct strings *env = &c->aide->run->plan.env;
    struct arena *a = c->setting->arena;
    AUTO_BUF path = BUF_INIT(MIB);

    for (size_t i = 0; i < env->len; i++) {
        struct slice rest = slice_of(env->items[i]), entry;
        if (!slice_skip(&rest, "PATH="))
            continue;
        while (slice_next_field(&rest, ':', &entry)) {
            const char *dir = trusted_directory(c, arena_copy(a, entry));
            if (dir)
                buf_printf(&path, "%s%s", path.len > 0 ? ":" : "", dir);
        }
    }
    return path.failure || path.len == 0 ? NULL : arena_printf(a, "PATH=%s", buf_text(&path));
}

static int send_job(struct check *c, struct error *err)
{
    struct arena *a = c->setting->arena;
    struct job job = { *(const struct strings *)c->entry->detail, .cwd = c->setting->workspace.root };
    AUTO_BUF bytes = BUF_INIT(JOB_BYTES_MAX);

    for (size_t i = 0; i < COUNT(deaf_to_home); i++)
        if (strings_add(a, &job.env, deaf_to_home[i], err) < 0)
            return err->code;
    if (strings_add(a, &job.env, trusted_path(c), err) < 0 ||
        strings_add(a, &job.env, arena_printf(a, "PADDOCK_CHECK=%s", c->entry->text), err) < 0)
        return err->code;
    job_encode(&job, &bytes);
    return buf_check(&bytes, err) < 0 ? err->code
                                      : channel_send_file(&c->keeper, MSG_JOB, buf_slice(&bytes), err);
}

static int start(struct check *c, struct error *err)
{
    /* Its input stays init's, which is the sandbox's /dev/null. */
    if (send_job(c, err) < 0)
        return err->code;
    for (int i = 0; i < 2; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_sys(err, "cannot make a pipe");

        AUTO_FD theirs = ends[1];
        c->from_check[i] = ends[0];
        if (aide_open_stream(c->aide, STDOUT_FILENO + i, &c->to_caller[i], err) < 0 ||
            channel_send(&c->keeper, (struct msg){ MSG_PASS_FD, (uint32_t)(STDOUT_FILENO + i), .fd = theirs },
                         err) < 0)
            return err->code;
    }
    return channel_say(&c->keeper, MSG_START, 0, err);
}

/* Passes on what has been written by now. If the caller will not have it, the check does not notice. */
static void relay(struct check *c, int i)
{
    uint8_t chunk[16 * KIB];
    struct error callers_problem;
    int waiting = 0;

    (void)ioctl(c->from_check[i], FIONREAD, &waiting);
    for (ssize_t n; waiting > 0 && (n = read(c->from_check[i], chunk, sizeof chunk)) > 0; waiting -= (int)n)
        if (fd_write_all(c->to_caller[i], slice_from(chunk, (size_t)n), &callers_problem) < 0)
            fd_close(&c->to_caller[i]);
}

static int hear_keeper(struct check *c, struct error *err)
{
    struct msg m;

    if (channel_receive(&c->keeper, &m, err) < 0)
        return err->code == -EPIPE ? error_set(err, -EPIPE, "it was killed") : err->code;
    fd_close(&m.fd);
    if (m.type == MSG_EXEC_FAILED)
        c->exec_errno = (int)m.number;
    if (m.type == MSG_EXITED) {
        int status = (int)m.number;
        c->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        c->ended = true;
    }
    return 0;
}

/* When the aide ends, the keeper kills whatever has not. */
static int see_through(struct check *c, struct error *err)
{
    while (!c->ended) {
        struct pollfd fds[] = { { c->from_check[0], POLLIN },
                                { c->from_check[1], POLLIN },
                                { c->keeper.fd, POLLIN },
                                { c->aide->client, POLLIN } };

        if (poll(fds, COUNT(fds), -1) < 0 && errno != EINTR)
            return error_sys(err, "poll");
        if (fds[3].revents)
            return error_set(err, -ECANCELED, "its caller has gone");
        if (fds[2].revents && hear_keeper(c, err) < 0)
            return err->code;
        for (int i = 0; i < 2; i++) {
            relay(c, i);
            if (fds[i].revents == POLLHUP)
                fd_close(&c->from_check[i]);
        }
    }
    return 0;
}

/* The workload can change its own copy of a guarded file, and that copy is what the check would use. */
static int examine_guarded(const struct check *c, struct error *err)
{
    if (policy_choice(&c->setting->policy, KEY_WORKSPACE)->number == WORKSPACE_NONE ||
        stamp_compare_with_host(&c->view, &c->setting->policy.keys[KEY_GUARD], err) == 0)
        return 0;
    return error_advise(err, "A check counts only with the user's own version of what files.guard names");
}

static bool needs_stamp(const struct check *c)
{
    const struct history_rules *rules = &c->setting->net.rules;

    for (size_t n = 0; n < rules->len; n++)
        if (rules->items[n].unchanged && text_is(rules->items[n].cause.check, c->entry->text))
            return true;
    return false;
}

static int remember(const struct check *c, bool passed, const struct digest *stamp, struct error *err)
{
    struct history *h = c->setting->net.history;

    return h ? history_note_check(h, c->entry->text, passed, stamp, history_now(), err) : 0;
}

/* Fills in *outcome, for the log and the caller. */
static int perform(struct check *c, struct buf *outcome, struct error *err)
{
    struct digest before = { "" }, after = { "" };
    bool stamped = needs_stamp(c);

    if (remember(c, false, NULL, err) < 0 || stamps_view(c->aide->run, &c->view, err) < 0 ||
        (stamped && stamp_take(&c->view, &before, err) < 0) || examine_guarded(c, err) < 0)
        return err->code;
    if (stamped)
        (void)clock_fence();
    if (start(c, err) < 0 || see_through(c, err) < 0)
        return err->code;

    if (c->exec_errno) {
        buf_printf(outcome, "failed: cannot run %s: %s. Its PATH has no directory that the sandbox can write",
                   ((const struct strings *)c->entry->detail)->items[0], strerror(c->exec_errno));
        return c->exec_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    if (c->status != 0) {
        buf_printf(outcome, "failed with status %d", c->status);
        return c->status;
    }
    if (examine_guarded(c, err) < 0 || (stamped && stamp_take(&c->view, &after, err) < 0))
        return err->code;

    bool steady = text_is(before.hex, after.hex);
    buf_add_text(outcome, steady ? "passed"
                                 : "passed, but the tree changed while it ran, so it does not count as "
                                   "`unchanged`. Have git ignore what it writes, and run it again");
    return remember(c, true, stamped && steady ? &after : NULL, err);
}

static bool is_admitted(const struct check *c, struct buf *words)
{
    struct history *h = c->setting->net.history;
    struct decision d = { .allow = true, .kind = "check" };
    struct deed deed = { 0 };
    char where[ORIGIN_TEXT_MAX];

    text_format(d.target, sizeof d.target, "%s", c->entry->text);
    text_format(d.rule, sizeof d.rule, "checks.%s (%s)", d.target, origin_text(c->entry->origin, where));
    deed_of_check(&c->setting->net.rules, c->entry->text, &deed);
    if (h && !history_judge(h, &deed, true, history_now(), &d)) {
        buf_add_text(words, "paddock: ");
        decision_explain(&d, words);
    }
    aide_report(c->aide, &d);
    return d.allow;
}

static int work(struct aide *self, struct buf *words, struct error *err)
{
    struct check c = { self, self->run->setting, self->subject,
                       .keeper = { self->gifts[0], PARTY_CLIENT, PARTY_INIT } };
    AUTO_BUF outcome = BUF_INIT(4 * KIB);

    if (!is_admitted(&c, words))
        return EXIT_CANNOT_RUN;
    buf_printf(&outcome, "the check %s ", c.entry->text);

    int status = perform(&c, &outcome, err);
    if (status < 0) {
        shortage_mention(err);
        buf_truncate(&outcome, 0);
        buf_printf(&outcome, "the check %s failed: %s", c.entry->text, err->text);
    }
    if (buf_check(&outcome, err) < 0)
        return err->code;
    aide_note(self, buf_text(&outcome));
    buf_add_text(words, "paddock: ");
    escape_display(words, buf_slice(&outcome));
    buf_add_text(words, "\n");
    return status < 0 ? EXIT_PADDOCK : status;
}

static int begin(struct run *r, struct slice name, int client, struct error *err)
{
    const struct entry *e = named_find(&r->setting->policy, KEY_CHECKS, name);
    int pair[2];

    if (!e) {
        AUTO_BUF known = BUF_INIT(MIB);
        named_list(&r->setting->policy, KEY_CHECKS, &known);
        return error_set(err, -ENOENT, "%s. The policy's checks: %s",
                         name.len > 0 ? "there is no such check" : "Usage: paddock check NAME",
                         known.len > 0 ? buf_text(&known) : "none");
    }
    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD ours = pair[0];
    AUTO_FD keepers = pair[1];
    if (aide_start(r, (struct aide){ AIDE_CHECK, work, e, client, { ours } }, err) < 0)
        return err->code;
    return channel_send(&r->init.channel, (struct msg){ MSG_EXEC, .fd = keepers }, err);
}

void run_check(struct run *r, struct slice name, int client)
{
    struct error err;

    if (begin(r, name, client, &err) < 0)
        aide_refuse(client, &err);
}
