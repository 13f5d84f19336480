#include "base/file.h"

#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/shortage.h"
#include "base/text.h"

int fd_write_all(int fd, struct slice bytes, struct error *err)
{
    struct slice done;

    while (bytes.len > 0) {
        ssize_t n = write(fd, bytes.ptr, bytes.len);
        if (n < 0 && errno == EAGAIN)
            (void)poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (n < 0 ? errno != EINTR : !slice_take(&bytes, (size_t)n, &done))
            return error_sys(err, "cannot write");
    }
    return 0;
}

int fd_read_all(int fd, struct buf *out, struct error *err)
{
    uint8_t chunk[16 * KIB];

    while (!out->failure) {
        ssize_t n = read(fd, chunk, sizeof chunk);
        if (n == 0)
            break;
        if (n < 0 && errno != EINTR)
            return error_sys(err, "cannot read");
        if (n > 0) {
            buf_add(out, slice_from(chunk, (size_t)n));
            explicit_bzero(chunk, (size_t)n);
        }
    }
    return buf_check(out, err);
}

static int read_regular(int fd, const char *path, struct buf *out, struct stat *st, struct error *err)
{
    if (fd < 0 || fstat(fd, st) < 0)
        return error_sys(err, "%s", path);
    if (!S_ISREG(st->st_mode))
        return error_set(err, -EINVAL, "%s: not a regular file", path);
    buf_expect(out, (size_t)st->st_size);
    return fd_read_all(fd, out, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

int fd_keep_only(const int *kept, size_t n, struct error *err)
{
    for (unsigned from = STDERR_FILENO + 1;;) {
        unsigned next = ~0U;
        for (size_t i = 0; i < n; i++)
            if (kept[i] >= (int)from && (unsigned)kept[i] < next)
                next = (unsigned)kept[i];
        if (next > from && close_range(from, next - 1, 0) < 0)
            return error_sys(err, "cannot close descriptors");
        if (next == ~0U)
            return 0;
        from = next + 1;
    }
}

int file_read(int dir, const char *path, struct buf *out, struct error *err)
{
    struct stat st;
    AUTO_FD fd = openat(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    return read_regular(fd, path, out, &st, err);
}

int file_read_direct(const char *path, struct buf *out, struct stat *ret_st, struct error *err)
{
    AUTO_FD fd = file_open_direct(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

    return read_regular(fd, path, out, ret_st, err);
}

int file_reserve(const char *dir, size_t size, int *ret, struct error *err)
{
    AUTO_FD fd = open(dir, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);

    if (fd < 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) < 0)
        return error_sys(err, "cannot make room in %s", dir);
    *ret = fd_move(&fd);
    return 0;
}

static int create(int dir, const char *name, int *reserved)
{
    char link[32];

    text_format(link, sizeof link, "/proc/self/fd/%d", *reserved);
    if (*reserved >= 0 && linkat(AT_FDCWD, link, dir, name, AT_SYMLINK_FOLLOW) == 0)
        return fd_move(reserved);
    fd_close(reserved); /* its room is of use all the same */
    return openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int file_replace_reserved(int dir, const char *name, int *reserved, struct slice bytes, struct error *err)
{
    char temporary[PATH_MAX];

    if (!text_format(temporary, sizeof temporary, "%s.%d.new", name, getpid()))
        return error_set(err, -ENAMETOOLONG, "%s: the name is too long", name);
    (void)unlinkat(dir, temporary, 0); /* whatever is there, it is not to be opened */
    AUTO_FD fd = create(dir, temporary, reserved);
    if (fd < 0)
        return error_sys(err, "cannot write %s", name);

    int r = fd_write_all(fd, bytes, err) < 0 ? error_wrap(err, "%s", name) : 0;
    if (r == 0 && (fsync(fd) < 0 || renameat(dir, temporary, dir, name) < 0))
        r = error_sys(err, "cannot write %s", name);
    if (r < 0)
        (void)unlinkat(dir, temporary, 0);
    return r;
}

int file_replace(int dir, const char *name, struct slice bytes, struct error *err)
{
    return file_replace_reserved(dir, name, &(int){ -1 }, bytes, err);
}

int file_make_directories(const char *path, struct error *err)
{
    char partial[PATH_MAX];

    if (file_is_directory(AT_FDCWD, path))
        return 0;
    if (!slice_to_text(slice_of(path), partial, sizeof partial))
        return error_set(err, -ENAMETOOLONG, "%s: the name is too long", path);
    for (size_t i = 1, len = strlen(path); i <= len; i++) {
        if (i < len && path[i] != '/')
            continue;
        partial[i] = '\0';
        if (!file_is_directory(AT_FDCWD, partial) && mkdir(partial, 0700) < 0 && errno != EEXIST)
            return error_sys(err, "cannot create %s", partial);
        partial[i] = path[i];
    }
    if (!file_is_directory(AT_FDCWD, path))
        return error_set(err, -ENOTDIR, "cannot create %s: something else is there", path);
    return 0;
}

bool file_exists(int dir, const char *path)
{
    struct stat st;

    return shortage_note(fstatat(dir, path, &st, AT_SYMLINK_NOFOLLOW)) == 0;
}

int file_look_for(int dir, const char *path, bool *ret, struct error *err)
{
    *ret = file_exists(dir, path);
    return *ret || errno == ENOENT || errno == ENOTDIR ? 0 : error_sys(err, "cannot examine %.600s", path);
}

bool file_is_directory(int dir, const char *path)
{
    struct stat st;

    return shortage_note(fstatat(dir, path, &st, 0)) == 0 && S_ISDIR(st.st_mode);
}

bool file_is_hidden(int dir, const char *name, const struct statx *st)
{
    struct statvfs mount;

    if (!(st->stx_attributes & STATX_ATTR_MOUNT_ROOT) || (st->stx_mode & ALLPERMS) != 0)
        return false;

    AUTO_FD fd = shortage_note(openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    return shortage_note(fstatvfs(fd, &mount)) == 0 && (mount.f_flag & ST_RDONLY);
}

int file_open_direct(int dir, const char *path, int flags)
{
    struct open_how how = { .flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

    return shortage_note((int)syscall(SYS_openat2, dir, path, &how, sizeof how));
}

int file_in_memory(struct slice bytes, int *ret, struct error *err)
{
    AUTO_FD fd = memfd_create("paddock", MFD_CLOEXEC);

    if (fd < 0)
        return error_sys(err, "cannot make a file in memory");
    if (fd_write_all(fd, bytes, err) < 0)
        return err->code;
    if (lseek(fd, 0, SEEK_SET) < 0)
        return error_sys(err, "cannot rewind a file in memory");
    *ret = fd_move(&fd);
    return 0;
}

void dir_close(DIR **d)
{
    int saved = errno;

    if (*d)
        (void)closedir(MOVE(*d));
    errno = saved;
}

DIR *dir_open(int dir, const char *path)
{
    AUTO_FD fd = shortage_note(openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    DIR *d = fd < 0 ? NULL : fdopendir(fd);

    if (d)
        (void)fd_move(&fd);
    else if (fd >= 0)
        shortage_note_memory();
    return d;
}

struct dirent *dir_next(DIR *d)
{
    for (;;) {
        struct stat st;

        errno = 0;
        struct dirent *e = readdir(d);
        if (!e)
            return NULL;
        if (text_is(e->d_name, ".") || text_is(e->d_name, ".."))
            continue;
        if (e->d_type != DT_UNKNOWN)
            return e;
        if (fstatat(dirfd(d), e->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0) {
            e->d_type = (unsigned char)IFTODT(st.st_mode);
            return e;
        }
        if (errno != ENOENT)
            return NULL;
    }
}
