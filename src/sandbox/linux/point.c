#include "sandbox/linux/point.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

enum { ATTEMPTS = 4 }; /* another run may be making the same thing */

static int clear_away(int dir, const char *name, const struct stat *st)
{
    char aside[NAME_MAX + 1];

    /* An empty file is a mount point that an earlier run left. */
    if (S_ISLNK(st->st_mode) || (S_ISREG(st->st_mode) && st->st_size == 0))
        return unlinkat(dir, name, 0);
    if (S_ISDIR(st->st_mode) && unlinkat(dir, name, AT_REMOVEDIR) == 0)
        return 0;
    text_format(aside, sizeof aside, "%.200s.displaced-%lu", name, (unsigned long)st->st_ino);
    return renameat(dir, name, dir, aside);
}

static int open_directory(int dir, const char *name, const struct stat *st)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    AUTO_FD fd = openat(dir, name, flags);

    /* A workload that locked it would lock the next one out. Unlike init, the supervisor cannot even open it.
     */
    if (fd < 0 && errno == EACCES && fchmodat(dir, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0)
        fd = openat(dir, name, flags);
    if (fd >= 0 && (st->st_mode & S_IRWXU) != S_IRWXU && fchmod(fd, st->st_mode | S_IRWXU) < 0)
        return -1;
    return fd_move(&fd);
}

static int make_one(int dir, const char *name, bool is_directory, int *ret, struct error *err)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct stat st;
        int r;

        if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0) {
            r = is_directory ? mkdirat(dir, name, 0755) : mknodat(dir, name, S_IFREG | 0644, 0);
        } else if (is_directory ? !S_ISDIR(st.st_mode) : !S_ISREG(st.st_mode)) {
            r = clear_away(dir, name, &st);
        } else {
            *ret = is_directory ? open_directory(dir, name, &st)
                                : openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
            if (*ret >= 0)
                return 0;
            break;
        }
        if (r < 0 && errno != EEXIST && errno != ENOENT)
            break;
    }
    return error_sys(err, "cannot make the mount point %s", name);
}

/* Makes every directory before the last component, and leaves that component in `name`. */
static int make_parents(int dir, const char *path, int *ret, char name[NAME_MAX + 1], struct error *err)
{
    AUTO_FD parent = fcntl(dir, F_DUPFD_CLOEXEC, 0);
    struct slice rest = slice_of(path), part;

    if (parent < 0)
        return error_sys(err, "cannot make a mount point");
    while (slice_next_field(&rest, '/', &part)) {
        int child = -1;
        if (!slice_to_text(part, name, NAME_MAX + 1))
            return error_set(err, -ENAMETOOLONG, "a mount point's name is too long");
        if (part.len == 0 || rest.len == 0)
            continue;
        if (make_one(parent, name, true, &child, err) < 0)
            return err->code;
        fd_close(&parent);
        parent = child;
    }
    *ret = fd_move(&parent);
    return 0;
}

int point_make(int dir, const char *path, bool is_directory, int *ret, struct error *err)
{
    char name[NAME_MAX + 1] = "";
    AUTO_FD parent = -1;

    return make_parents(dir, path, &parent, name, err) < 0 ? err->code
                                                           : make_one(parent, name, is_directory, ret, err);
}

int point_make_link(int dir, const char *path, const char *target, struct error *err)
{
    char name[NAME_MAX + 1] = "", found[PATH_MAX];
    AUTO_FD parent = -1;
    struct stat st;

    if (make_parents(dir, path, &parent, name, err) < 0)
        return err->code;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        ssize_t n = readlinkat(parent, name, found, sizeof found);
        if ((n > 0 && slice_is(slice_from(found, (size_t)n), target)) || symlinkat(target, parent, name) == 0)
            return 0;
        if (errno != EEXIST || fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            break;
        /* If it was absent a moment ago, another run has just made it. */
        if ((n > 0 || !S_ISLNK(st.st_mode)) && clear_away(parent, name, &st) < 0 && errno != ENOENT)
            break;
    }
    return error_sys(err, "cannot make the link %s", name);
}
