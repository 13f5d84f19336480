#include "run/home.h"

#include <sys/file.h>

#include "base/file.h"
#include "base/path.h"
#include "sandbox/linux/point.h"

static const struct slice header = SLICE_INIT("paddock-points 1\0");

static bool is_listed(const struct buf *list, struct slice entry)
{
    struct slice rest = buf_slice(list), found;

    while (slice_cut(&rest, 0, &found))
        if (slice_equal(found, entry))
            return true;
    return false;
}

static void list_point(struct arena *a, const char *inside, const struct plan *p, const char *path,
                       struct buf *out)
{
    const char *parent = path_parent(a, path);
    const struct mount *around = parent && path_within(parent, inside) ? plan_mount_at(p, parent) : NULL;

    if (around && around->kind == MOUNT_OWN)
        buf_add(out, slice_from(path + strlen(inside) + 1, strlen(path) - strlen(inside)));
}

static void list_points(struct arena *a, const char *inside, const struct plan *p, struct buf *out)
{
    buf_add(out, header);
    for (size_t i = 0; i < p->mounts.len; i++)
        list_point(a, inside, p, p->mounts.items[i].path, out);
}

/* Only while it is still what paddock made: a link, or something empty. */
static void remove_point(struct arena *a, int home, const char *path)
{
    const char *name = path_name(path), *parent = name == path ? "." : path_parent(a, path);
    AUTO_FD dir = parent ? file_open_direct(home, parent, O_PATH) : -1;
    struct stat st;

    if (dir >= 0 && fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
        (!S_ISREG(st.st_mode) || st.st_size == 0))
        (void)unlinkat(dir, name, S_ISDIR(st.st_mode) ? AT_REMOVEDIR : 0);
}

static int update_list(struct arena *a, int home, int list, bool alone, const struct buf *needed,
                       struct error *err)
{
    AUTO_BUF listed = BUF_INIT(16 * MIB);
    struct slice entry;
    bool stale = false;

    if (fd_read_all(list, &listed, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&listed); alone && slice_cut(&rest, 0, &entry);) {
        if (is_listed(needed, entry))
            continue;
        if (is_listed(&listed, slice_of((const char *)header.ptr)))
            remove_point(a, home, (const char *)entry.ptr);
        stale = true;
    }
    if (stale) {
        buf_truncate(&listed, 0);
        if (ftruncate(list, 0) < 0)
            return error_sys(err, "cannot write");
    }
    for (struct slice rest = buf_slice(needed); slice_cut(&rest, 0, &entry);)
        if (!is_listed(&listed, entry) && fd_write_all(list, slice_from(entry.ptr, entry.len + 1), err) < 0)
            return err->code;
    return 0;
}

int home_prepare(struct arena *a, const char *dir, const char *inside, const struct plan *p, int *ret_lock,
                 struct error *err)
{
    const char *list_path = arena_printf(a, "%s:points", dir);
    AUTO_BUF needed = BUF_INIT(16 * MIB);
    struct stat st;

    list_points(a, inside, p, &needed);
    if (!list_path || needed.failure)
        return error_nomem(err);

    /* A workload that locked its home would lock the next one out. */
    AUTO_FD home = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (home < 0 || fstat(home, &st) < 0 || ((st.st_mode & S_IRWXU) != S_IRWXU && chmod(dir, S_IRWXU) < 0))
        return error_sys(err, "cannot open the private home %s", dir);

    /* Removing a point would pull the mount from under a run that is using it. */
    AUTO_FD list = open(list_path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    bool alone = list >= 0 && flock(list, LOCK_EX | LOCK_NB) == 0;
    if (list < 0 || (!alone && flock(list, LOCK_SH) < 0))
        return error_sys(err, "cannot lock %s", list_path);
    if (update_list(a, home, list, alone, &needed, err) < 0)
        return error_wrap(err, "%s", list_path);
    if (flock(list, LOCK_SH) < 0)
        return error_sys(err, "cannot lock %s", list_path);
    (void)futimens(list, NULL); /* for gc */
    *ret_lock = fd_move(&list);
    return 0;
}

int home_add_stand_ins(struct arena *a, const char *inside, const struct plan *p, int lock, struct error *err)
{
    AUTO_BUF needed = BUF_INIT(16 * MIB);

    for (size_t i = 0; i < p->covers.len; i++)
        if (p->covers.items[i].stand_in)
            list_point(a, inside, p, p->covers.items[i].path, &needed);
    if (needed.len == 0 || needed.failure)
        return buf_check(&needed, err);
    if (lseek(lock, 0, SEEK_SET) < 0)
        return error_sys(err, "cannot list the private home's mount points");
    return update_list(a, -1, lock, false, &needed, err);
}

bool home_holds(const struct plan *p, const char *path)
{
    const struct mount *m = plan_mount_at(p, path);

    return m && m->kind == MOUNT_OWN && m->writable && !text_is(m->path, path);
}

const char *home_place(struct arena *a, const struct plan *p, const char *path)
{
    const struct mount *m = plan_mount_at(p, path);

    return arena_printf(a, "%s%s", m->source, path + strlen(m->path));
}

int home_clear_place(struct arena *a, const struct plan *p, const char *path, int *ret_dir, struct error *err)
{
    const struct mount *m = plan_mount_at(p, path);
    const char *parent = path_parent(a, path);
    AUTO_FD dir = -1;
    AUTO_FD cleared = -1;

    if (!parent)
        return error_nomem(err);

    const char *below = parent + strlen(m->path);
    AUTO_FD home = file_open_direct(AT_FDCWD, m->source, O_PATH | O_DIRECTORY);
    if (home < 0)
        return error_sys(err, "cannot open the private home");
    if (!*below)
        dir = fd_move(&home);
    if ((*below && point_make(home, below, true, &dir, err) < 0) ||
        point_make(dir, path_name(path), false, &cleared, err) < 0)
        return err->code;
    *ret_dir = fd_move(&dir);
    return 0;
}
