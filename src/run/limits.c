/* The supervisor's part in `limits`: the cgroup, the clock, and saying which limit a run has met. */
#include "run/state.h"

#include <limits.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/path.h"
#include "run/delegation.h"
#include "run/say.h"

/* The key to blame is the one that the user would most likely have to give up. */
static int blame(const struct policy *p, const struct limits *l, struct error *err)
{
    enum key key = l->memory_kib ? KEY_MEMORY : l->processes ? KEY_PROCESSES : KEY_CPUS;
    const struct entry *e = policy_choice(p, key);

    if (error_wrap(err, "this machine cannot enforce the limits") < 0 &&
        (e->origin.layer == LAYER_MANAGED || error_advise(err, "Or remove the limit") < 0))
        return policy_blame(e, err);
    return err->code;
}

int run_limits_prepare(struct run *r, struct error *err)
{
    struct limits l = policy_limits(&r->setting->policy);

    if (cgroup_is_needed(&l) &&
        delegation_obtain(r->setting, &l, r->init.pid, &r->cgroup, &r->cgroup_procs, err) < 0)
        return blame(&r->setting->policy, &l, err);
    return 0;
}

int run_limits_start(struct run *r, struct error *err)
{
    unsigned seconds = policy_limits(&r->setting->policy).seconds;

    r->stop.time_up_at = seconds ? clock_ms() + (int64_t)seconds * 1000 : 0;
    if (!r->cgroup.path)
        return 0;
    for (size_t i = 0; i < r->plan.mounts.len; i++) {
        const struct mount *m = &r->plan.mounts.items[i];
        if (m->kind == MOUNT_HOST && m->writable &&
            (path_within(m->path, CGROUP_ROOT) || path_within(CGROUP_ROOT, m->path)))
            return error_set(err, -EPERM,
                             "with %s writable, the command could raise its own limits. Grant it with --read",
                             m->path);
    }

    AUTO_FD procs = fd_move(&r->cgroup_procs);
    return channel_send(&r->init.channel, (struct msg){ .type = MSG_CGROUP, .fd = procs }, err);
}

/* Said even with --quiet: it is why the command failed, and nothing else will tell. */
static void report(const struct run *r, enum key key, const char *what)
{
    const struct entry *e = policy_choice(&r->setting->policy, key);
    char origin[ORIGIN_TEXT_MAX], text[ORIGIN_TEXT_MAX + 256];
    struct error err;

    text_format(text, sizeof text, "%s: limits.%s is %s (%s)", what, policy_keys[key].name, e->text,
                origin_text(e->origin, origin));
    say("%s", text);
    if (record_event(&r->record, "limit", text, &err) < 0)
        say("%s", err.text);
}

static void report_full_directories(const struct run *r)
{
    char text[PATH_MAX];
    struct statvfs fs;

    for (size_t i = 0; i < r->plan.mounts.len; i++) {
        const struct mount *m = &r->plan.mounts.items[i];
        if (m->kind == MOUNT_SCRATCH &&
            text_format(text, sizeof text, "/proc/%d/root%s", r->init.pid, m->path) &&
            statvfs(text, &fs) == 0 && fs.f_bavail == 0 &&
            text_format(text, sizeof text, "%s is full", m->path))
            report(r, KEY_TMP, text);
    }
}

void run_limits_finish(struct run *r)
{
    struct limits l = policy_limits(&r->setting->policy);
    bool killed =
        WIFSIGNALED(r->status) ? WTERMSIG(r->status) == SIGKILL : WEXITSTATUS(r->status) == 128 + SIGKILL;

    if (l.memory_kib && cgroup_oom_kills(&r->cgroup) > 0)
        report(r, KEY_MEMORY,
               killed && !r->stop.why ? "the command was killed for using too much memory"
                                      : "a process was killed for using too much memory");
    if (l.processes && cgroup_refused_forks(&r->cgroup) > 0)
        report(r, KEY_PROCESSES, "a process or thread could not be started");
    if (r->ended && l.tmp_kib)
        report_full_directories(r);
    if (r->stop.timed_out) {
        report(r, KEY_TIME, "the run was stopped, as its time was up");
        r->status = W_EXITCODE(EXIT_TIME_UP, 0);
    }
    fd_close(&r->cgroup_procs);
    cgroup_remove(&r->cgroup);
}
