#include "workspace/layer.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"

#define HEADER                                                                                               \
    "paddock-layer 1\n" /* then seconds, nanoseconds and the commit, each on a line, and the path */

static int name_parts(struct arena *a, const char *run, size_t n, struct layer *ret, struct error *err)
{
    ret->dir = arena_printf(a, "%s/layers/%zu", run, n);
    ret->upper = path_join(a, ret->dir, "upper");
    ret->work = path_join(a, ret->dir, "work");
    ret->lower = path_join(a, ret->dir, "lower");
    return ret->upper && ret->work && ret->lower ? 0 : error_nomem(err);
}

static int append(struct arena *a, struct layers_of_run *all, const struct layer *l, struct error *err)
{
    struct layer *slot = l->path && l->head ? LIST_PUSH(a, all) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = *l;
    return 0;
}

int layer_create(struct arena *a, const char *run, const char *path, const char *head, bool is_clone,
                 struct layers_of_run *all, struct error *err)
{
    AUTO_BUF about = BUF_INIT(2 * (size_t)PATH_MAX);
    struct layer l = { .path = path, .head = head };
    struct stat host, made;

    if (name_parts(a, run, all->len, &l, err) < 0 || file_make_directories(l.work, err) < 0)
        return err->code;

    /* The top of the overlay takes its mode from `upper`. */
    AUTO_FD dir = open(l.dir, O_PATH | O_CLOEXEC);
    if (dir < 0 || lstat(path, &host) < 0 || mkdir(l.upper, 0700) < 0 ||
        chmod(l.upper, host.st_mode & ACCESSPERMS) < 0 || (is_clone && mkdir(l.lower, 0700) < 0) ||
        lstat(l.upper, &made) < 0)
        return error_sys(err, "cannot create %s", l.dir);
    l.began = made.st_ctim;
    l.lower = is_clone ? l.lower : NULL;

    /* Not file_replace, which would wait for the disk. */
    buf_printf(&about, HEADER "%jd\n%ld\n%s\n%s", (intmax_t)l.began.tv_sec, l.began.tv_nsec, head, path);
    AUTO_FD fd = openat(dir, "about", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_sys(err, "cannot create %s", l.dir);
    if (buf_check(&about, err) < 0 || fd_write_all(fd, buf_slice(&about), err) < 0)
        return error_wrap(err, "%s", l.dir);
    return append(a, all, &l, err);
}

static bool take_number(struct slice *s, uint64_t *ret)
{
    struct slice line;

    return slice_cut(s, '\n', &line) && slice_to_u64(line, ret) && *ret <= INT64_MAX;
}

int layer_load(struct arena *a, const char *run, struct layers_of_run *ret, struct error *err)
{
    for (*ret = (struct layers_of_run){ 0 };;) {
        AUTO_BUF text = BUF_INIT(2 * (size_t)PATH_MAX);
        uint64_t seconds, nanoseconds;
        struct slice head;
        struct layer l;

        if (name_parts(a, run, ret->len, &l, err) < 0)
            return err->code;
        const char *file = path_join(a, l.dir, "about");
        if (!file)
            return error_nomem(err);
        if (file_read(AT_FDCWD, file, &text, err) < 0)
            return err->code == -ENOENT ? 0 : err->code;

        struct slice rest = buf_slice(&text);
        if (!slice_skip(&rest, HEADER) || !take_number(&rest, &seconds) ||
            !take_number(&rest, &nanoseconds) || !slice_cut(&rest, '\n', &head) || rest.len == 0 ||
            rest.ptr[0] != '/')
            return error_set(err, -EBADMSG, "%s is damaged, or from a newer paddock", file);
        l.began = (struct timespec){ (time_t)seconds, (long)nanoseconds };
        l.head = arena_copy(a, head);
        l.path = arena_copy(a, rest);
        l.lower = file_exists(AT_FDCWD, l.lower) ? l.lower : NULL;
        if (append(a, ret, &l, err) < 0)
            return err->code;
    }
}
