/* Takes files out of the host's sight, and keeps them whole. */
#include "workspace/search/sweep_state.h"

#include <limits.h>
#include <stdio.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "workspace/accepted.h"
#include "workspace/held.h"
#include "workspace/unlock.h"

/* Its entry is known from the first version, so `h` need not say what the host had. */
static int hold_version(struct sweep *s, const char *path, const char *reason, int from, struct slice text,
                        struct error *err)
{
    static const char name[] = "version.new";
    AUTO_FD run = open(s->run, O_PATH | O_CLOEXEC);
    struct stat st = { .st_mode = 0644 };

    if (run >= 0)
        (void)unlinkat(run, name, 0);
    AUTO_FD to = run < 0 ? -1 : openat(run, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0 || (from >= 0 && fstat(from, &st) < 0) || fchmod(to, st.st_mode & ACCESSPERMS) < 0)
        return error_sys(err, "cannot hold the change to %s", path);
    if ((from >= 0 ? tree_copy_bytes(from, to, err) : fd_write_all(to, text, err)) < 0) {
        (void)unlinkat(run, name, 0);
        return error_wrap(err, "cannot hold the change to %s", path);
    }
    return held_add(s->run, &(struct hold){ path, reason, run, name, BEFORE_UNKNOWN }, err);
}

int sweep_hold_text(struct sweep *s, const char *path, const char *reason, struct slice text,
                    struct error *err)
{
    return hold_version(s, path, reason, -1, text, err);
}

static int finish_copy(struct sweep *s, struct copied *c, struct error *err)
{
    AUTO_FD fd = fd_move(&c->fd);
    struct stat st;

    if (fd < 0 || shortage_note(fstat(fd, &st)) < 0 ||
        (st.st_size == c->st.st_size && st.st_mtim.tv_sec == c->st.st_mtim.tv_sec &&
         st.st_mtim.tv_nsec == c->st.st_mtim.tv_nsec && st.st_mode == c->st.st_mode))
        return 0;
    return hold_version(s, c->path, c->reason, fd, slice_of(""), err);
}

static int finish_copies(struct sweep *s, const char *path, struct error *err)
{
    for (size_t i = 0; i < s->n_copied && i < COPIED_MAX; i++)
        if (text_is(s->copied[i].path, path) && finish_copy(s, &s->copied[i], err) < 0)
            return err->code;
    return 0;
}

static int follow_copy(struct sweep *s, const struct hold *h, int *fd, const struct stat *st,
                       struct error *err)
{
    struct copied *c = &s->copied[s->n_copied % COPIED_MAX];
    const char *path = arena_copy(s->arena, slice_of(h->path));

    if (!path)
        return error_nomem(err);
    if (s->n_copied >= COPIED_MAX && finish_copy(s, c, err) < 0)
        return err->code;
    *c = (struct copied){ fd_move(fd), path, h->reason, *st };
    s->n_copied++;
    return 0;
}

int sweep_hold_file(struct sweep *s, const struct hold *h, struct error *err)
{
    AUTO_FD file = tree_open_file(h->after_dir, h->after);
    AUTO_UNLOCK unlocked = unlock(h->after_dir);
    struct stat before, after;

    if (fstatat(h->after_dir, h->after, &before, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : error_sys(err, "cannot hold the change to %s", h->path);
    if (finish_copies(s, h->path, err) < 0)
        return err->code;
    if (held_add(s->run, h, err) < 0)
        return err->code == -ENOENT && file_exists(AT_FDCWD, s->run) ? 0 : err->code; /* another was faster */
    s->hooks.held(s->hooks.context, h->path, h->reason);

    bool was_copied = file >= 0 && fstat(file, &after) == 0 && after.st_nlink < before.st_nlink;
    return was_copied && !s->others ? follow_copy(s, h, &file, &before, err) : 0;
}

static void offer(struct sweep *s, const char *path, const char *reason)
{
    struct error err;

    if (!s->others && s->hooks.cover && s->hooks.cover(s->hooks.context, path, reason) &&
        strings_add(s->arena, &s->covered_late, arena_copy(s->arena, slice_of(path)), &err) < 0)
        sweep_fail(s, &err);
}

static bool is_covered_late(const struct sweep *s, const char *path)
{
    for (size_t i = 0; i < s->covered_late.len; i++)
        if (path_within(path, s->covered_late.items[i]))
            return true;
    return false;
}

bool sweep_is_accepted(struct sweep *s, const char *path, int dir, const char *reason)
{
    struct stat st;

    /* By way of another name, a later run could change what it takes for the user's. */
    if (shortage_note(fstatat(dir, path_name(path), &st, AT_SYMLINK_NOFOLLOW)) < 0 ||
        (s->others && st.st_nlink > 1) ||
        !accepted_has(s->scratch, s->places, path, dir, path_name(path), s->outset->since))
        return false;
    if (S_ISREG(st.st_mode) && !is_covered_late(s, path))
        offer(s, path, reason);
    sweep_watch(s, path_parent(s->scratch, path), FOR_WRITES, NULL);
    return true;
}

struct emptying {
    struct sweep *sweep;
    const char *reason;
    bool outright;
    struct strings directories;
};

static bool lacks_room(const struct error *err)
{
    return err->code == -ENOSPC || err->code == -EDQUOT;
}

/* The workload can fill the disk before it plants a file. A new name seldom takes room, and nothing runs it.
 * It is the guarded path that gets one, since a guarded directory's files may be run whatever their names. */
static int defuse(const char *path, struct error *err)
{
    static const char suffix[] = ".paddock-held";
    AUTO_FD dir = tree_open_parent(path);
    AUTO_UNLOCK unlocked = unlock(dir);
    const char *name = path_name(path);
    char harmless[NAME_MAX + 1];

    if (text_ends(name, suffix))
        return err->code;
    for (unsigned n = 0;
         text_format(harmless, sizeof harmless, "%.200s%s%.0u%s", name, n ? "." : "", n, suffix); n++) {
        if (renameat2(dir, name, dir, harmless, RENAME_NOREPLACE) == 0)
            return error_advise(err, "%s has been renamed to %s instead", name, harmless);
        if (errno != EEXIST)
            break;
    }
    return err->code;
}

static int hold_one(struct sweep *s, const char *path, const char *reason, struct error *err)
{
    AUTO_FD dir = tree_open_parent(path);

    s->locked_out |= dir < 0 && errno == EACCES;
    if (dir < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || (errno == EACCES && !s->others)
                   ? 0
                   : error_sys(err, "cannot hold the change to %s", path);
    if (sweep_is_accepted(s, path, dir, reason))
        return 0;
    return sweep_hold_file(s, &(struct hold){ path, reason, dir, path_name(path), BEFORE_NOTHING }, err);
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct emptying *e = context;
    struct sweep *s = e->sweep;

    if (sweep_is_known(s, v->path))
        return 0;
    if (v->type != DT_DIR) {
        if (hold_one(s, v->path, e->reason, err) == 0)
            return 0;
        if (lacks_room(err))
            return err->code;
        sweep_fail(s, err);
        return 0;
    }
    if (v->dir == AT_FDCWD && !e->outright && !is_covered_late(s, v->path))
        offer(s, v->path, e->reason);
    v->descend = FOR_HOLDING;
    return strings_add(s->scratch, &e->directories, arena_copy(s->scratch, slice_of(v->path)), err);
}

static int barred(void *context, const char *path, struct error *err)
{
    struct emptying *e = context;

    e->sweep->locked_out = true;
    return e->sweep->others ? error_set(err, -EACCES, "cannot look into %s, which is guarded", path) : 0;
}

static void entering(void *context, const char *path, unsigned inherited)
{
    struct emptying *e = context;

    sweep_watch(e->sweep, path, inherited, e->reason);
}

static void skipped(void *context, const struct error *why)
{
    sweep_fail(((struct emptying *)context)->sweep, why);
}

/* Another run may have its copy mounted there, and will remove it itself. */
static bool is_needed(const struct sweep *s, const char *dir)
{
    for (size_t i = 0; s->others && i < s->others->len; i++)
        if (outset_root(&s->others->items[i], dir))
            return true;
    return !s->others;
}

static int hold_tree(struct emptying *e, const char *path, struct error *err)
{
    struct walker w = { visit, barred, e, .entering = entering, .skipped = skipped, .unlocks = true };

    if (walk(&w, path, 0, err) < 0) {
        if (lacks_room(err)) {
            (void)defuse(path, err);
            sweep_fail(e->sweep, err);
            return 0;
        }
        e->sweep->locked_out |= err->code == -EACCES;
        return err->code == -ENOENT || err->code == -ENOTDIR || (err->code == -EACCES && !e->sweep->others)
                   ? 0
                   : err->code;
    }
    for (size_t i = e->outright || !is_needed(e->sweep, path) ? e->directories.len : 0; i-- > 0;) {
        AUTO_FD parent = tree_open_parent(e->directories.items[i]);
        AUTO_UNLOCK unlocked = unlock(parent);
        (void)unlinkat(parent, path_name(e->directories.items[i]), AT_REMOVEDIR);
    }
    return 0;
}

int sweep_hold(struct sweep *s, const char *path, const char *reason, struct error *err)
{
    return path ? hold_tree(&(struct emptying){ s, reason }, path, err) : error_nomem(err);
}

int sweep_hold_outright(struct sweep *s, const char *path, const char *reason, struct error *err)
{
    return path ? hold_tree(&(struct emptying){ s, reason, true }, path, err) : error_nomem(err);
}

/* Or a later run could change it between `diff` and `apply`. */
static int detach(struct sweep *s, const struct held *h, struct error *err)
{
    AUTO_FD entry = shortage_note(open(h->dir, O_PATH | O_CLOEXEC));
    AUTO_FD file = entry < 0 ? -1 : tree_open_file(entry, "after");
    struct stat st;

    if (file < 0 || shortage_note(fstat(file, &st)) < 0 || st.st_nlink == 1)
        return 0;
    return hold_version(s, h->path, h->reason, file, slice_of(""), err);
}

int sweep_seal(struct sweep *s, struct error *err)
{
    struct held_list all;

    for (size_t i = 0; i < s->n_copied && i < COPIED_MAX; i++)
        if (finish_copy(s, &s->copied[i], err) < 0)
            sweep_fail(s, err);
    if (held_load(s->scratch, s->run, &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.len; i++)
        if (detach(s, &all.items[i], err) < 0)
            return err->code;
    return 0;
}
