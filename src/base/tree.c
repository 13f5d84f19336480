#include "base/tree.h"

#include <limits.h>
#include <stdio.h>

#include "base/path.h"
#include "base/shortage.h"

enum { DEPTH_MAX = 256, PERMISSIONS = S_ISVTX | ACCESSPERMS }; /* each level holds two descriptors */

int tree_open_parent(const char *path)
{
    char parent[PATH_MAX];

    if (!slice_to_text(slice_from(path, (size_t)(path_name(path) - path)), parent, sizeof parent)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return file_open_direct(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
}

int tree_make_directories(int top, struct slice path)
{
    AUTO_FD dir = openat(top, ".", O_PATH | O_CLOEXEC);
    char name[NAME_MAX + 1];

    for (struct slice part; dir >= 0 && slice_next_field(&path, '/', &part);) {
        AUTO_FD outer = fd_move(&dir);
        errno = ENAMETOOLONG;
        if (slice_to_text(part, name, sizeof name) && (mkdirat(outer, name, 0777) == 0 || errno == EEXIST))
            dir = file_open_direct(outer, name, O_PATH | O_DIRECTORY);
    }
    return fd_move(&dir);
}

/* By way of /proc, so that what is opened is what was examined. */
static int reopen(int dir, const char *name, mode_t type, mode_t needed, struct stat *st)
{
    AUTO_FD found = shortage_note(openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    char link[32];

    if (found < 0 || shortage_note(fstat(found, st)) < 0)
        return -1;
    if ((st->st_mode & S_IFMT) != type) {
        errno = EINVAL;
        return -1;
    }
    text_format(link, sizeof link, "/proc/self/fd/%d", found);
    if ((st->st_mode & needed) != needed && st->st_uid == geteuid())
        (void)chmod(link, (st->st_mode & ALLPERMS) | needed);
    return shortage_note(open(link, O_RDONLY | O_CLOEXEC));
}

static void lock_again(int fd, const struct stat *st, mode_t needed)
{
    if (fd >= 0 && (st->st_mode & needed) != needed)
        (void)fchmod(fd, st->st_mode & ALLPERMS);
}

int tree_open_file(int dir, const char *name)
{
    struct stat st;
    int fd = reopen(dir, name, S_IFREG, S_IRUSR, &st);

    lock_again(fd, &st, S_IRUSR);
    return fd;
}

static DIR *open_directory(int dir, const char *name, mode_t needed, struct stat *st)
{
    AUTO_FD fd = reopen(dir, name, S_IFDIR, needed, st);
    DIR *d = fd < 0 ? NULL : fdopendir(fd);

    if (d)
        (void)fd_move(&fd);
    return d;
}

int tree_read(int dir, const char *name, struct buf *out, struct error *err)
{
    char target[PATH_MAX];
    ssize_t n = readlinkat(dir, name, target, sizeof target);

    if (n >= 0) {
        buf_add(out, slice_from(target, (size_t)n));
        return buf_check(out, err);
    }
    AUTO_FD fd = tree_open_file(dir, name);
    if (fd < 0)
        return error_sys(err, "cannot read %s", name);
    return fd_read_all(fd, out, err) < 0 ? error_wrap(err, "%s", name) : 0;
}

int tree_copy_bytes(int from, int to, struct error *err)
{
    uint8_t chunk[64 * KIB];
    ssize_t n;

    while ((n = copy_file_range(from, NULL, to, NULL, 1024 * MIB, 0)) > 0)
        continue;
    if (n == 0)
        return 0;

    /* It refuses some pairs of file systems, and any other failure will come up again. */
    while ((n = TEMP_FAILURE_RETRY(read(from, chunk, sizeof chunk))) > 0)
        if (fd_write_all(to, slice_from(chunk, (size_t)n), err) < 0)
            return err->code;
    return n < 0 ? error_sys(err, "cannot read") : 0;
}

struct place {
    int dir;
    const char *name;
};

static int copy_any(struct place from, struct place to, unsigned depth, struct error *err);

static int copy_attributes(int fd, const struct stat *st, const char *name, struct error *err)
{
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, st->st_mtim };

    if (fchmod(fd, st->st_mode & PERMISSIONS) < 0 || futimens(fd, times) < 0)
        return error_sys(err, "cannot copy %s", name);
    return 0;
}

static int copy_file(struct place from, struct place to, struct error *err)
{
    struct stat st;
    AUTO_FD in = tree_open_file(from.dir, from.name);
    AUTO_FD out = in < 0 || fstat(in, &st) < 0
                      ? -1
                      : openat(to.dir, to.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (out < 0)
        return error_sys(err, "cannot copy %s", from.name);
    if (st.st_size > 0 && tree_copy_bytes(in, out, err) < 0)
        return error_wrap(err, "cannot copy %s", from.name);
    return copy_attributes(out, &st, from.name, err);
}

static int copy_link(struct place from, struct place to, struct error *err)
{
    char target[PATH_MAX + 1] = "";

    if (readlinkat(from.dir, from.name, target, PATH_MAX) < 0 || symlinkat(target, to.dir, to.name) < 0)
        return error_sys(err, "cannot copy %s", from.name);
    return 0;
}

static int copy_entries(DIR *in, int out, unsigned depth, struct error *err)
{
    for (struct dirent *e; (e = dir_next(in));)
        if (copy_any((struct place){ dirfd(in), e->d_name }, (struct place){ out, e->d_name }, depth, err) <
            0)
            return err->code;
    return errno ? error_sys(err, "cannot list a directory") : 0;
}

static int copy_directory(struct place from, struct place to, unsigned depth, struct error *err)
{
    struct stat st;

    if (depth == DEPTH_MAX)
        return error_set(err, -ENAMETOOLONG, "cannot copy %s: it is nested too deeply", from.name);

    AUTO_DIR in = open_directory(from.dir, from.name, S_IRUSR | S_IXUSR, &st);
    if (!in)
        return error_sys(err, "cannot copy %s", from.name);
    AUTO_FD out = mkdirat(to.dir, to.name, 0700) < 0
                      ? -1
                      : openat(to.dir, to.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int r = out < 0 ? error_sys(err, "cannot copy %s", from.name) : copy_entries(in, out, depth + 1, err);
    lock_again(dirfd(in), &st, S_IRUSR | S_IXUSR);
    return r < 0 ? r : copy_attributes(out, &st, from.name, err);
}

static int copy_any(struct place from, struct place to, unsigned depth, struct error *err)
{
    struct stat st;

    if (fstatat(from.dir, from.name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return depth > 0 && errno == ENOENT ? 0 : error_sys(err, "cannot copy %s", from.name);
    if (S_ISREG(st.st_mode))
        return copy_file(from, to, err);
    if (S_ISLNK(st.st_mode))
        return copy_link(from, to, err);
    if (S_ISDIR(st.st_mode))
        return copy_directory(from, to, depth, err);
    if (S_ISFIFO(st.st_mode) && mkfifoat(to.dir, to.name, st.st_mode & ACCESSPERMS) < 0)
        return error_sys(err, "cannot copy %s", from.name);
    return 0;
}

int tree_copy(int from, const char *from_name, int to, const char *to_name, struct error *err)
{
    return copy_any((struct place){ from, from_name }, (struct place){ to, to_name }, 0, err);
}

int tree_move(int from, const char *from_name, int to, const char *to_name, struct error *err)
{
    struct error ignored;

    if (renameat2(from, from_name, to, to_name, RENAME_NOREPLACE) == 0)
        return 0;

    /* EINVAL: the file system lacks the flag. EACCES: moving a directory writes to it. */
    if (errno != EXDEV && errno != EINVAL && errno != EACCES)
        return error_sys(err, "cannot move %s", from_name);
    if (file_exists(to, to_name))
        return error_set(err, -EEXIST, "cannot move %s: %s is in the way", from_name, to_name);
    if (tree_copy(from, from_name, to, to_name, err) == 0)
        return tree_remove(from, from_name, err);
    return tree_remove(to, to_name, &ignored) < 0 ? error_advise(err, "Part of a copy is left") : err->code;
}

static bool is_mount(int dir, const char *name)
{
    struct statx st;

    return statx(dir, name, AT_SYMLINK_NOFOLLOW, 0, &st) == 0 && (st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

struct removal {
    int top;
    unsigned hoisted;
};

/* What lies too deep is moved to the top, and waits for the next round. */
static int empty_directory(struct removal *r, DIR *d, unsigned depth, struct error *err)
{
    for (struct dirent *e; (e = dir_next(d));) {
        char hoisted[32];
        struct stat st;

        if (unlinkat(dirfd(d), e->d_name, e->d_type == DT_DIR ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT)
            continue;
        if ((errno != ENOTEMPTY && errno != EEXIST) || is_mount(dirfd(d), e->d_name))
            return error_sys(err, "cannot remove %s", e->d_name);

        AUTO_DIR inner = open_directory(dirfd(d), e->d_name, S_IRWXU, &st);
        if (!inner)
            return error_sys(err, "cannot remove %s", e->d_name);
        if (depth == DEPTH_MAX) {
            do
                text_format(hoisted, sizeof hoisted, "deep.%u", r->hoisted++);
            while (file_exists(r->top, hoisted));
            if (renameat(dirfd(d), e->d_name, r->top, hoisted) < 0)
                return error_sys(err, "cannot remove %s", e->d_name);
        } else if (empty_directory(r, inner, depth + 1, err) < 0) {
            return err->code;
        } else if (unlinkat(dirfd(d), e->d_name, AT_REMOVEDIR) < 0 && errno != ENOENT) {
            return error_sys(err, "cannot remove %s", e->d_name);
        }
    }
    return errno ? error_sys(err, "cannot list a directory") : 0;
}

int tree_remove(int dir, const char *name, struct error *err)
{
    struct stat st;

    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return error_sys(err, "cannot remove %s", name);
    if (is_mount(dir, name))
        return error_set(err, -EBUSY, "cannot remove %s: it is a mount", name);

    AUTO_DIR top = open_directory(dir, name, S_IRWXU, &st);
    if (!top)
        return error_sys(err, "cannot remove %s", name);
    struct removal r = { dirfd(top) };
    for (unsigned seen = UINT_MAX; seen != r.hoisted; rewinddir(top)) {
        seen = r.hoisted;
        if (empty_directory(&r, top, 0, err) < 0)
            return error_wrap(err, "%s", name);
    }
    return unlinkat(dir, name, AT_REMOVEDIR) < 0 ? error_sys(err, "cannot remove %s", name) : 0;
}

static ssize_t read_fully(int fd, uint8_t *space, size_t size)
{
    size_t done = 0;

    for (ssize_t n = 1; n > 0 && done < size; done += (size_t)n)
        if ((n = TEMP_FAILURE_RETRY(read(fd, space + done, size - done))) < 0)
            return -1;
    return (ssize_t)done;
}

int tree_same_content(int dir_a, const char *a, int dir_b, const char *b, bool *ret, struct error *err)
{
    uint8_t left[32 * KIB], right[sizeof left];
    ssize_t n = readlinkat(dir_a, a, (char *)left, sizeof left);
    ssize_t m = readlinkat(dir_b, b, (char *)right, sizeof right);

    if (n >= 0 || m >= 0) {
        *ret = n == m && memcmp(left, right, (size_t)n) == 0;
        return 0;
    }
    AUTO_FD fd_a = tree_open_file(dir_a, a);
    AUTO_FD fd_b = fd_a < 0 ? -1 : tree_open_file(dir_b, b);
    do {
        if (fd_b < 0 || (n = read_fully(fd_a, left, sizeof left)) < 0 ||
            (m = read_fully(fd_b, right, sizeof right)) < 0)
            return error_sys(err, "cannot read %s", fd_a < 0 ? a : b);
        *ret = n == m && memcmp(left, right, (size_t)n) == 0;
    } while (*ret && n == sizeof left);
    return 0;
}
