#include "run/run.h"

#include <sys/file.h>
#include <sys/wait.h>

#include "policy/agent.h"
#include "run/foreground.h"
#include "run/profiles.h"
#include "run/say.h"
#include "run/state.h"

/* The kernel ends every process of a PID namespace before its init can be reaped. */
static void kill_helper(struct helper *h)
{
    if (h->channel.fd < 0)
        return;
    (void)kill(h->pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(h->pid, NULL, 0));
    fd_close(&h->channel.fd);
}

static int exec_failed(const struct run *r)
{
    const char *name = r->options->argv.items[0];
    const struct entry *install = policy_last(&r->setting->policy, KEY_AGENT_INSTALL);

    if (r->exec_errno != ENOENT || !install || !profile_agent_is_missing(&r->setting->policy, name))
        return foreground_exec_failed(name, r->exec_errno);
    say("%s is not on PATH, and paddock brings no agent of its own. To install it: %s", name, install->text);
    return W_EXITCODE(EXIT_NOT_FOUND, 0);
}

static void conclude(struct run *r)
{
    AUTO_BUF summary = BUF_INIT(MIB);
    struct error err;

    if (r->exec_errno)
        r->status = exec_failed(r);
    logins_conclude(&r->logins);
    run_masks_check_index(r);
    run_dependencies_after(r);
    denials_summarise(&r->denials, r->id, &summary);
    trace_finish(r->trace, r->id, &summary);
    if (!r->options->quiet)
        say_lines(&summary);
    for (size_t i = 0; i < r->copies.notes.len && !r->options->quiet; i++)
        say("%s", r->copies.notes.items[i]);
    if (r->record.facts && !r->options->quiet)
        run_mention_pending(r);
    if (r->record.facts &&
        record_status(&r->record, WIFSIGNALED(r->status) ? 128 + WTERMSIG(r->status) : WEXITSTATUS(r->status),
                      &err) < 0)
        say("%s", err.text);
}

int run_command(struct setting *s, const struct options *o, int *ret, struct error *err)
{
    struct run *r = arena_alloc(s->arena, sizeof *r);

    if (!r)
        return error_nomem(err);
    s->starts_run = true;
    r->setting = s;
    r->options = o;
    r->init.channel.fd = r->gateway.channel.fd = r->signals = r->storeroom = r->record.about = r->record.log =
        -1;
    r->home_lock = r->disk_lock = r->alarms = r->agent_line.fd = -1;
    r->watch = (struct watch){ .plan = &r->plan, .mount_table = -1, .inotify = -1 };
    r->cgroup_procs = -1;
    r->control = (struct control){ .events = -1, .listener = -1 };
    r->copies.store = -1;
    r->usher = (struct channel){ -1, PARTY_SUPERVISOR, PARTY_INIT };
    r->status = W_EXITCODE(EXIT_PADDOCK, 0);
    desk_init(&r->desk, &r->plan, &s->net, &r->denials);

    bool ok = terminal_open(&r->terminal, err) == 0 && run_start(r, err) == 0 && run_supervise(r, err) == 0;
    if (!ok) {
        kill_helper(&r->init);
        if (!logins_are_locked(&r->logins)) /* a refresh that is under way has spent the old token */
            kill_helper(&r->gateway);
    }
    terminal_close(&r->terminal);
    run_owner_finish(r);
    run_attention_finish(r);
    aides_finish(r);
    control_close(&r->control);
    run_limits_finish(r);
    run_rules_finish(r); /* first, since closing the copies reads them */
    run_gateway_dismiss(r);
    bool copies_are_settled = run_copies_close(r);

    /* Before init lets go of the mounts, so that tearing them down falls to it and not to us. */
    fd_close(&r->storeroom);
    run_certificates_close(r);
    watch_close(&r->watch);
    desk_close(&r->desk);
    fd_close(&r->init.channel.fd);

    sentry_close(&r->sentry, copies_are_settled);
    run_gateway_finish(r);
    run_traffic_record(r);
    fd_close(&r->agent_line.fd);
    conclude(r);
    s->run_dir = r->record.dir;
    record_close(&r->record);
    (void)flock(r->home_lock, LOCK_UN); /* as in record_close */
    fd_close(&r->home_lock);
    fd_close(&r->disk_lock);
    fd_close(&r->signals);
    *ret = r->status;
    return ok ? 0 : err->code;
}
