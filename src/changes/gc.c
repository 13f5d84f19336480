#include "changes/gc.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "changes/undo.h"
#include "run/runs.h"
#include "workspace/changes.h"
#include "workspace/search/outset.h"

#define CONDEMNED ":freed" /* ends the name of what is being removed */

static int add(struct arena *a, struct garbage_list *all, struct garbage g, struct error *err)
{
    struct garbage *slot = g.path && g.what ? LIST_PUSH(a, all) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = g;
    return 0;
}

static bool changed_since(const char *path, time_t cutoff)
{
    struct stat st;

    return !path || (shortage_note(lstat(path, &st)) == 0 && st.st_mtime > cutoff);
}

/* git rewrites its index just by looking. In doubt, there is work. */
static bool holds_work(const char *run)
{
    AUTO(arena) a = arena_new();
    AUTO_CHANGES changes = { 0 };
    struct error doubt;

    if (!a || undo_holds_work(a, run) || changes_load(a, run, &changes, &doubt) < 0)
        return true;
    for (size_t i = 0; i < changes.all.len; i++)
        if (!text_ends(changes.all.items[i].path, "/.git/index"))
            return true;
    return false;
}

static int find_runs(struct arena *a, const struct places *p, time_t cutoff, struct garbage_list *out,
                     struct error *err)
{
    struct runs runs;

    if (runs_list(a, p, &runs, err) < 0)
        return err->code;
    for (size_t i = 0; i < runs.len; i++) {
        const struct run_info *run = &runs.items[i];
        if (run_is_alive(run) || journal_is_unfinished(a, run->dir) || changed_since(run->dir, cutoff) ||
            changed_since(path_join(a, run->dir, "run.json"), cutoff))
            continue;
        struct garbage g = { run->dir,
                             arena_printf(a, "run %s (%s in %s, %.10s)", run->id, run->program,
                                          run->workspace, run->started),
                             .unapplied = holds_work(run->dir) };
        if (add(a, out, g, err) < 0)
            return err->code;
    }
    return 0;
}

/* A run shares this lock for as long as it lives, and touches the file. */
static const char *lock_of(struct arena *a, const char *home)
{
    return arena_printf(a, "%s:points", home);
}

static bool try_lock(const char *file, int *ret)
{
    *ret = file ? shortage_note(open(file, O_WRONLY | O_CLOEXEC)) : -1;
    return *ret < 0 ? file && errno == ENOENT : shortage_note(flock(*ret, LOCK_EX | LOCK_NB)) == 0;
}

static int list(struct arena *a, const char *dir, struct strings *ret, struct error *err)
{
    AUTO_DIR listing = dir ? dir_open(AT_FDCWD, dir) : NULL;

    *ret = (struct strings){ 0 };
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (e->d_type == DT_DIR && strings_add(a, ret, path_join(a, dir, e->d_name), err) < 0)
            return err->code;
    return !dir ? error_nomem(err) : errno && errno != ENOENT ? error_sys(err, "cannot list %s", dir) : 0;
}

static int find_in(struct arena *a, const char *dir, time_t cutoff, struct garbage_list *out,
                   struct error *err)
{
    struct strings all;

    if (list(a, dir, &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.len; i++) {
        const char *path = all.items[i], *name = path_name(path);
        struct garbage g = { path, arena_printf(a, "the rest of %s", path) };
        AUTO_FD lock = -1;

        if (!text_ends(name, CONDEMNED)) {
            if ((!text_is(name, "home") && !text_starts(name, "home.")) || changed_since(path, cutoff) ||
                changed_since(lock_of(a, path), cutoff) || !try_lock(lock_of(a, path), &lock))
                continue;
            g.what = arena_printf(a, "the private %s of %s", name, path_name(dir));
            g.is_home = true;
        }
        if (add(a, out, g, err) < 0)
            return err->code;
    }
    return 0;
}

int gc_find(struct arena *a, const struct places *p, time_t cutoff, struct garbage_list *ret,
            struct error *err)
{
    struct resolved state;
    struct strings repositories;

    *ret = (struct garbage_list){ 0 };
    if (path_resolve(a, p->state, &state, err) < 0 || find_runs(a, p, cutoff, ret, err) < 0 ||
        find_in(a, path_join(a, state.path, "runs"), cutoff, ret, err) < 0 ||
        list(a, path_join(a, state.path, "repos"), &repositories, err) < 0)
        return err->code;
    for (size_t i = 0; i < repositories.len; i++)
        if (find_in(a, repositories.items[i], cutoff, ret, err) < 0)
            return err->code;
    return shortage_check(0, err) < 0 ? error_wrap(err, "cannot tell what is still in use") : 0;
}

int gc_free(struct arena *a, const struct garbage *g, struct error *err)
{
    const char *name = path_name(g->path);
    const char *condemned = text_ends(name, CONDEMNED) ? name : arena_printf(a, "%s" CONDEMNED, name);
    const char *seeds = arena_printf(a, "%s:seeds", name);
    const char *lock_file = lock_of(a, g->path);
    AUTO_FD dir = tree_open_parent(g->path);
    AUTO_FD lock = -1;

    if (dir < 0)
        return error_sys(err, "cannot free %s", g->what);
    if (!condemned || !seeds || (g->is_home && !lock_file))
        return error_nomem(err);
    if (g->is_home && !try_lock(lock_file, &lock))
        return errno == EWOULDBLOCK ? error_set(err, -EBUSY, "%s is in use", g->what)
                                    : error_sys(err, "cannot lock %s", g->what);

    /* Renamed first, so that an interruption leaves no half of it to be used. */
    if (condemned != name && tree_remove(dir, condemned, err) < 0)
        return err->code;
    if (renameat(dir, name, dir, condemned) < 0 && errno != ENOENT)
        return error_sys(err, "cannot free %s", g->what);
    if (g->is_home && tree_remove(dir, seeds, err) < 0)
        return err->code;
    fd_close(&lock);
    return tree_remove(dir, condemned, err) < 0 ? error_wrap(err, "cannot free %s", g->what) : 0;
}

static int free_files(const char *dir, time_t cutoff, struct error *err)
{
    AUTO_DIR listing = dir ? dir_open(AT_FDCWD, dir) : NULL;
    struct stat st;

    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (fstatat(dirfd(listing), e->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_mtime < cutoff &&
            tree_remove(dirfd(listing), e->d_name, err) < 0)
            return error_wrap(err, "%s", dir);
    return !dir ? error_nomem(err) : errno && errno != ENOENT ? error_sys(err, "cannot list %s", dir) : 0;
}

int gc_free_notes(struct arena *a, const struct places *p, time_t cutoff, struct error *err)
{
    enum { LONGEST_START_SECONDS = 3600 }; /* a run that is starting has no outset yet */
    time_t needed = time(NULL) - LONGEST_START_SECONDS;
    struct outsets unsettled;

    if (free_files(path_join(a, p->state, "listings"), cutoff, err) < 0 ||
        outset_others(a, p->state, NULL, &unsettled, err) < 0)
        return err->code;
    for (size_t i = 0; i < unsettled.len; i++)
        needed = unsettled.items[i].since < needed ? unsettled.items[i].since : needed;
    return free_files(path_join(a, p->state, "accepted"), cutoff < needed ? cutoff : needed, err);
}
