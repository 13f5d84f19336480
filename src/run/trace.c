#include "run/trace.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/managed/managed.h"
#include "proto/channel.h"
#include "proto/miss.h"
#include "run/denials.h"
#include "run/json.h"
#include "run/say.h"
#include "sandbox/explain.h"
#include "sandbox/personal.h"

enum { PATHS_MAX = 8192, AT_ONCE = 64 };

static const char *const kinds[ACCESSES] = { "stat", "read", "write", "write", "socket" };

struct trace {
    const struct setting *setting;
    const struct record *record;
    const struct plan *plan;
    struct plan granted; /* the same, less what is only lent */
    struct channel line;
    json_t *counts; /* by "KIND TARGET" */
    struct denials needs;
    unsigned long probes, lost;
};

int trace_open(const struct setting *s, const struct plan *plan, const struct record *record, int line,
               struct trace **ret, struct error *err)
{
    AUTO_FD fd = line;
    struct trace *t = arena_alloc(s->arena, sizeof *t);
    struct mount *mounts = arena_alloc(s->arena, (plan->mounts.len + 1) * sizeof *mounts);
    struct cover *covers = arena_alloc(s->arena, (plan->covers.len + 1) * sizeof *covers);
    json_auto_t *counts = json_object();

    if (!t || !mounts || !covers || !counts)
        return error_nomem(err);
    *t = (struct trace){
        s, record, plan, *plan, { fd_move(&fd), PARTY_SUPERVISOR, PARTY_INIT }, MOVE(counts)
    };
    t->granted.mounts.items = mounts;
    t->granted.covers.items = covers;
    t->granted.mounts.len = t->granted.covers.len = 0;
    for (size_t i = 0; i < plan->mounts.len; i++)
        if (!plan->mounts.items[i].lent)
            mounts[t->granted.mounts.len++] = plan->mounts.items[i];
    for (size_t i = 0; i < plan->covers.len; i++)
        if (plan->covers.items[i].rule != plan_unlent_rule)
            covers[t->granted.covers.len++] = plan->covers.items[i];
    *ret = t;
    return 0;
}

int trace_descriptor(const struct trace *t)
{
    return t ? t->line.fd : -1;
}

/* Beneath the last three a name is a server's, so that looking it up would send it out. */
static bool is_never_looked_up(const char *path)
{
    static const char *const trees[] = { "/proc", "/dev", "/sys/fs", INSIDE_DIR, "/net", "/smb", "/afs" };

    for (size_t i = 0; i < COUNT(trees); i++)
        if (path_within(path, trees[i]))
            return true;
    return false;
}

/* What the run has by another route: git's settings are carried over. */
static bool is_carried_over(const char *path, const char *home)
{
    return path_is_dotfile(path, home) && text_among(path + strlen(home), "/.gitconfig /.config/git/config");
}

/* What would have failed on the host too is no denial. */
static bool host_would_allow(struct arena *a, enum access how, const char *path)
{
    struct resolved r;
    struct error err;

    if (path_resolve(a, path, &r, &err) < 0)
        return false;
    if (how == ACCESS_SOCKET)
        return !r.missing && S_ISSOCK(r.st.st_mode);
    if (how == ACCESS_STAT || how == ACCESS_READ)
        return !r.missing && (how == ACCESS_STAT || access(r.path, R_OK) == 0);
    if (!r.missing)
        return how == ACCESS_WRITE ? access(r.path, W_OK) == 0 : S_ISDIR(r.st.st_mode); /* as for mkdir -p */

    const char *parent = path_parent(a, r.path);
    return r.missing == ENOENT && parent && access(parent, W_OK | X_OK) == 0;
}

/* Only what exists can be granted, and a socket has no flag. */
static void suggest(struct arena *a, const struct file_question *q, bool is_socket, struct decision *d)
{
    const char *granted = file_exists(AT_FDCWD, q->path) ? q->path : path_parent(a, q->path);
    AUTO_BUF word = BUF_INIT(MIB);

    escape_shell(&word, granted ? granted : q->path);
    TEXT_JOIN(d->cure, sizeof d->cure,
              is_socket  ? "add "
              : q->write ? "--write "
                         : "--read ",
              buf_text(&word), is_socket ? " to files.sockets" : "");
}

static bool judge(const struct trace *t, const struct miss *m, struct decision *d)
{
    AUTO(arena) a = arena_new();
    const char *path = a ? path_clean(a, m->path) : NULL;
    struct file_question q = { path, m->access == ACCESS_WRITE || m->access == ACCESS_MAKE };
    struct decision as_run;

    if (!path || is_never_looked_up(path) || is_carried_over(path, t->setting->places.real_home))
        return false;

    /* A write under /tmp that has failed lacked a directory, which only the host's /tmp has. */
    const struct mount *mount = plan_mount_at(&t->granted, path);
    plan_decide(&t->granted,
                &(struct file_question){ path, q.write && !(mount && mount->kind == MOUNT_SCRATCH) }, d);
    if (d->allow || !host_would_allow(a, m->access, path))
        return false;

    const struct origin *by =
        m->access == ACCESS_SOCKET ? managed_forbids_path(t->plan->managed, KEY_SOCKETS, path) : NULL;
    if (by)
        managed_deny(by, "files.sockets", d);
    else if (decision_wants_grant(d))
        suggest(a, &q, m->access == ACCESS_SOCKET, d);
    plan_decide(t->plan, &q, &as_run);
    d->allow = d->audited = as_run.allow && text_is(as_run.rule, plan_lent_rule);
    TEXT_JOIN(d->kind, sizeof d->kind, kinds[m->access]);
    TEXT_JOIN(d->program, sizeof d->program, m->program);
    return true;
}

/* One look and one open of a file are one line to a reader. */
static void summarise(struct trace *t, struct decision d, bool is_new)
{
    const struct setting *s = t->setting;

    if (d.allow)
        return;
    if (path_is_probe(d.target, s->places.real_home, s->workspace.root)) {
        t->probes += is_new;
        return;
    }
    if (text_is(d.kind, kinds[ACCESS_STAT]))
        TEXT_JOIN(d.kind, sizeof d.kind, kinds[ACCESS_READ]);
    denials_add(&t->needs, &d);
}

static int note(struct trace *t, const struct decision *d, struct error *err)
{
    AUTO_BUF key = BUF_INIT(MIB);

    buf_printf(&key, "%s ", d->kind);
    escape_display(&key, slice_of(d->target));
    if (buf_check(&key, err) < 0)
        return err->code;

    json_t *count = json_object_get(t->counts, buf_text(&key));
    if (!count && json_object_size(t->counts) == PATHS_MAX) {
        t->lost++;
        return 0;
    }
    summarise(t, *d, !count);
    if (count) {
        (void)json_integer_set(count, json_integer_value(count) + 1);
        return 0;
    }
    return json_object_set_new(t->counts, buf_text(&key), json_integer(1)) < 0
               ? error_nomem(err)
               : record_decision(t->record, d, err);
}

/* False when nothing more is waiting. */
static bool hear(struct trace *t)
{
    struct decision d;
    struct error err;
    struct miss miss;
    struct msg m;

    if (t->line.fd < 0)
        return false;
    if (channel_receive(&t->line, &m, &err) == 0 && miss_decode(m.body, &miss, &err) == 0) {
        t->lost += miss.lost;
        if (!judge(t, &miss, &d) || note(t, &d, &err) == 0)
            return true;
    }
    if (err.code != -EAGAIN && err.code != -EPIPE)
        say("files are no longer traced: %s", err.text);
    if (err.code != -EAGAIN)
        fd_close(&t->line.fd);
    return false;
}

void trace_listen(struct trace *t)
{
    for (int i = 0; t && i < AT_ONCE && hear(t); i++)
        continue;
}

static int log_repeats(struct trace *t, struct error *err)
{
    char message[PATH_MAX];
    const char *key;
    json_t *count;

    json_object_foreach(t->counts, key, count)
    {
        size_t kind = strcspn(key, " ");
        if (json_integer_value(count) == 1)
            continue;
        text_format(message, sizeof message, "%.*s, %lld times in all", (int)kind, key,
                    json_integer_value(count));
        if (record_object(t->record,
                          json_pack("{s:s, s:s%, s:s, s:O, s:s}", "kind", "repeats", "of", key, kind,
                                    "target", key + kind + 1, "count", count, "message", message),
                          err) < 0)
            return err->code;
    }
    return 0;
}

void trace_finish(struct trace *t, const char *run_id, struct buf *summary)
{
    struct error err;
    char text[100];

    if (!t)
        return;
    while (hear(t))
        continue;
    text_format(text, sizeof text, "%lu accesses to files were too many to trace", t->lost);
    if (log_repeats(t, &err) < 0 || (t->lost > 0 && record_event(t->record, "trace", text, &err) < 0))
        say("%s", err.text);

    denials_summarise(&t->needs, run_id, summary);
    if (t->probes > 0)
        buf_printf(
            summary,
            "paddock: denied %lu %s that programs often try and do without; see: paddock log --denied %s\n",
            t->probes, t->probes == 1 ? "path" : "paths", run_id);
    if (t->lost > 0)
        buf_printf(summary, "paddock: %s\n", text);
    json_decref(MOVE(t->counts));
    fd_close(&t->line.fd);
}
