#include "changes/git_files.h"

#include <stdio.h>

#include "base/path.h"
#include "base/tree.h"

#define OURS "held-by-paddock"

/* git passes over every name that ends in .lock. No ref has a name with two dots in a row. */
#define LOCK_NAME "%s.lock"
#define FRESH_NAME "%s..lock"

static int open_directories(const char *git_dir, struct slice path)
{
    AUTO_FD top = file_open_direct(AT_FDCWD, git_dir, O_PATH | O_DIRECTORY);

    return top < 0 ? -1 : tree_make_directories(top, path);
}

static bool is_ours(int dir, const char *lock)
{
    char owner[sizeof OURS + 1] = "";

    return readlinkat(dir, lock, owner, sizeof OURS) >= 0 && text_is(owner, OURS);
}

int git_lock(const char *git_dir, const char *name, struct git_lock *ret, struct error *err)
{
    const char *slash = strrchr(name, '/');
    AUTO_FD dir = open_directories(git_dir, slice_from(name, slash ? (size_t)(slash - name) : 0));
    char lock[NAME_MAX + 1];

    if (dir < 0)
        return error_sys(err, "cannot open the directory of %s/%s", git_dir, name);
    if (!text_format(ret->name, sizeof ret->name - strlen("..lock"), "%s", slash ? slash + 1 : name))
        return error_set(err, -ENAMETOOLONG, "the name %s is too long", name);
    text_format(lock, sizeof lock, LOCK_NAME, ret->name);
    if (symlinkat(OURS, dir, lock) < 0) {
        if (errno != EEXIST)
            return error_sys(err, "cannot lock %s/%s", git_dir, name);
        if (!is_ours(dir, lock))
            return error_set(
                err, -EBUSY,
                "git has locked %s/%s. Try again when it is done; if none is running, remove %s/%s.lock",
                git_dir, name, git_dir, name);
    }
    ret->dir = fd_move(&dir);
    return 0;
}

void git_unlock(struct git_lock *l)
{
    char name[NAME_MAX + 1];

    if (l->dir < 0)
        return;
    text_format(name, sizeof name, FRESH_NAME, l->name);
    (void)unlinkat(l->dir, name, 0);
    text_format(name, sizeof name, LOCK_NAME, l->name);
    (void)unlinkat(l->dir, name, 0);
    fd_close(&l->dir);
}

void git_clear_stale_lock(const char *git_dir, const char *prefix, const char *name)
{
    struct git_lock stale = GIT_LOCK_INIT;
    char path[PATH_MAX];

    if (!text_format(path, sizeof path, "%s/%s" LOCK_NAME, git_dir, prefix, name) ||
        !text_format(stale.name, sizeof stale.name, "%s", strrchr(name, '/') ? path_name(name) : name))
        return;
    stale.dir = tree_open_parent(path);
    if (stale.dir >= 0 && is_ours(stale.dir, path_name(path)))
        git_unlock(&stale);
    fd_close(&stale.dir);
}

int git_locked_read(const struct git_lock *l, struct buf *out, struct error *err)
{
    AUTO_FD fd = tree_open_file(l->dir, l->name);

    if (fd < 0)
        return errno == ENOENT ? 0 : error_sys(err, "cannot read git's %s", l->name);
    return fd_read_all(fd, out, err);
}

int git_locked_write(const struct git_lock *l, struct slice bytes, const struct timespec *modified,
                     struct error *err)
{
    char fresh[NAME_MAX + 1];

    text_format(fresh, sizeof fresh, FRESH_NAME, l->name);
    (void)unlinkat(l->dir, fresh, 0);
    (void)unlinkat(l->dir, l->name, AT_REMOVEDIR); /* git leaves empty ones behind */

    AUTO_FD fd = openat(l->dir, fresh, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && fd_write_all(fd, bytes, err) < 0)
        return error_wrap(err, "cannot write git's %s", l->name);
    if (fd < 0 || (modified && futimens(fd, (struct timespec[]){ *modified, *modified }) < 0) ||
        fsync(fd) < 0 || renameat(l->dir, fresh, l->dir, l->name) < 0)
        return error_sys(err, "cannot write git's %s", l->name);
    return 0;
}

int git_locked_remove(const struct git_lock *l, struct error *err)
{
    if (unlinkat(l->dir, l->name, 0) < 0 && errno != ENOENT && errno != EISDIR)
        return error_sys(err, "cannot remove git's %s", l->name);
    return 0;
}

void git_prune_directories(const char *git_dir, const char *name, unsigned kept)
{
    char path[PATH_MAX];
    unsigned levels = 0;

    for (const char *p = name; *p; p++)
        levels += *p == '/';
    if (!text_format(path, sizeof path, "%s/%s", git_dir, name))
        return;
    for (; levels > kept; levels--) {
        path[path_name(path) - path - 1] = '\0';
        AUTO_FD parent = tree_open_parent(path);
        if (parent < 0 || unlinkat(parent, path_name(path), AT_REMOVEDIR) < 0)
            return;
    }
}
