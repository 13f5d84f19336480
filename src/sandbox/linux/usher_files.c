/* The file work of usher_copies. It runs inside the workload's Landlock rules. */
#include "sandbox/linux/usher_copies.h"

#include <stdio.h>
#include <sys/random.h>

#include "base/text.h"
#include "base/tree.h"
#include "workspace/copies/copies.h"

/* Replacing or removing a file takes no permission on the file itself. */
static int open_copy(const struct operand *o, int flags)
{
    int fd = openat(o->dir, o->name, flags | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0 && errno == EACCES && fchmodat(o->dir, o->name, S_IRUSR | S_IWUSR, 0) == 0)
        fd = openat(o->dir, o->name, flags | O_NOFOLLOW | O_CLOEXEC);
    return fd;
}

int usher_rewrite(const struct operand *from, const struct operand *to)
{
    AUTO_FD in = tree_open_file(from->dir, from->name);
    AUTO_FD out = in < 0 ? -1 : open_copy(to, O_WRONLY);
    struct error err;
    struct stat st;

    if (out < 0 || fstat(in, &st) < 0)
        return -errno;

    /* Cut to length afterwards, so that no reader finds it empty. */
    if (tree_copy_bytes(in, out, &err) < 0)
        return err.code;
    if (ftruncate(out, lseek(out, 0, SEEK_CUR)) < 0 || fchmod(out, st.st_mode & ACCESSPERMS) < 0 ||
        futimens(out, (struct timespec[]){ st.st_atim, st.st_mtim }) < 0)
        return -errno;
    return 0;
}

static int copy_entries(const struct operand *from, const struct operand *to)
{
    AUTO_DIR in = dir_open(from->dir, from->name);
    AUTO_FD out = in ? file_open_direct(to->dir, to->name, O_PATH | O_DIRECTORY) : -1;
    struct error err;

    for (struct dirent *e; out >= 0 && (e = dir_next(in));)
        if (tree_copy(dirfd(in), e->d_name, out, e->d_name, &err) < 0)
            return err.code;
    return -errno;
}

int usher_duplicate(const struct operand *from, const struct operand *to, bool to_stays)
{
    struct error err;
    uint32_t random;
    char name[32];

    if (to_stays)
        return copy_entries(from, to);
    if (getrandom(&random, sizeof random, 0) < 0)
        return -errno;
    text_format(name, sizeof name, ".moving.%08x", random);

    int r = tree_copy(from->dir, from->name, to->dir, name, &err);
    if (r == 0 && renameat(to->dir, name, to->dir, to->name) < 0)
        r = -errno;
    return r < 0 && r != -EEXIST && tree_remove(to->dir, name, &err) < 0 ? err.code : r;
}

int usher_clear(const struct operand *o, bool stays)
{
    struct error err;

    if (!stays)
        return tree_remove(o->dir, o->name, &err);

    AUTO_DIR listing = dir_open(o->dir, o->name);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (tree_remove(dirfd(listing), e->d_name, &err) < 0)
            return err.code;
    return -errno;
}

int usher_mark_removed(const struct operand *o)
{
    AUTO_FD fd = open_copy(o, O_WRONLY | O_TRUNC);

    return fd < 0 || futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, { COPY_REMOVED_AT } }) < 0
               ? -errno
               : 0;
}

int usher_create(struct call *c)
{
    c->opened = open_copy(&c->from, (int)c->flags & ~(O_CREAT | O_EXCL));
    return c->opened < 0 || futimens(c->opened, NULL) < 0 || fchmod(c->opened, c->mode) < 0 ? -errno : 0;
}

/* A global pattern is read from the top of whichever work tree git is in. */
static void add_pattern(const char *path, struct buf *out)
{
    const char *below = path + strlen(path);
    char dot_git[PATH_MAX];

    do {
        below = memrchr(path, '/', (size_t)(below - path));
    } while (below && !(text_format(dot_git, sizeof dot_git, "%.*s/.git", (int)(below - path), path) &&
                        file_exists(AT_FDCWD, dot_git)));
    for (const char *p = below; p && *p; p++) {
        if (strchr("*?[\\ ", *p))
            buf_add_text(out, "\\");
        buf_add(out, slice_from(*p == '\n' ? "?" : p, 1));
    }
    buf_add_text(out, "\n");
}

/* Otherwise git would list the empty file as untracked, and refuse to check the real one out over it. */
bool usher_ignore_removed(const struct plan *p)
{
    AUTO_BUF patterns = BUF_INIT(16 * MIB);
    struct stat st;

    for (size_t i = 0; i < p->covers.len; i++) {
        const struct cover *c = &p->covers.items[i];
        if (c->copy && lstat(c->path, &st) == 0 && copy_is_removed(&st))
            add_pattern(c->path, &patterns);
    }

    off_t start = usher_lines.ignore_length;
    return usher_lines.ignore >= 0 &&
           pwrite(usher_lines.ignore, buf_text(&patterns), patterns.len, start) >= 0 &&
           ftruncate(usher_lines.ignore, start + (off_t)patterns.len) == 0 && patterns.len > 0;
}
