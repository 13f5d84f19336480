#include "base/path.h"

#include <limits.h>

#include "base/buf.h"
#include "base/file.h"
#include "base/shortage.h"
#include "base/text.h"

enum { LINKS_MAX = 40 }; /* as in the kernel */

bool path_within(const char *path, const char *dir)
{
    size_t n = strlen(dir);

    return strncmp(path, dir, n) == 0 && (n == 1 || path[n] == '\0' || path[n] == '/');
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_parent(struct arena *a, const char *path)
{
    if (!path)
        return NULL;
    size_t len = (size_t)(path_name(path) - path);
    return arena_copy(a, slice_from(path, len > 1 ? len - 1 : len));
}

const char *path_join(struct arena *a, const char *dir, const char *name)
{
    if (!dir || !name)
        return NULL;

    size_t size = strlen(dir) + strlen(name) + sizeof "/";
    char *path = arena_alloc(a, size);
    if (path)
        TEXT_JOIN(path, size, text_is(dir, "/") ? "" : dir, "/", name);
    return path;
}

const char *path_expand(struct arena *a, const char *path, const char *base, const char *home)
{
    if (!path || path[0] == '/')
        return path;
    if (text_is(path, "~") || text_starts(path, "~/"))
        return arena_printf(a, "%s%s", home, path + 1);
    return path_join(a, base, path);
}

static int rank(char c)
{
    return c == '\0' ? 0 : c == '/' ? 1 : (unsigned char)c + 1;
}

int path_compare(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return rank(*a) - rank(*b);
}

static void add_part(struct buf *path, struct slice part)
{
    buf_add_text(path, "/");
    buf_add(path, part);
}

static void drop_last(struct buf *path)
{
    const char *slash = strrchr(buf_text(path), '/');

    buf_truncate(path, slash ? (size_t)(slash - buf_text(path)) : 0);
}

const char *path_clean(struct arena *a, const char *path)
{
    AUTO_BUF done = BUF_INIT(MIB);
    struct slice part;

    if (!path)
        return NULL;
    for (struct slice todo = slice_of(path); slice_next_field(&todo, '/', &part);) {
        if (slice_is(part, ".."))
            drop_last(&done);
        else if (part.len > 0 && !slice_is(part, "."))
            add_part(&done, part);
    }
    return done.failure ? NULL : arena_copy(a, done.len > 0 ? buf_slice(&done) : slice_of("/"));
}

/* `done` ends in a link: notes it, and puts its target in front of what is left to do. */
static int follow(struct arena *a, struct buf *done, struct slice *todo, struct resolved *r,
                  struct error *err)
{
    char target[PATH_MAX];
    ssize_t n = readlink(buf_text(done), target, sizeof target);

    if (n <= 0 || r->links.len == LINKS_MAX) {
        r->missing = shortage_note((int)n) < 0 ? errno : ELOOP;
        return 0;
    }
    struct link *l = LIST_PUSH(a, &r->links);
    const char *rest = arena_printf(a, "%.*s/%.*s", (int)n, target, SLICE_ARGS(*todo));
    if (!l || !rest)
        return error_nomem(err);
    *l = (struct link){ arena_copy(a, buf_slice(done)), arena_copy(a, slice_from(target, (size_t)n)) };
    if (!l->path || !l->target)
        return error_nomem(err);

    *todo = slice_of(rest);
    if (target[0] == '/')
        buf_truncate(done, 0);
    else
        drop_last(done);
    return 0;
}

/* Most paths hold no link, and then one look-up tells as much as one for each component. */
static bool resolve_plain(struct arena *a, const char *path, struct resolved *ret)
{
    if (path[0] != '/' || strstr(path, "/..") || text_ends(path, "/") || text_ends(path, "/."))
        return false;

    AUTO_FD fd = file_open_direct(AT_FDCWD, path, O_PATH);
    if (fd < 0 ? errno != ENOENT : fstat(fd, &ret->st) < 0)
        return false;
    ret->missing = fd < 0 ? ENOENT : 0;
    ret->path = path_clean(a, path);
    return ret->path;
}

int path_resolve(struct arena *a, const char *path, struct resolved *ret, struct error *err)
{
    AUTO_BUF done = BUF_INIT(MIB);
    struct slice todo, part;
    bool described = false; /* whether ret->st is that of `done` */

    *ret = (struct resolved){ 0 };
    if (!path)
        return error_nomem(err);
    if (resolve_plain(a, path, ret))
        return 0;
    ret->missing = 0;
    for (todo = slice_of(path); slice_next_field(&todo, '/', &part);) {
        if (part.len == 0 || slice_is(part, "."))
            continue;
        described = false;
        if (slice_is(part, "..")) {
            drop_last(&done);
            continue;
        }
        add_part(&done, part);
        if (ret->missing)
            continue;
        if (shortage_note(lstat(buf_text(&done), &ret->st)) < 0)
            ret->missing = errno;
        else if (!S_ISLNK(ret->st.st_mode))
            described = true;
        else if (follow(a, &done, &todo, ret, err) < 0)
            return err->code;
    }
    if (buf_check(&done, err) < 0)
        return err->code;
    ret->path = done.len > 0 ? arena_copy(a, buf_slice(&done)) : "/";
    if (!ret->path)
        return error_nomem(err);
    if (!ret->missing && !described && shortage_note(lstat(ret->path, &ret->st)) < 0)
        ret->missing = errno;
    return 0;
}
