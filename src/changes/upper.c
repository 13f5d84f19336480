#include "changes/upper.h"

#include <sys/xattr.h>

#include "base/path.h"
#include "base/tree.h"

#define OPAQUE "user.overlay.opaque"

int upper_white_out(int dir, const char *name, struct error *err)
{
    return mknodat(dir, name, S_IFCHR, 0) < 0 && errno != EEXIST
               ? error_sys(err, "cannot mark %s as removed", name)
               : 0;
}

int upper_examine(const char *path, struct version *ret, struct error *err)
{
    struct stat st;

    if (version_at(path, ret, err) < 0)
        return err->code;
    if (ret->kind == IS_SPECIAL && lstat(path, &st) == 0 && S_ISCHR(st.st_mode) && st.st_rdev == 0)
        *ret = (struct version){ IS_ABSENT, .at = path };
    return 0;
}

static int open_listing(const char *dir, struct error *err)
{
    int fd = file_open_direct(AT_FDCWD, dir, O_RDONLY | O_DIRECTORY);

    return fd < 0 ? error_sys(err, "cannot open %.600s", dir) : fd;
}

/* The mark goes last, and passes to the directories inside, which it covered too. */
static int spell_out(struct changes *c, const char *upper, const struct version *lower, struct error *err)
{
    AUTO_FD dir = open_listing(upper, err);
    struct strings names = { 0 };
    char mark = 0;

    if (dir < 0)
        return err->code;
    if (fgetxattr(dir, OPAQUE, &mark, 1) != 1 || mark != 'y')
        return 0;
    if (lower->kind == IS_DIRECTORY && directory_list(c->arena, lower->at, &names, err) < 0)
        return err->code;
    for (size_t i = 0; i < names.len; i++) {
        struct version inner;

        if (upper_white_out(dir, names.items[i], err) < 0 ||
            version_at(path_join(c->arena, upper, names.items[i]), &inner, err) < 0)
            return err->code;
        if (inner.kind != IS_DIRECTORY)
            continue;
        AUTO_FD fd = changes_unlock(c, &inner, S_IRWXU, err) < 0 ? -1 : open_listing(inner.at, err);
        if (fd < 0)
            return err->code;
        if (fsetxattr(fd, OPAQUE, "y", 1, 0) < 0)
            return error_sys(err, "cannot mark %.600s", inner.at);
    }
    return fremovexattr(dir, OPAQUE) < 0 ? error_sys(err, "cannot mark %.600s", upper) : 0;
}

int upper_flatten(struct changes *c, const char *upper, const char *lower, struct error *err)
{
    struct strings inner = { 0 };
    struct version above, below;

    if (version_at(upper, &above, err) < 0 || version_at(lower, &below, err) < 0 ||
        changes_unlock(c, &above, S_IRWXU, err) < 0 || spell_out(c, upper, &below, err) < 0)
        return err->code;
    {
        AUTO_FD dir = open_listing(upper, err);
        AUTO_DIR listing = dir < 0 ? NULL : dir_open(dir, ".");
        for (struct dirent *e; listing && (e = dir_next(listing));)
            if (e->d_type == DT_DIR &&
                strings_add(c->arena, &inner, arena_copy(c->arena, slice_of(e->d_name)), err) < 0)
                return err->code;
        if (!listing || errno)
            return error_sys(err, "cannot list %.600s", upper);
    }
    for (size_t i = 0; i < inner.len; i++)
        if (upper_flatten(c, path_join(c->arena, upper, inner.items[i]),
                          path_join(c->arena, lower, inner.items[i]), err) < 0)
            return err->code;
    return 0;
}

static int prune_entry(struct arena *a, const char *upper, const char *lower, const char *spared,
                       struct error *err)
{
    struct version above, below;
    bool same;

    if (upper_examine(upper, &above, err) < 0 || version_at(lower, &below, err) < 0 ||
        version_same(&above, &below, &same, err) < 0)
        return err->code;
    if (above.kind == IS_DIRECTORY && below.kind == IS_DIRECTORY &&
        upper_prune(a, upper, lower, spared, err) < 0)
        return err->code;
    if (!same)
        return 0;

    AUTO_FD dir = tree_open_parent(upper);
    if (dir < 0 || (unlinkat(dir, path_name(upper), above.kind == IS_DIRECTORY ? AT_REMOVEDIR : 0) < 0 &&
                    errno != ENOTEMPTY && errno != EEXIST))
        return error_sys(err, "cannot remove %.600s", upper);
    return 0;
}

int upper_prune(struct arena *a, const char *upper, const char *lower, const char *spared, struct error *err)
{
    AUTO_CHANGES unlocked = { a };
    struct strings names = { 0 };
    struct version above, below;

    if (version_at(upper, &above, err) < 0 || version_at(lower, &below, err) < 0)
        return err->code;
    if (text_is(upper, spared) || !(below.mode & S_IXUSR))
        return 0;
    if (changes_unlock(&unlocked, &above, S_IRWXU, err) < 0 || directory_list(a, upper, &names, err) < 0)
        return err->code;
    for (size_t i = 0; i < names.len; i++)
        if (prune_entry(a, path_join(a, upper, names.items[i]), path_join(a, lower, names.items[i]), spared,
                        err) < 0)
            return err->code;
    return 0;
}
