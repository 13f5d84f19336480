#include "workspace/snapshot.h"

#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/tree.h"

#define HEADER "paddock-snapshot 1\n"

enum { DEPTH_MAX = 256 }; /* each level holds three descriptors */

/* The index is an array of these, ordered by the first field. */
struct source {
    uint64_t copy, inode; /* the inodes of the snapshot's file and the host's */
    int64_t changed;      /* the host's ctime, which no workload can set */
};

static int by_copy(const void *left, const void *right)
{
    const struct source *a = left, *b = right;

    return (a->copy > b->copy) - (a->copy < b->copy);
}

static bool is_copy_of(const struct buf *index, const struct version *copy, const struct version *host)
{
    const struct source *s = index->len < sizeof *s ? NULL
                                                    : bsearch(&(struct source){ copy->inode }, index->data,
                                                              index->len / sizeof *s, sizeof *s, by_copy);

    return s && s->inode == host->inode && s->changed == host->changed && copy->kind == IS_FILE &&
           host->kind == IS_FILE && copy->size == host->size && copy->mode == host->mode;
}

struct taking {
    const struct snapshot_request *request;
    struct buf index, previous_index, path;
    const char *runs;
    int64_t began;
};

/* One directory: the host's, its copy, and its copy in the previous snapshot or -1. */
struct level {
    int host, copy, previous;
    unsigned depth;
};

static int take_file(struct taking *t, struct level at, const char *name, const struct version *host,
                     struct error *err)
{
    struct version copy;

    t->request->tick(t->request->context);
    if (at.previous < 0 || version_in(at.previous, name, &copy, err) < 0 ||
        !is_copy_of(&t->previous_index, &copy, host) || linkat(at.previous, name, at.copy, name, 0) < 0) {
        if (tree_copy(at.host, name, at.copy, name, err) < 0)
            return err->code == -ENOENT ? 0 : err->code;
        if (version_in(at.copy, name, &copy, err) < 0)
            return err->code;
    }

    /* One that is being written now could change again within the same tick of the clock. */
    struct source s = { copy.inode, host->inode, host->changed };
    if (host->kind == IS_FILE && host->changed < t->began)
        buf_add(&t->index, slice_from(&s, sizeof s));
    return 0;
}

static int take_entries(struct taking *t, DIR *listing, struct level at, struct error *err);

static int take_directory(struct taking *t, struct level at, const char *name, const char *copy_name,
                          struct error *err)
{
    AUTO_FD host = file_open_direct(at.host, name, O_PATH | O_DIRECTORY);
    AUTO_DIR listing = host < 0 ? NULL : dir_open(host, ".");
    AUTO_FD copy = !listing || mkdirat(at.copy, copy_name, 0700) < 0
                       ? -1
                       : file_open_direct(at.copy, copy_name, O_RDONLY | O_DIRECTORY);
    struct stat st;

    if (copy < 0 || fstat(host, &st) < 0)
        return error_sys(err, "%.600s", buf_text(&t->path));
    if (at.depth == DEPTH_MAX || t->path.len + strlen(t->request->run) + 2 * (size_t)NAME_MAX >= PATH_MAX)
        return error_set(err, -ENAMETOOLONG, "%.200s... is nested too deeply", buf_text(&t->path));

    AUTO_FD previous = at.previous < 0 ? -1 : file_open_direct(at.previous, copy_name, O_PATH | O_DIRECTORY);
    if (take_entries(t, listing, (struct level){ host, copy, previous, at.depth + 1 }, err) < 0)
        return err->code;
    return fchmod(copy, st.st_mode & ACCESSPERMS) < 0 ? error_sys(err, "%.600s", buf_text(&t->path)) : 0;
}

static int take_entries(struct taking *t, DIR *listing, struct level at, struct error *err)
{
    size_t len = t->path.len;

    for (struct dirent *e; (e = dir_next(listing)); buf_truncate(&t->path, len)) {
        struct version host;

        if (version_in(at.host, e->d_name, &host, err) < 0 ||
            (version_has_content(&host) && take_file(t, at, e->d_name, &host, err) < 0))
            return error_wrap(err, "%.600s", buf_text(&t->path));
        if (host.kind != IS_DIRECTORY)
            continue;
        buf_printf(&t->path, "/%s", e->d_name);
        if (!text_is(buf_text(&t->path), t->runs) && take_directory(t, at, e->d_name, e->d_name, err) < 0)
            return err->code;
    }
    return errno ? error_sys(err, "cannot list %.600s", buf_text(&t->path)) : 0;
}

static int take_trees(struct taking *t, int dir, int previous, struct error *err)
{
    const struct strings *trees = &t->request->trees;
    AUTO_BUF about = BUF_INIT(MIB);

    buf_add_text(&about, HEADER);
    for (size_t i = 0; i < trees->len; i++) {
        char number[24];

        text_format(number, sizeof number, "%zu", i);
        buf_add(&about, slice_from(trees->items[i], strlen(trees->items[i]) + 1));
        buf_truncate(&t->path, 0);
        buf_add_text(&t->path, trees->items[i]);
        if (take_directory(t, (struct level){ AT_FDCWD, dir, previous }, trees->items[i], number, err) < 0)
            return err->code;
    }
    if (buf_check(&about, err) < 0 || buf_check(&t->path, err) < 0 || buf_check(&t->index, err) < 0)
        return err->code;
    if (t->index.len > 0)
        qsort(t->index.data, t->index.len / sizeof(struct source), sizeof(struct source), by_copy);
    if (file_replace(dir, "index", buf_slice(&t->index), err) < 0)
        return err->code;
    if (syncfs(dir) < 0)
        return error_sys(err, "cannot write it to the disk");
    if (file_replace(dir, "about", buf_slice(&about), err) < 0)
        return err->code;
    return fsync(dir) < 0 ? error_sys(err, "cannot write it to the disk") : 0;
}

int snapshot_take(struct arena *a, const struct snapshot_request *r, struct error *err)
{
    struct taking t = { r,
                        BUF_INIT(1024 * MIB),
                        BUF_INIT(1024 * MIB),
                        BUF_INIT(2 * (size_t)PATH_MAX),
                        path_parent(a, r->run),
                        clock_fence() };
    const char *path = path_join(a, r->run, "snapshot"), *last = path_join(a, r->previous, "snapshot");
    struct error ignored;

    if (!path || !t.runs)
        return error_nomem(err);
    AUTO_FD dir = mkdir(path, 0700) < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (dir < 0)
        return error_sys(err, "cannot create %s", path);

    AUTO_FD previous = last ? open(last, O_PATH | O_CLOEXEC) : -1;
    if (previous >= 0 && file_read(previous, "index", &t.previous_index, &ignored) < 0)
        fd_close(&previous);

    int result = take_trees(&t, dir, previous, err);
    buf_free(&t.index);
    buf_free(&t.previous_index);
    buf_free(&t.path);
    if (result < 0 && tree_remove(AT_FDCWD, path, &ignored) < 0)
        return error_advise(err, "Part of it is left in %s", path);
    return result;
}

int snapshot_trees(struct arena *a, const char *run, struct strings *ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);
    const char *file = path_join(a, run, "snapshot/about");
    struct slice tree;

    *ret = (struct strings){ 0 };
    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;

    struct slice rest = buf_slice(&text);
    if (!slice_skip(&rest, HEADER))
        return error_set(err, -EBADMSG, "%s is damaged, or from a newer paddock", file);
    while (slice_cut(&rest, 0, &tree))
        if (strings_add(a, ret, arena_copy(a, tree), err) < 0)
            return err->code;
    return 0;
}

struct comparing {
    struct changes *changes;
    struct buf index;
    const char *runs;
};

static int compare(struct comparing *c, const char *host, const char *copy, struct error *err);

static int compare_entries(struct comparing *c, const struct change *dir, const char *copy, struct error *err)
{
    struct arena *a = c->changes->arena;
    struct strings names = { 0 };

    if ((dir->before.kind == IS_DIRECTORY && directory_list(a, copy, &names, err) < 0) ||
        (dir->host.kind == IS_DIRECTORY &&
         (changes_unlock(c->changes, &dir->host, S_IRUSR | S_IXUSR, err) < 0 ||
          directory_list(a, dir->path, &names, err) < 0)))
        return err->code;
    if (names.len > 0)
        qsort(names.items, names.len, sizeof *names.items, strings_order);
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        if ((i == 0 || !text_is(name, names.items[i - 1])) &&
            compare(c, path_join(a, dir->path, name), path_join(a, copy, name), err) < 0)
            return err->code;
    }
    return 0;
}

static int compare(struct comparing *c, const char *host, const char *copy, struct error *err)
{
    struct change change = { host };
    bool same = true;

    if (!host || !copy)
        return error_nomem(err);

    /* A workload must not be able to prevent an undo by nesting directories. No snapshot goes so deep. */
    if (text_is(host, c->runs) || strlen(host) + strlen(c->runs) + NAME_MAX / 2 >= PATH_MAX)
        return 0;
    if (version_at(host, &change.host, err) < 0 || version_at(copy, &change.before, err) < 0)
        return err->code;
    if (change.host.kind == IS_SPECIAL && change.before.kind == IS_ABSENT)
        return 0;
    if (!is_copy_of(&c->index, &change.before, &change.host) &&
        version_same(&change.before, &change.host, &same, err) < 0)
        return err->code;
    if (!same) {
        struct change *slot = LIST_PUSH(c->changes->arena, &c->changes->all);
        if (!slot)
            return error_nomem(err);
        change.after = change.host;
        *slot = change;
    }
    return compare_entries(c, &change, copy, err);
}

int snapshot_compare(const char *run, struct changes *changes, struct error *err)
{
    struct arena *a = changes->arena;
    struct comparing c = { changes, BUF_INIT(1024 * MIB), path_parent(a, run) };
    const char *index = path_join(a, run, "snapshot/index");
    struct strings trees;

    if (!index || !c.runs)
        return error_nomem(err);
    if (snapshot_trees(a, run, &trees, err) < 0)
        return err->code;

    int r = trees.len > 0 ? file_read(AT_FDCWD, index, &c.index, err) : 0;
    for (size_t i = 0; r == 0 && i < trees.len; i++)
        r = compare(&c, trees.items[i], arena_printf(a, "%s/snapshot/%zu", run, i), err);
    buf_free(&c.index);
    changes_sort(changes);
    return r;
}
