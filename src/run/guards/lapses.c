#include "run/guards/lapses.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "base/tree.h"
#include "run/say.h"
#include "run/state.h"
#include "sandbox/linux/writers.h"
#include "workspace/accepted.h"

/* An editor, or git, that removes a file and writes it anew takes less. */
enum { REPLACING_MS = 250, GLANCE_MS = 2 };

/* False if it is out of sight, behind a locked directory. */
static bool identify(const char *path, struct identity *ret)
{
    struct statx st = { 0 };
    bool found = shortage_note(statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &st)) == 0;

    *ret = (struct identity){ st.stx_ino,
                              clock_ns_of((struct timespec){ st.stx_btime.tv_sec, st.stx_btime.tv_nsec }) };
    return found || errno == ENOENT || errno == ENOTDIR;
}

enum state { IN_PLACE, MISSING, REPLACED };

static enum state state_of(const struct lapse *l, struct identity *ret)
{
    if (l->given_up || !identify(l->path, ret) ||
        (ret->inode == l->covered.inode && ret->born_ns == l->covered.born_ns))
        return IN_PLACE;
    return ret->inode ? REPLACED : l->guard ? MISSING : IN_PLACE;
}

static const char *guard_of(const struct cover *c)
{
    struct stat st;

    if (c->kind != COVER_PIN)
        return c->kind == COVER_GUARD ? c->rule : c->displaced_guard;
    return text_starts(c->rule, "guard") && shortage_note(lstat(c->path, &st)) == 0 && S_ISLNK(st.st_mode)
               ? c->rule
               : NULL;
}

int lapses_open(struct run *r, struct error *err)
{
    for (size_t i = 0; i < r->plan.covers.len; i++) {
        const struct cover *c = &r->plan.covers.items[i];
        struct lapse l = { c->path, guard_of(c) };

        if (!(l.guard || c->copy) || !identify(l.path, &l.covered))
            continue;
        struct lapse *slot = LIST_PUSH(r->setting->arena, &r->lapses);
        if (!slot)
            return error_nomem(err);
        *slot = l;
    }
    return 0;
}

static bool any_is(const struct run *r, unsigned states)
{
    struct identity now;

    for (size_t i = 0; i < r->lapses.len; i++)
        if (states & 1U << state_of(&r->lapses.items[i], &now))
            return true;
    return false;
}

bool lapses_are_due(const struct run *r)
{
    return any_is(r, 1U << MISSING | 1U << REPLACED);
}

static const struct copy *copy_of(const struct run *r, const struct lapse *l)
{
    for (size_t i = 0; i < r->copies.all.len; i++)
        if (text_is(r->copies.all.items[i].path, l->path))
            return &r->copies.all.items[i];
    return NULL;
}

/* What was there may come back, as when the user switches branches twice. */
static int give_up(struct run *r, struct lapse *l, struct error *err)
{
    struct setting *s = r->setting;
    const struct copy *copy = copy_of(r, l);

    l->given_up = true;
    if (!r->sentry.sweep)
        return 0;
    if ((copy && copy_accept_base(&r->copies, copy, &s->places, err) < 0) ||
        outset_uncover(s->arena, s->places.state, r->id, &r->plan.outset,
                       (struct awaited){ l->path, l->guard }, err) < 0)
        return error_wrap(err, "the command was killed, because %s was removed and cannot be guarded anew",
                          l->path);
    sentry_hurry(&r->sentry);
    return 0;
}

/* Written after it was renamed into place, given a second name, or open for writing inside. */
static bool may_be_workloads(struct run *r, const struct copy *copy, bool alive)
{
    struct stat st;

    if (shortage_note(lstat(copy->path, &st)) < 0 || !S_ISREG(st.st_mode) ||
        copy_is_current(&r->copies, copy, &st))
        return false;
    return (clock_ns_of(st.st_mtim) == clock_ns_of(st.st_ctim) && watch_saw_write(&r->watch, copy->path)) ||
           st.st_nlink > 1 || (alive && writers_exist(r->init.pid, &st));
}

/* Whether the user has been told. */
static bool take_back(struct run *r, const struct copy *copy)
{
    struct error err;

    if (copy->kind == COPY_MASKED) {
        say("%s was written while its mask was off, perhaps by the command. Check it", copy->path);
    } else if (copy_take_back(&r->copies, copy, &err) < 0) {
        say("%s", err.text);
        return false;
    } else {
        say("%s was written while it was not covered, perhaps by the command, so that is now held. If it was "
            "you: paddock apply --guarded %s",
            copy->path, r->id);
    }
    return true;
}

/* Whoever wrote it, it is what the user has applied, or what a workload may leave there anyway. */
static bool is_beyond_doubt(const struct run *r, const struct lapse *l, const struct copy *copy)
{
    AUTO(arena) a = arena_new();
    AUTO_FD dir = tree_open_parent(l->path);

    return (copy && copy->kind == COPY_CONFIG && copy_config_changed_harmlessly(&r->copies, copy)) ||
           (a && dir >= 0 &&
            accepted_has(a, &r->setting->places, l->path, dir, path_name(l->path), r->plan.outset.since));
}

static void judge_replacement(struct run *r, struct lapse *l, bool alive)
{
    const struct copy *copy = copy_of(r, l);
    struct error err;

    if ((copy && may_be_workloads(r, copy, alive) && take_back(r, copy)) || !l->guard || l->in_doubt ||
        is_beyond_doubt(r, l, copy))
        return;
    l->in_doubt = true;

    const char *text = arena_printf(r->setting->arena, "%s was replaced on the host, and was left", l->path);
    if (text && record_event(&r->record, "guard", text, &err) < 0)
        say("%s", err.text);
}

static void judge_replacements(struct run *r, bool alive)
{
    struct identity now;

    watch_drain(&r->watch);
    for (size_t i = 0; i < r->lapses.len; i++) {
        struct lapse *l = &r->lapses.items[i];
        if (state_of(l, &now) != REPLACED)
            continue;
        judge_replacement(r, l, alive);
        if (identify(l->path, &now) && now.inode)
            l->covered = now;
    }
    watch_forget(&r->watch);
}

int lapses_review(struct run *r, struct error *err)
{
    struct identity now;

    /* The workload cannot be what brings one back meanwhile. */
    for (int64_t until = clock_ms() + REPLACING_MS; clock_ms() < until && any_is(r, 1U << MISSING);)
        (void)poll(NULL, 0, GLANCE_MS);
    for (size_t i = 0; i < r->lapses.len; i++)
        if (state_of(&r->lapses.items[i], &now) == MISSING && give_up(r, &r->lapses.items[i], err) < 0)
            return err->code;
    judge_replacements(r, true);
    return 0;
}

void lapses_excuse(struct run *r)
{
    struct identity now;

    for (size_t i = 0; i < r->lapses.len; i++)
        if (state_of(&r->lapses.items[i], &now) == REPLACED)
            r->lapses.items[i].covered = now;
    watch_drain(&r->watch);
    watch_forget(&r->watch);
}

void lapses_close(struct run *r)
{
    const char *first = NULL;
    size_t count = 0;

    judge_replacements(r, false);
    for (size_t i = 0; i < r->lapses.len; i++)
        if (r->lapses.items[i].in_doubt && count++ == 0)
            first = r->lapses.items[i].path;
    if (count == 1)
        say("%s, which is guarded, was replaced on the host during the run. For a moment the command could "
            "write it too: check that it is as you left it",
            first);
    else if (count > 1)
        say("%s and %zu more guarded paths were replaced on the host during the run. For a moment the "
            "command "
            "could write them too: check that they are as you left them. To list them: paddock log %s",
            first, count - 1, r->id);
}
