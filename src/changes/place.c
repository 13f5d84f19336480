#include "changes/place.h"

#include <stdio.h>

#include "base/path.h"
#include "base/tree.h"
#include "changes/bench.h"
#include "run/progress.h"
#include "workspace/accepted.h"

/* One step, with its two directories open. */
struct work {
    const struct journal *journal;
    const struct places *places;
    struct step *step;
    int dir, bench; /* -1 if it is not there */
    const char *name;
    struct slot slot;
    struct version host, fresh, old; /* what is at the three names */
};

static int look(struct work *w, struct error *err)
{
    errno = ENOENT;
    if (version_in(w->dir, w->name, &w->host, err) < 0 ||
        version_in(w->bench, w->slot.fresh, &w->fresh, err) < 0)
        return err->code;
    return version_in(w->bench, w->slot.old, &w->old, err);
}

static int changed_meanwhile(struct error *err)
{
    return error_set(err, -ESTALE, "it has changed");
}

static int move(int from, const char *from_name, int to, const char *to_name, struct error *err)
{
    if (from < 0 || to < 0)
        return changed_meanwhile(err);
    if (renameat2(from, from_name, to, to_name, RENAME_NOREPLACE) == 0)
        return 0;

    /* Some network and shared file systems take no flags. */
    bool lacks_flags = errno == EINVAL, is_taken = false;
    if (lacks_flags && file_look_for(to, to_name, &is_taken, err) < 0)
        return err->code;
    if (lacks_flags && !is_taken && renameat(from, from_name, to, to_name) == 0)
        return 0;
    return is_taken || errno == EEXIST ? changed_meanwhile(err) : error_sys(err, "cannot move it");
}

static int take_out(struct work *w, struct error *err)
{
    if (w->old.kind == IS_ABSENT && w->host.kind == IS_ABSENT && w->step->put.kind == IS_ABSENT)
        return 0;
    if (w->old.kind == IS_ABSENT && !version_is_still(&w->host, &w->step->was))
        return changed_meanwhile(err);
    if (w->old.kind == IS_ABSENT &&
        (move(w->dir, w->name, w->bench, w->slot.old, err) < 0 || look(w, err) < 0))
        return err->code;
    return version_is_still(&w->old, &w->step->was) ? 0 : changed_meanwhile(err);
}

static bool exchange(const struct work *w)
{
    return renameat2(w->bench, w->slot.fresh, w->dir, w->name, RENAME_EXCHANGE) == 0;
}

static int bring_in(struct work *w, struct error *err)
{
    const struct step *s = w->step;

    if (s->guarded &&
        accepted_record(w->journal->arena, w->places, s->path, w->bench, w->slot.fresh, err) < 0)
        return err->code;
    if (w->old.kind == IS_ABSENT && s->was.kind != IS_ABSENT && s->was.kind != IS_DIRECTORY) {
        if (!version_is_still(&w->host, &s->was))
            return changed_meanwhile(err);
        if (exchange(w))
            return 0;
        if (errno != EINVAL)
            return error_sys(err, "cannot move it");
        if (take_out(w, err) < 0)
            return err->code;
    }
    return move(w->bench, w->slot.fresh, w->dir, w->name, err);
}

static int put_file(struct work *w, struct error *err)
{
    const struct step *s = w->step;

    if (version_is_still(&w->fresh, &s->put) && (bring_in(w, err) < 0 || look(w, err) < 0))
        return err->code;
    if (w->fresh.kind == IS_ABSENT) /* it has been moved in, unless someone has cleared the bench */
        return version_is_still(&w->host, &s->was) ? changed_meanwhile(err) : 0;
    if (version_is_still(&w->fresh, &s->was))
        return 0;
    if (version_is_still(&w->host, &s->put) && !exchange(w))
        return error_sys(err, "cannot move it back");
    return changed_meanwhile(err);
}

/* The passes. Each returns 0 for a step that is not its business. */

static int open_up(struct work *w, struct error *err)
{
    if (w->host.kind != IS_DIRECTORY || (w->host.mode & S_IRWXU) == S_IRWXU)
        return 0;
    return directory_set_mode(w->step->path, w->host.mode | S_IRWXU) < 0 ? error_sys(err, "cannot open it")
                                                                         : 0;
}

static int clear(struct work *w, struct error *err)
{
    if (w->step->was.kind != IS_DIRECTORY)
        return take_out(w, err);
    if (w->host.kind != IS_DIRECTORY || unlinkat(w->dir, w->name, AT_REMOVEDIR) == 0)
        return 0;
    return error_sys(err, "cannot remove it");
}

static int put(struct work *w, struct error *err)
{
    if (w->step->put.kind != IS_DIRECTORY)
        return put_file(w, err);
    if (w->host.kind == IS_DIRECTORY)
        return 0;
    if (w->dir < 0 || w->host.kind != IS_ABSENT)
        return changed_meanwhile(err);
    return mkdirat(w->dir, w->name, 0700) < 0 ? error_sys(err, "cannot create it") : 0;
}

static int finish(struct work *w, struct error *err)
{
    const struct step *s = w->step;
    const struct version *final = s->failure ? &s->was : &s->put;

    if (s->failure && w->old.kind != IS_ABSENT && w->host.kind == IS_ABSENT)
        return move(w->bench, w->slot.old, w->dir, w->name, err);
    if (w->host.kind != IS_DIRECTORY || final->kind != IS_DIRECTORY || w->host.mode == final->mode)
        return 0;
    return directory_set_mode(s->path, final->mode) < 0 ? error_sys(err, "cannot set its mode") : 0;
}

static bool was_directory(const struct step *s)
{
    return s->was.kind == IS_DIRECTORY;
}

static bool must_clear(const struct step *s)
{
    return !s->failure && s->was.kind != IS_ABSENT &&
           (s->put.kind == IS_ABSENT || was_directory(s) != (s->put.kind == IS_DIRECTORY));
}

static bool must_put(const struct step *s)
{
    return !s->failure && s->put.kind != IS_ABSENT;
}

static bool must_finish(const struct step *s)
{
    return s->failure || s->put.kind == IS_DIRECTORY;
}

static const struct pass {
    bool (*concerns)(const struct step *s);
    int (*act)(struct work *w, struct error *err);
    bool inside_out;
    const char *what;
} passes[] = {
    { was_directory, open_up, false, "Opening directories" },
    { must_clear, clear, true, "Removing" },
    { must_put, put, false, "Putting in place" },
    { must_finish, finish, true, "Setting modes" },
};

static int perform(const struct pass *pass, struct work *w, struct error *err)
{
    AUTO_FD dir = tree_open_parent(w->step->path);

    if (dir < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        return error_sys(err, "cannot reach it");
    AUTO_FD bench = bench_open(w->journal, w->step);
    if (bench < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        return error_sys(err, "cannot reach its copy");
    w->dir = dir;
    w->bench = bench;
    w->name = path_name(w->step->path);
    w->slot = bench_slot(w->journal, w->step);
    return look(w, err) < 0 ? err->code : pass->act(w, err);
}

/* Going on would leave half of the changes out, for a reason that can be mended. */
static bool stops_everything(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EIO || code == ENOMEM || code == EMFILE ||
           code == ENFILE;
}

int place_steps(struct journal *j, const struct places *p, struct error *err)
{
    for (const struct pass *pass = passes; pass < passes + COUNT(passes); pass++) {
        AUTO_PROGRESS progress = progress_begin(pass->what, j->steps.len);

        for (size_t i = 0; i < j->steps.len; i++, progress_step(&progress)) {
            struct step *s = &j->steps.items[pass->inside_out ? j->steps.len - 1 - i : i];
            if (s->idle || !pass->concerns(s) || perform(pass, &(struct work){ j, p, s }, err) == 0)
                continue;
            if (stops_everything(-err->code))
                return error_wrap(err, "%.600s", s->path);
            s->failure = s->failure ? s->failure : -err->code;
        }
    }

    /* A directory that is to go may stay, for the sake of what the host has added to it. */
    for (struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++)
        s->done = !s->failure || (s->failure == ENOTEMPTY && s->put.kind == IS_ABSENT);
    return 0;
}
