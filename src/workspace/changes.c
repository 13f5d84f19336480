#include "workspace/changes.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"

struct unlocked {
    const char *at;
    mode_t mode;
};

static int examine_in(int dir, const char *name, struct version *ret, struct stat *st, struct error *err)
{
    *ret = (struct version){ IS_ABSENT };
    if (dir < 0 || shortage_note(fstatat(dir, name, st, AT_SYMLINK_NOFOLLOW)) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP
                   ? 0
                   : error_sys(err, "cannot examine %s", name);

    ret->kind = S_ISREG(st->st_mode)   ? IS_FILE
                : S_ISLNK(st->st_mode) ? IS_LINK
                : S_ISDIR(st->st_mode) ? IS_DIRECTORY
                                       : IS_SPECIAL;
    ret->mode = st->st_mode & ACCESSPERMS;
    ret->size = version_has_content(ret) ? st->st_size : 0;
    ret->inode = st->st_ino;
    ret->modified = clock_ns_of(st->st_mtim);
    ret->changed = clock_ns_of(st->st_ctim);
    return 0;
}

static int examine(const char *path, struct version *ret, struct stat *st, struct error *err)
{
    AUTO_FD dir = tree_open_parent(path);

    if (examine_in(dir, path_name(path), ret, st, err) < 0)
        return error_wrap(err, "%.300s", path);
    ret->at = ret->kind == IS_ABSENT ? NULL : path;
    return 0;
}

int version_in(int dir, const char *name, struct version *ret, struct error *err)
{
    struct stat st;

    return examine_in(dir, name, ret, &st, err);
}

bool version_is_still(const struct version *now, const struct version *then)
{
    if (now->kind != then->kind || now->kind == IS_ABSENT || now->kind == IS_DIRECTORY)
        return now->kind == then->kind;
    return now->inode == then->inode && now->modified == then->modified && now->size == then->size &&
           now->mode == then->mode;
}

int version_at(const char *path, struct version *ret, struct error *err)
{
    struct stat st;

    return path ? examine(path, ret, &st, err) : error_nomem(err);
}

int version_same(const struct version *a, const struct version *b, bool *ret, struct error *err)
{
    *ret = a->kind == b->kind && a->mode == b->mode && a->size == b->size;
    if (!*ret || a->size == 0)
        return 0;

    AUTO_FD dir_a = tree_open_parent(a->at);
    AUTO_FD dir_b = dir_a < 0 ? -1 : tree_open_parent(b->at);
    if (dir_b < 0)
        return error_sys(err, "cannot read %s", dir_a < 0 ? a->at : b->at);
    return tree_same_content(dir_a, path_name(a->at), dir_b, path_name(b->at), ret, err);
}

int version_read(const struct version *v, struct buf *out, struct error *err)
{
    if (v->kind != IS_FILE && v->kind != IS_LINK)
        return 0;

    AUTO_FD dir = tree_open_parent(v->at);
    return dir < 0 ? error_sys(err, "cannot read %s", v->at) : tree_read(dir, path_name(v->at), out, err);
}

static int by_path(const void *left, const void *right)
{
    return path_compare(((const struct change *)left)->path, ((const struct change *)right)->path);
}

void changes_sort(struct changes *c)
{
    if (c->all.len > 0)
        qsort(c->all.items, c->all.len, sizeof *c->all.items, by_path);
}

/* Adds it unless it would leave things as they were, or as the host has them. */
static int offer(struct changes *c, const struct change *change, struct error *err)
{
    bool same;

    if (version_same(&change->before, &change->after, &same, err) < 0 ||
        (!same && change->host.at != change->before.at &&
         version_same(&change->host, &change->after, &same, err) < 0))
        return err->code;
    if (same)
        return 0;

    struct change *slot = LIST_PUSH(c->arena, &c->all);
    if (!slot)
        return error_nomem(err);
    *slot = *change;
    return 0;
}

static int compare_with_host(struct change *change, struct error *err)
{
    bool same;

    if (version_at(change->path, &change->host, err) < 0 ||
        version_same(&change->before, &change->host, &same, err) < 0)
        return err->code;
    change->host_changed = !same;
    return 0;
}

static int add_held(struct changes *c, const struct held *h, struct error *err)
{
    struct change change = { h->path, .held = h };

    if (version_at(path_join(c->arena, h->dir, "after"), &change.after, err) < 0 ||
        version_at(path_join(c->arena, h->dir, "before"), &change.before, err) < 0 ||
        compare_with_host(&change, err) < 0)
        return err->code;
    if (h->before_unknown) {
        change.before = change.host;
        change.host_changed = true;
    }
    return offer(c, &change, err);
}

/* One path of a layer, in its three places. */
struct spot {
    const char *host, *lower; /* the second is NULL but for a clone */
    const char *upper;        /* NULL beneath what the workload removed */
    bool opaque;              /* overlayfs shows nothing of the lower directory here */
    bool stirred;             /* the nearest directory that the host has above it has changed since */

    /* A directory above it that the host may have moved there since; "" for several; or NULL. */
    const char *moved;
};

int directory_set_mode(const char *dir, mode_t mode)
{
    AUTO_FD fd = file_open_direct(AT_FDCWD, dir, O_PATH | O_DIRECTORY);
    char link[32];

    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd < 0 ? -1 : chmod(link, mode);
}

int changes_unlock(struct changes *c, const struct version *dir, mode_t needed, struct error *err)
{
    if ((dir->mode & needed) == needed)
        return 0;

    struct unlocked *slot = LIST_PUSH(c->arena, &c->unlocked);
    if (!slot)
        return error_nomem(err);
    *slot = (struct unlocked){ dir->at, dir->mode };
    return directory_set_mode(dir->at, dir->mode | needed) < 0 ? error_sys(err, "cannot open %s", dir->at)
                                                               : 0;
}

void changes_close(struct changes *c)
{
    for (; c->unlocked.len > 0; c->unlocked.len--) {
        const struct unlocked *last = &c->unlocked.items[c->unlocked.len - 1];
        (void)directory_set_mode(last->at, last->mode);
    }
}

/* Sets *opaque, if given, where the directory is marked so. */
static int add_names(struct arena *a, const char *dir, struct strings *names, bool *opaque, struct error *err)
{
    AUTO_FD fd = file_open_direct(AT_FDCWD, dir, O_RDONLY | O_DIRECTORY);
    AUTO_DIR listing = fd < 0 ? NULL : dir_open(fd, ".");
    char mark = 0;

    if (listing && opaque && fgetxattr(fd, "user.overlay.opaque", &mark, 1) == 1 && mark == 'y')
        *opaque = true;
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (strings_add(a, names, arena_copy(a, slice_of(e->d_name)), err) < 0)
            return err->code;
    return errno && errno != ENOENT ? error_sys(err, "cannot list %.300s", dir) : 0;
}

int directory_list(struct arena *a, const char *dir, struct strings *names, struct error *err)
{
    return add_names(a, dir, names, NULL, err);
}

static int add_spot(struct changes *c, const struct layer *l, struct spot s, struct error *err);

static int add_children(struct changes *c, const struct change *parent, struct spot s, struct error *err)
{
    struct strings names = { 0 };
    bool has_upper = parent->after.kind == IS_DIRECTORY;

    s.opaque |= !has_upper;
    if (has_upper && (changes_unlock(c, &parent->after, S_IRUSR | S_IXUSR, err) < 0 ||
                      add_names(c->arena, s.upper, &names, &s.opaque, err) < 0))
        return err->code;
    if (s.opaque && parent->before.kind == IS_DIRECTORY &&
        add_names(c->arena, parent->before.at, &names, NULL, err) < 0)
        return err->code;
    if (names.len > 0)
        qsort(names.items, names.len, sizeof *names.items, strings_order);

    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        if (i > 0 && text_is(name, names.items[i - 1]))
            continue;
        struct spot inner = { path_join(c->arena, s.host, name),
                              path_join(c->arena, s.lower, name),
                              has_upper ? path_join(c->arena, s.upper, name) : NULL,
                              s.opaque,
                              s.stirred,
                              s.moved };
        if (!inner.host || (s.lower && !inner.lower) || (has_upper && !inner.upper))
            return error_nomem(err);
        if (add_spot(c, parent->layer, inner, err) < 0)
            return err->code;
    }
    return 0;
}

static int add_spot(struct changes *c, const struct layer *l, struct spot s, struct error *err)
{
    struct change change = { s.host, .layer = l };
    struct stat st = { 0 };

    if (s.upper && strlen(s.upper) >= PATH_MAX)
        return error_set(err, -ENAMETOOLONG,
                         "%.200s... is nested too deeply. Resume the run and remove it, or discard the run",
                         s.host);
    if (s.upper && examine(s.upper, &change.after, &st, err) < 0)
        return err->code;
    if (change.after.kind == IS_SPECIAL && S_ISCHR(st.st_mode) && st.st_rdev == 0)
        change.after = (struct version){ IS_ABSENT }; /* a whiteout */

    if (examine(s.lower ? s.lower : s.host, &change.before, &st, err) < 0)
        return err->code;
    change.host = change.before;

    /* A directory's ctime speaks of what is in it, unless it is later than its mtime: then the host has set
     * its mode, and the layer may have no more than a copy of the old one. Or the host has moved it here,
     * with files whose own times say nothing of that. */
    const struct baseline *since = &c->baselines.items[l - c->layers.items];
    bool touched = change.host.at && change.host.changed >= since->time;
    if (change.host.kind == IS_DIRECTORY) {
        if (s.stirred && touched && change.host.changed > change.host.modified && !s.lower)
            s.moved = s.moved ? "" : s.host;
        s.stirred = touched;
        change.host_changed =
            change.after.kind == IS_DIRECTORY &&
            ((touched && change.host.changed > change.host.modified) || baseline_contests(since, s.host));
    } else if (change.host.at) {
        change.host_changed = touched || baseline_contests(since, s.host);
        change.moved_with = change.host_changed ? NULL : s.moved;
        change.host_changed |= s.moved != NULL;
    } else {
        change.host_may_have_removed = !s.lower && (s.stirred || baseline_contests(since, s.host));
    }
    if ((s.lower && compare_with_host(&change, err) < 0) ||
        (!text_is(s.host, l->path) && offer(c, &change, err) < 0))
        return err->code;
    if (change.after.kind != IS_DIRECTORY && change.before.kind != IS_DIRECTORY)
        return 0;
    return add_children(c, &change, s, err);
}

int changes_load(struct arena *a, const char *run, struct changes *ret, struct error *err)
{
    *ret = (struct changes){ a };
    if (layer_load(a, run, &ret->layers, err) < 0 || held_load(a, run, &ret->held, err) < 0)
        return err->code;
    for (size_t i = 0; i < ret->layers.len; i++) {
        const struct layer *l = &ret->layers.items[i];
        if (baseline_load(a, l, LIST_PUSH(a, &ret->baselines), err) < 0 ||
            add_spot(ret, l, (struct spot){ l->path, l->lower, l->upper }, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < ret->held.len; i++)
        if (add_held(ret, &ret->held.items[i], err) < 0)
            return err->code;
    changes_sort(ret);
    return 0;
}
