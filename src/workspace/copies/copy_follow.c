/* Makes a private copy and keeps it up with the host's. The copy is written before its base: a crash between
 * the two leaves a copy that equals the host's, which is no change. */
#include "workspace/copies/copy.h"

#include <stdio.h>

#include "base/path.h"

struct following {
    struct arena *arena;
    const struct copies *copies;
    const struct copy *copy;
    size_t entries; /* that have been copied */
    off_t bytes;
};

static int follow(struct following *f, struct versions *v, const char *path, unsigned depth,
                  struct error *err);

/* For a directory, only the directory. What is neither that, a file nor a link is left out. */
static int put(const struct following *f, struct side *to, const struct side *from, struct slice content,
               struct error *err)
{
    struct side fresh = { f->copies->store, "fresh" };
    mode_t type = from->st.st_mode & S_IFMT;

    if (type == S_IFREG && to->dir == fresh.dir && (S_ISREG(to->st.st_mode) || !to->st.st_mode))
        return side_write(to, content, &from->st, err);
    if (to->st.st_mode && (type != S_IFREG || S_ISDIR(to->st.st_mode)) &&
        tree_remove(to->dir, to->name, err) < 0)
        return err->code;

    /* By rename, so that nothing is opened in a directory that the workload is changing. */
    if (type == S_IFREG &&
        (tree_remove(fresh.dir, fresh.name, err) < 0 || side_write(&fresh, content, &from->st, err) < 0))
        return err->code;
    if ((type == S_IFREG && renameat(fresh.dir, fresh.name, to->dir, to->name) < 0) ||
        (type == S_IFLNK && symlinkat((const char *)content.ptr, to->dir, to->name) < 0) ||
        (type == S_IFDIR && mkdirat(to->dir, to->name, (from->st.st_mode & ACCESSPERMS) | S_IRWXU) < 0))
        return error_sys(err, "cannot copy %s", from->name);
    to->st.st_mode = from->st.st_mode;
    return 0;
}

static int take_hosts(struct following *f, struct versions *v, bool copy_too, struct error *err)
{
    AUTO_BUF content = BUF_INIT(COPY_SIZE_MAX);
    bool has_content = S_ISREG(v->host.st.st_mode) || S_ISLNK(v->host.st.st_mode);

    f->bytes += has_content ? v->host.st.st_size : 0;
    if (v->host.st.st_mode && (++f->entries > COPY_ENTRIES_MAX || f->bytes > COPY_SIZE_MAX))
        return error_set(err, -E2BIG, "it is too large");
    if ((has_content && tree_read(v->host.dir, v->host.name, &content, err) < 0) ||
        (copy_too && put(f, &v->copy, &v->host, buf_slice(&content), err) < 0))
        return err->code;
    return put(f, &v->base, &v->host, buf_slice(&content), err);
}

static int follow_entries(struct following *f, const struct versions *v, const char *path, unsigned depth,
                          struct error *err)
{
    AUTO_FD host = side_enter(&v->host);
    AUTO_FD base = side_enter(&v->base);
    AUTO_FD copy = side_enter(&v->copy);
    struct strings names = { 0 };
    struct versions entry;

    if (depth == COPY_DEPTH_MAX || base < 0 || copy < 0 || (host < 0 && S_ISDIR(v->host.st.st_mode)))
        return error_set(err, -EIO, "cannot enter %s", path);
    if (side_list(f->arena, host, -1, &names, err) < 0 || side_list(f->arena, base, host, &names, err) < 0)
        return err->code;
    for (size_t i = 0; i < names.len; i++) {
        const char *inner = path_join(f->arena, path, names.items[i]);
        versions_at((int[]){ host, base, copy }, names.items[i], &entry);
        if (!inner || follow(f, &entry, inner, depth + 1, err) < 0)
            return inner ? err->code : error_nomem(err);
    }
    return 0;
}

/* Only a mount point is wanted. An earlier run may have been shown the real thing. */
static int veil(const struct following *f, struct versions *v, struct error *err)
{
    if (f->copies->in_use ||
        (S_ISREG(v->host.st.st_mode) && S_ISREG(v->base.st.st_mode) && !v->base.st.st_size))
        return 0;
    return put(f, &v->copy, &v->host, slice_of(""), err) < 0 ? err->code
                                                             : put(f, &v->base, &v->host, slice_of(""), err);
}

/* Written within one tick of the clock, the three would have to be read at every start and end. */
static void vouch_for(const struct versions *v)
{
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, v->host.st.st_mtim };

    if (!S_ISREG(v->base.st.st_mode) ||
        (side_is_untouched(&v->host, &v->base) && side_is_untouched(&v->copy, &v->base)))
        return;
    if (v->copy.st.st_mtim.tv_sec != times[1].tv_sec || v->copy.st.st_mtim.tv_nsec != times[1].tv_nsec)
        (void)utimensat(v->copy.dir, v->copy.name, times, AT_SYMLINK_NOFOLLOW);
    (void)utimensat(v->base.dir, v->base.name, times, AT_SYMLINK_NOFOLLOW);
}

static int follow(struct following *f, struct versions *v, const char *path, unsigned depth,
                  struct error *err)
{
    bool in_use = f->copies->in_use;

    if (strings_have(&f->copy->veiled, path))
        return veil(f, v, err);
    if (side_is_base(&v->host, &v->base)) {
        if (!in_use)
            vouch_for(v);
    } else if (in_use && S_ISDIR(v->base.st.st_mode) && S_ISDIR(v->copy.st.st_mode)) {
        /* The user has removed a directory. What the workload has changed in it stays. */
        if (follow_entries(f, v, path, depth, err) < 0)
            return err->code;
        if (depth == 0 || unlinkat(v->copy.dir, v->copy.name, AT_REMOVEDIR) < 0)
            return 0;
        v->copy.st.st_mode = 0;
        return take_hosts(f, v, true, err);
    } else {
        bool unchanged = !in_use || side_is_base(&v->copy, &v->base);
        if ((unchanged || sides_same(&v->copy, &v->host)) && take_hosts(f, v, unchanged, err) < 0)
            return err->code;
    }
    bool all_directories =
        S_ISDIR(v->host.st.st_mode) && S_ISDIR(v->base.st.st_mode) && S_ISDIR(v->copy.st.st_mode);
    return all_directories ? follow_entries(f, v, path, depth, err) : 0;
}

int copy_follow(const struct copies *c, const struct copy *copy, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct following f = { a, c, copy };
    AUTO_VERSIONS v;

    versions_open(c, copy, &v);
    if (!a)
        return error_nomem(err);

    /* The top is a mount, and cannot become something else. */
    if (c->in_use && (v.host.st.st_mode & S_IFMT) != (v.copy.st.st_mode & S_IFMT))
        return 0;
    if (!S_ISREG(v.host.st.st_mode) && !S_ISDIR(v.host.st.st_mode))
        return error_set(err, -EINVAL, "cannot copy %s: it is gone, or of a special kind", copy->path);
    return follow(&f, &v, copy->path, 0, err) < 0 ? error_wrap(err, "cannot copy %s", copy->path) : 0;
}

int copy_start(const struct copies *c, const struct copy *copy, struct error *err)
{
    AUTO_VERSIONS v;

    int r = copy_follow(&(struct copies){ c->run, c->store }, copy, err);

    /* Half a copy would be left to the next run, which takes it to equal its base. */
    versions_open(c, copy, &v);
    if (r < 0)
        return tree_remove(c->store, v.copy.name, err) < 0 || tree_remove(c->store, v.base.name, err) < 0
                   ? err->code
                   : r;
    if (!S_ISDIR(v.base.st.st_mode))
        return 0;
    if (tree_remove(v.base.dir, v.base.name, err) < 0)
        return err->code;
    return mkdirat(v.base.dir, v.base.name, v.base.st.st_mode & ACCESSPERMS) < 0
               ? error_sys(err, "cannot copy %s", copy->path)
               : 0;
}

int copy_follow_masked(const struct copies *c, const struct copy *copy, struct slice masked,
                       const struct stat *host, struct error *err)
{
    AUTO_BUF base = BUF_INIT(COPY_SIZE_MAX);
    AUTO_VERSIONS v;

    versions_open(c, copy, &v);
    if (!c->in_use || side_is_base(&v.copy, &v.base)) {
        if (side_write(&v.copy, masked, host, err) < 0)
            return err->code;
    } else if (tree_read(v.base.dir, v.base.name, &base, err) < 0 || base.len != masked.len ||
               !slice_contains(buf_slice(&base), masked)) {
        return 0; /* both have changed it */
    }
    return side_write(&v.base, masked, host, err);
}
