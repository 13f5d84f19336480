/* Renames a directory that was there before the review began, which an unprivileged overlayfs will not do.
 *
 * A twin is built of hard links beside the destination, and renamed into place; only then is the original
 * taken down. So the new name appears whole or not at all, a failure leaves the original as it was, and open
 * files stay valid. Every step goes through the overlay, so it meets the covers as the workload would. */
#include "sandbox/linux/usher_rename.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "base/tree.h"

enum { BUCKETS = 4096 };
enum { DEPTH_MAX = 200 }; /* each level holds two descriptors */

/* Overlayfs copies each name of a file up by itself. The first one's path lets the others join it again. */
struct first_name {
    struct first_name *next;
    dev_t device;
    ino_t inode;
    char path[];
};

struct twin {
    int top;
    struct first_name *first_names[BUCKETS];
    char path[PATH_MAX]; /* from `top` to the directory in hand; ends in a slash */
};

static void twin_free(struct twin *t)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct first_name *f; (f = t->first_names[i]); free(f))
            t->first_names[i] = f->next;
    }
    fd_close(&t->top);
}

static int link_file(struct twin *t, int from, int to, const char *name, const struct stat *st)
{
    struct first_name **bucket = &t->first_names[st->st_ino % BUCKETS], *f;
    size_t size = strlen(t->path) + strlen(name) + 1;

    for (f = *bucket; f; f = f->next)
        if (f->inode == st->st_ino && f->device == st->st_dev && linkat(t->top, f->path, to, name, 0) == 0)
            return 0;
    if (linkat(from, name, to, name, 0) < 0)
        return -errno;
    if (st->st_nlink > 1 && (f = malloc(sizeof *f + size))) {
        *f = (struct first_name){ *bucket, st->st_dev, st->st_ino };
        TEXT_JOIN(f->path, size, t->path, name);
        *bucket = f;
    }
    return 0;
}

/* Renaming needs no right to what is inside, so the user's own locked directories are opened up. */
static DIR *enter(int dir, const char *name, const struct stat *st)
{
    AUTO_FD fd = file_open_direct(dir, name, O_PATH | O_DIRECTORY);
    char link[32];

    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fd >= 0 && (st->st_mode & S_IRWXU) != S_IRWXU)
        (void)chmod(link, (st->st_mode & ALLPERMS) | S_IRWXU);
    return fd < 0 ? NULL : dir_open(fd, ".");
}

/* Access lists among them. One that cannot be copied is no reason to fail. */
static void copy_attributes(int from, int to)
{
    char names[1024], value[4096];
    ssize_t end = flistxattr(from, names, sizeof names);

    for (const char *name = names; name - names < end; name += strlen(name) + 1) {
        ssize_t n = fgetxattr(from, name, value, sizeof value);
        if (n >= 0)
            (void)fsetxattr(to, name, value, (size_t)n, 0);
    }
}

static int fill(struct twin *t, int from, const char *name, const struct stat *st, int to, unsigned depth);

static int add_directory(struct twin *t, int from, int to, const char *name, const struct stat *st,
                         unsigned depth)
{
    size_t len = strlen(t->path);

    if (depth == DEPTH_MAX || !text_format(t->path + len, sizeof t->path - len, "%s/", name))
        return -EXDEV; /* `mv` then copies */

    AUTO_FD inner = mkdirat(to, name, S_IRWXU) < 0 ? -1 : file_open_direct(to, name, O_RDONLY | O_DIRECTORY);
    int r = inner < 0 ? -errno : fill(t, from, name, st, inner, depth + 1);
    t->path[len] = '\0';
    return r;
}

/* Makes the empty directory `to` a twin of `name` in `from`. */
static int fill(struct twin *t, int from, const char *name, const struct stat *st, int to, unsigned depth)
{
    AUTO_DIR in = enter(from, name, st);
    struct stat inner;
    int r = 0;

    if (!in)
        return -errno;
    for (const struct dirent *e; r == 0 && (e = dir_next(in));) {
        if (fstatat(dirfd(in), e->d_name, &inner, AT_SYMLINK_NOFOLLOW) < 0)
            r = errno == ENOENT ? 0 : -errno;
        else if (S_ISDIR(inner.st_mode))
            r = add_directory(t, dirfd(in), to, e->d_name, &inner, depth);
        else
            r = link_file(t, dirfd(in), to, e->d_name, &inner);
    }
    r = r < 0 ? r : -errno;
    copy_attributes(dirfd(in), to);
    if ((st->st_mode & S_IRWXU) != S_IRWXU)
        (void)fchmod(dirfd(in), st->st_mode & ALLPERMS);
    if (r == 0 && (fchmod(to, st->st_mode & ALLPERMS) < 0 ||
                   futimens(to, (struct timespec[]){ st->st_atim, st->st_mtim }) < 0))
        return -errno;
    return r;
}

/* Removes the original. What another process has put there meanwhile follows the rest. */
static void take_down(int from, const char *name, int to, const char *to_name, unsigned depth)
{
    struct stat st;
    AUTO_DIR in = depth > DEPTH_MAX || fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) < 0
                      ? NULL
                      : enter(from, name, &st);
    AUTO_FD twin = file_open_direct(to, to_name, O_PATH | O_DIRECTORY);

    for (const struct dirent *e; in && (e = dir_next(in));) {
        if (fstatat(twin, e->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
            (void)renameat(dirfd(in), e->d_name, twin, e->d_name);
        else if (e->d_type == DT_DIR)
            take_down(dirfd(in), e->d_name, twin, e->d_name, depth + 1);
        else
            (void)unlinkat(dirfd(in), e->d_name, 0);
    }
    (void)unlinkat(from, name, AT_REMOVEDIR);
}

/* Spares the copying, where the last step would fail anyway. */
static bool holds_something(int dir, const char *name)
{
    AUTO_DIR listing = dir_open(dir, name);

    return listing && dir_next(listing);
}

static int move(int from, const char *name, int to, const char *to_name, unsigned flags)
{
    __attribute__((cleanup(twin_free))) struct twin t = { -1 };
    struct error left;
    struct stat st;
    char scratch[48];

    if (holds_something(to, to_name))
        return -ENOTEMPTY;
    text_format(scratch, sizeof scratch, ".paddock-rename.%d", gettid());
    if (fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || mkdirat(to, scratch, S_IRWXU) < 0)
        return -errno;

    t.top = file_open_direct(to, scratch, O_RDONLY | O_DIRECTORY);
    int r = t.top < 0 ? -errno : fill(&t, from, name, &st, t.top, 0);
    if (r == 0 && renameat2(to, scratch, to, to_name, flags) < 0)
        r = -errno;
    if (r < 0)
        return tree_remove(to, scratch, &left) < 0 ? left.code : r;
    take_down(from, name, to, to_name, 0);
    return 0;
}

/* Replaces a directory with its twin, which overlayfs can rename. */
static int make_movable(const struct operand *o)
{
    char aside[48];

    text_format(aside, sizeof aside, ".paddock-exchange.%d", gettid());
    if (renameat2(o->dir, o->name, o->dir, aside, RENAME_NOREPLACE) < 0) {
        int r = errno == EXDEV ? move(o->dir, o->name, o->dir, aside, RENAME_NOREPLACE) : -errno;
        if (r < 0)
            return r;
    }
    return renameat(o->dir, aside, o->dir, o->name) < 0 ? -errno : 0;
}

static int try_rename(const struct call *c)
{
    return renameat2(c->from.dir, c->from.name, c->to.dir, c->to.name, c->flags) < 0 ? -errno : 0;
}

static int finish_alone(const struct call *c)
{
    /* The kernel judges rights, flags and mount points before it asks overlayfs. */
    int r = try_rename(c);

    if (r != -EXDEV)
        return r;
    if (!(c->flags & RENAME_EXCHANGE))
        return move(c->from.dir, c->from.name, c->to.dir, c->to.name, c->flags);
    return (r = make_movable(&c->from)) < 0 || (r = make_movable(&c->to)) < 0 ? r : try_rename(c);
}

static pthread_mutex_t one_at_a_time;

static int finish(struct call *c)
{
    (void)pthread_mutex_lock(&one_at_a_time);
    int r = finish_alone(c);
    (void)pthread_mutex_unlock(&one_at_a_time);
    return r;
}

static bool names_directory(const struct operand *o)
{
    struct stat st;

    return fstatat(o->dir, o->name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);
}

static bool share_a_mount(int a, int b)
{
    struct statx left, right;

    return statx(a, "", AT_EMPTY_PATH, STATX_MNT_ID, &left) == 0 &&
           statx(b, "", AT_EMPTY_PATH, STATX_MNT_ID, &right) == 0 && left.stx_mnt_id == right.stx_mnt_id;
}

static bool wants(struct call *c)
{
    const struct mount *m = call_locate(c) ? plan_mount_at(c->plan, c->from.path) : NULL;

    return m && m->layered &&
           (names_directory(&c->from) || ((c->flags & RENAME_EXCHANGE) && names_directory(&c->to))) &&
           share_a_mount(c->from.dir, c->to.dir);
}

static unsigned traps(const struct plan *p)
{
    (void)pthread_mutex_init(&one_at_a_time, NULL); /* a keeper may have been forked while it was locked */
    for (size_t i = 0; i < p->mounts.len; i++)
        if (p->mounts.items[i].layered)
            return CALL_RENAME;
    return 0;
}

const struct usher_handler usher_rename = { traps, wants, finish };
