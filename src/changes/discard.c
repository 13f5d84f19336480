#include "changes/discard.h"

#include <stdio.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "base/tree.h"

static const char opaque_mark[] = "user.overlay.opaque";

/* Out of sight first, so that an interruption leaves no half of a layer to apply. */
static int remove_part(struct arena *a, const char *run, const char *path, struct error *err)
{
    AUTO_FD dir = path ? tree_open_parent(path) : -1;
    const char *bin = path_join(a, run, "discarded");
    AUTO_FD top = open(run, O_PATH | O_CLOEXEC);

    if (!path || !bin)
        return error_nomem(err);
    if (top < 0 || dir < 0)
        return error_sys(err, "cannot open %s", run);
    if (tree_remove(top, path_name(bin), err) < 0)
        return err->code;
    if (renameat(dir, path_name(path), top, path_name(bin)) < 0 && errno != ENOENT)
        return tree_remove(dir, path_name(path), err);
    return tree_remove(top, path_name(bin), err);
}

/* A directory that the workload removed comes back, empty, to hold what is restored. */
static int restore_directory(int parent, const char *name, mode_t mode, struct error *err)
{
    AUTO_FD made = (unlinkat(parent, name, 0) < 0 && errno != ENOENT) || mkdirat(parent, name, S_IRWXU) < 0
                       ? -1
                       : file_open_direct(parent, name, O_RDONLY);

    if (made < 0 || fsetxattr(made, opaque_mark, "y", 1, 0) < 0 || fchmod(made, mode | S_IRWXU) < 0)
        return error_sys(err, "cannot restore %s", name);
    return 0;
}

/* Makes the layer show at `path` what lies under it. */
static int revert(struct arena *a, const struct layer *l, const char *path, struct error *err)
{
    const char *relative = path + strlen(l->path), *base = l->lower ? l->lower : l->path;
    const char *upper = NULL, *under = arena_printf(a, "%s%s", base, relative);
    struct version original;
    bool opaque = false;

    if (version_at(under, &original, err) < 0)
        return err->code;
    for (const char *end = relative; (end = strchr(end + 1, '/'));) {
        int len = (int)(end - relative);
        struct version ours, theirs;
        char mark = 0;

        upper = arena_printf(a, "%s%.*s", l->upper, len, relative);
        if (version_at(upper, &ours, err) < 0 ||
            version_at(arena_printf(a, "%s%.*s", base, len, relative), &theirs, err) < 0)
            return err->code;
        if (ours.kind == IS_DIRECTORY) {
            opaque |= lgetxattr(upper, opaque_mark, &mark, 1) == 1 && mark == 'y';
            continue;
        }
        if (!original.at || (!ours.at && !opaque))
            return 0;
        if (ours.kind == IS_FILE || ours.kind == IS_LINK)
            return error_set(err, -ENOTDIR, "the run made a file of %s%.*s. Discard that too", l->path, len,
                             relative);

        AUTO_FD parent = tree_open_parent(upper);
        if (restore_directory(parent, path_name(upper), theirs.mode, err) < 0)
            return err->code;
        opaque = true;
    }
    if (!(upper = arena_printf(a, "%s%s", l->upper, relative)))
        return error_nomem(err);

    AUTO_FD to = tree_open_parent(upper);
    AUTO_FD from = opaque && original.at ? tree_open_parent(under) : -1;
    if (tree_remove(to, path_name(path), err) < 0)
        return err->code;
    return opaque && original.at ? tree_copy(from, path_name(path), to, path_name(path), err) : 0;
}

static bool is_wanted(const struct strings *paths, const char *path)
{
    for (size_t i = 0; i < paths->len; i++)
        if (path_within(path, paths->items[i]))
            return true;
    return paths->len == 0;
}

int discard_changes(struct selection *s, const struct strings *paths, struct error *err)
{
    struct arena *a = s->setting->arena;
    const struct layers_of_run *layers = &s->changes.layers;

    for (size_t i = 0; i < s->changes.held.len; i++) {
        const struct held *h = &s->changes.held.items[i];
        if (is_wanted(paths, h->path) && remove_part(a, s->run.dir, h->dir, err) < 0)
            return err->code;
    }
    if (layers->len > 0 && is_wanted(paths, s->workspace.root))
        return remove_part(a, s->run.dir, path_join(a, s->run.dir, "layers"), err);
    for (size_t i = 0; i < layers->len; i++)
        for (size_t p = 0; p < paths->len; p++)
            if (path_within(paths->items[p], layers->items[i].path) &&
                !text_is(paths->items[p], layers->items[i].path) &&
                revert(a, &layers->items[i], paths->items[p], err) < 0)
                return error_wrap(err, "cannot discard %s", paths->items[p]);
    return 0;
}
