#include "workspace/copies/copy.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

const char *copy_name(struct arena *a, const char *path, enum copy_kind kind)
{
    struct digest name = digest_of(slice_of(path));

    return arena_printf(a, "%.32s-%u", name.hex, kind);
}

static struct side side_at(int dir, const char *name)
{
    struct side s = { dir, name };

    if (dir < 0 || shortage_note(fstatat(dir, name, &s.st, AT_SYMLINK_NOFOLLOW)) < 0)
        s.st = (struct stat){ 0 };
    return s;
}

void versions_open(const struct copies *c, const struct copy *copy, struct versions *ret)
{
    text_format(ret->base_name, sizeof ret->base_name, "%s.base", copy->name);
    ret->host = side_at(tree_open_parent(copy->path), path_name(copy->path));
    ret->base = side_at(c->store, ret->base_name);
    ret->copy = side_at(c->store, copy->name);
}

void versions_close(struct versions *v)
{
    fd_close(&v->host.dir);
}

void versions_at(const int dirs[3], const char *name, struct versions *ret)
{
    ret->host = side_at(dirs[0], name);
    ret->base = side_at(dirs[1], name);
    ret->copy = side_at(dirs[2], name);
}

int side_enter(const struct side *s)
{
    return S_ISDIR(s->st.st_mode)
               ? shortage_note(openat(s->dir, s->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC))
               : -1;
}

int side_list(struct arena *a, int dir, int except, struct strings *out, struct error *err)
{
    if (dir < 0)
        return 0;

    AUTO_DIR listing = dir_open(dir, ".");
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if ((except < 0 || !file_exists(except, e->d_name)) &&
            strings_add(a, out, arena_copy(a, slice_of(e->d_name)), err) < 0)
            return err->code;
    return errno ? error_sys(err, "cannot list a directory") : 0;
}

static bool look_alike(const struct stat *a, const struct stat *b)
{
    return (a->st_mode & (S_IFMT | ACCESSPERMS)) == (b->st_mode & (S_IFMT | ACCESSPERMS)) &&
           a->st_size == b->st_size;
}

bool sides_same(const struct side *a, const struct side *b)
{
    struct error err;
    bool same;

    if (!S_ISREG(a->st.st_mode) && !S_ISLNK(a->st.st_mode))
        return (a->st.st_mode & S_IFMT) == (b->st.st_mode & S_IFMT);
    return look_alike(&a->st, &b->st) &&
           tree_same_content(a->dir, a->name, b->dir, b->name, &same, &err) == 0 && same;
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

/* Nobody can set the time of a file's last change back. */
bool side_is_untouched(const struct side *s, const struct side *base)
{
    return S_ISREG(s->st.st_mode) && look_alike(&s->st, &base->st) &&
           is_before(s->st.st_ctim, base->st.st_ctim) && !is_before(s->st.st_mtim, base->st.st_mtim) &&
           !is_before(base->st.st_mtim, s->st.st_mtim);
}

bool side_is_base(const struct side *s, const struct side *base)
{
    return side_is_untouched(s, base) || sides_same(s, base);
}

bool copy_is_current(const struct copies *c, const struct copy *copy, const struct stat *host)
{
    AUTO_VERSIONS v;

    versions_open(c, copy, &v);
    return S_ISREG(host->st_mode) && !is_before(v.base.st.st_ctim, host->st_ctim) &&
           !is_before(host->st_mtim, v.base.st.st_mtim) && !is_before(v.base.st.st_mtim, host->st_mtim);
}

int side_write(const struct side *s, struct slice bytes, const struct stat *like, struct error *err)
{
    if (like && S_ISREG(s->st.st_mode) && !(s->st.st_mode & S_IWUSR) &&
        fchmodat(s->dir, s->name, S_IRUSR | S_IWUSR, 0) < 0)
        return error_sys(err, "cannot write %s", s->name);

    AUTO_FD fd =
        openat(s->dir, s->name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (like ? O_CREAT : 0), 0600);
    if (fd < 0)
        return error_sys(err, "cannot write %s", s->name);

    /* It is never empty on the way, and a full disk shows before any of it is overwritten. */
    if ((off_t)bytes.len > s->st.st_size && s->st.st_size > 0 &&
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes.len) < 0 && (errno == ENOSPC || errno == EDQUOT))
        return error_sys(err, "cannot write %s", s->name);
    if (fd_write_all(fd, bytes, err) < 0)
        return error_wrap(err, "%s", s->name);
    if (ftruncate(fd, (off_t)bytes.len) < 0 ||
        (like && (fchmod(fd, like->st_mode & ACCESSPERMS) < 0 ||
                  futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, like->st_mtim }) < 0)))
        return error_sys(err, "cannot write %s", s->name);
    return 0;
}
