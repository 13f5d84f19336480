#include "sandbox/linux/cover.h"

#include <limits.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/shortage.h"
#include "base/text.h"
#include "sandbox/linux/mount.h"
#include "sandbox/linux/point.h"

static int attach_copies(const struct plan *p, int storeroom, struct error *err)
{
    AUTO_FD point = -1;

    if (!p->copies)
        return 0;
    return point_make(storeroom, "copies", true, &point, err) < 0
               ? err->code
               : mount_bind(AT_FDCWD, p->copies, point, MOUNT_WRITABLE, err);
}

int cover_make_storeroom(const struct plan *p, int root, int *ret, struct error *err)
{
    AUTO_FD storeroom = -1;
    AUTO_FD tree = -1;

    if (point_make(root, INSIDE_DIR "/storeroom", true, &storeroom, err) < 0 ||
        point_make(storeroom, "tree", true, &tree, err) < 0 ||
        mount_bind(root, "", tree, MOUNT_READ_ONLY, err) < 0 || attach_copies(p, storeroom, err) < 0)
        return error_wrap(err, "cannot prepare the covers");
    if (mknodat(storeroom, "file", S_IFREG, 0) < 0 || mkdirat(storeroom, "directory", 0) < 0 ||
        fchmod(storeroom, 0) < 0)
        return error_sys(err, "cannot prepare the covers");
    *ret = fd_move(&storeroom);
    return 0;
}

int cover_hide(int storeroom, int point, struct error *err)
{
    struct stat st;

    if (fstat(point, &st) < 0)
        return error_sys(err, "cannot examine it");
    return mount_bind(storeroom, S_ISDIR(st.st_mode) ? "directory" : "file", point, MOUNT_READ_ONLY, err);
}

int cover_close_storeroom(int storeroom, struct error *err)
{
    return cover_hide(storeroom, storeroom, err) < 0 ? error_wrap(err, "cannot close the storeroom") : 0;
}

static int open_copy(const struct cover *c, int storeroom)
{
    char path[PATH_MAX];

    return c->copy && text_format(path, sizeof path, "copies/%s", c->copy)
               ? file_open_direct(storeroom, path, O_PATH)
               : -1;
}

/* The host may have put something of another type there. That is covered as if there were no copy. */
static bool copy_fits(int copy, int point, bool *ret_in_place)
{
    struct stat ours, found;

    if (copy < 0 || shortage_note(fstat(copy, &ours)) < 0 || shortage_note(fstat(point, &found)) < 0)
        return false;
    *ret_in_place = ours.st_dev == found.st_dev && ours.st_ino == found.st_ino;
    return (ours.st_mode & S_IFMT) == (found.st_mode & S_IFMT);
}

static bool is_in_place(const struct cover *c, int point, int storeroom)
{
    struct statx found;
    struct statvfs fs;
    struct stat ours;
    AUTO_FD copy = open_copy(c, storeroom);
    bool in_place;

    if (copy_fits(copy, point, &in_place))
        return in_place;
    if (c->kind == COVER_GUARD)
        return fstatvfs(point, &fs) == 0 && (fs.f_flag & ST_RDONLY);
    if (shortage_note(statx(point, "", AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0, &found)) < 0 ||
        !(found.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return false;
    return c->kind == COVER_PIN ||
           (fstat(storeroom, &ours) == 0 && ours.st_dev == makedev(found.stx_dev_major, found.stx_dev_minor));
}

/* Opens where the cover belongs. *ret is -1 if it is in place, or if there is nothing to cover. */
static int find_point(const struct cover *c, int root, int storeroom, int *ret, struct error *err)
{
    AUTO_FD tree = c->kind == COVER_PIN ? file_open_direct(storeroom, "tree", O_PATH) : -1;
    AUTO_FD point = c->kind == COVER_PIN && tree < 0
                        ? -1
                        : file_open_direct(tree < 0 ? root : tree, c->path + 1, O_PATH | O_NOFOLLOW);

    if (point < 0 && errno != ENOENT && errno != ENOTDIR)
        return error_sys(err, "cannot open it");
    *ret = point < 0 || is_in_place(c, point, storeroom) ? -1 : fd_move(&point);
    return 0;
}

static int apply(const struct cover *c, int root, int storeroom, struct error *err)
{
    char generated[PATH_MAX];
    AUTO_FD copy = open_copy(c, storeroom);
    AUTO_FD point = -1;
    bool in_place;

    if (find_point(c, root, storeroom, &point, err) < 0)
        return err->code;
    if (point < 0)
        return 0;
    if (copy_fits(copy, point, &in_place))
        return mount_bind(copy, "", point, MOUNT_WRITABLE, err);
    if (c->kind == COVER_HIDE || (c->kind == COVER_REPLACE && c->copy))
        return cover_hide(storeroom, point, err);
    if (c->kind != COVER_REPLACE)
        return mount_bind(point, "", point, MOUNT_READ_ONLY, err);
    text_format(generated, sizeof generated, "." INSIDE_DIR "/%s", c->source);
    return mount_bind(root, generated, point, MOUNT_READ_ONLY, err);
}

/* ENOENT says that the file was replaced or removed between opening and mounting: look again. */
static int apply_steadily(const struct cover *c, int root, int storeroom, struct error *err)
{
    int r = -ENOENT;

    for (int attempt = 0; r == -ENOENT && attempt < 100; attempt++)
        r = apply(c, root, storeroom, err);
    return r < 0 ? error_wrap(err, "cannot cover %s", c->path) : 0;
}

int cover_apply(const struct plan *p, int root, int storeroom, struct error *err)
{
    /* Guards go before hiding, since copying a directory takes time for every mount beside it. */
    for (int kind = COVER_PIN; kind >= COVER_HIDE; kind--)
        for (size_t i = 0; i < p->covers.len; i++)
            if ((int)p->covers.items[i].kind == kind &&
                apply_steadily(&p->covers.items[i], root, storeroom, err) < 0)
                return err->code;
    return 0;
}

int cover_allow_copies(const struct plan *p, int storeroom, const struct landlock *rules, struct error *err)
{
    for (size_t i = 0; i < p->covers.len; i++) {
        const struct cover *c = &p->covers.items[i];
        const struct mount *m = c->copy ? plan_mount_at(p, c->path) : NULL;
        AUTO_FD copy = m && text_is(m->path, c->path) ? open_copy(c, storeroom) : -1;
        if (copy >= 0 &&
            landlock_allow(rules, copy, LANDLOCK_READ | LANDLOCK_EXECUTE | LANDLOCK_WRITE, err) < 0)
            return err->code;
    }
    return 0;
}

bool cover_is_needed(const struct plan *p, int root, int storeroom)
{
    for (size_t i = 0; i < p->covers.len; i++) {
        AUTO_FD point = -1;
        struct error err;
        if (find_point(&p->covers.items[i], root, storeroom, &point, &err) < 0 || point >= 0)
            return true;
    }
    return false;
}
