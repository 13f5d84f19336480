#include "workspace/walk.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"

enum { DEPTH_MAX = 512 }; /* each level holds a descriptor */

struct position {
    const struct walker *walker;
    char path[PATH_MAX];
    unsigned depth;
};

static int visit(struct position *p, struct visit *v, struct error *err);

static int too_deep(const struct position *p, struct error *err)
{
    return error_set(err, -ENAMETOOLONG,
                     "cannot finish the scan for hidden and guarded files: %.200s... "
                     "is nested too deeply. Remove it, or hide it",
                     p->path);
}

static int enter(struct position *p, const struct visit *parent, struct error *err)
{
    size_t len = strlen(p->path);
    AUTO_DIR d = dir_open(parent->dir, parent->dir == AT_FDCWD ? p->path : parent->name);

    if (!d && (errno == ENOENT || errno == ENOTDIR))
        return 0; /* it went away just now */
    if (d ? faccessat(dirfd(d), ".", X_OK, 0) < 0 : errno == EACCES)
        return p->walker->barred(p->walker->context, p->path, err);

    for (struct dirent *e; d && (e = dir_next(d));) {
        size_t name_len = strlen(e->d_name);
        if (len + 1 + name_len >= sizeof p->path || p->depth == DEPTH_MAX)
            return too_deep(p, err);
        p->path[len] = '/';
        memcpy(p->path + len + 1, e->d_name, name_len + 1);

        struct visit v = { p->path, e->d_name, dirfd(d), e->d_type, parent->descend };
        if (visit(p, &v, err) < 0)
            return err->code;
        p->path[len] = '\0';
    }
    return errno ? error_sys(err, "cannot finish the scan for hidden and guarded files in %s", p->path) : 0;
}

static int visit(struct position *p, struct visit *v, struct error *err)
{
    int r = p->walker->visit(p->walker->context, v, err);

    if (r < 0 || v->type != DT_DIR || !v->descend)
        return r;
    p->depth++;
    r = enter(p, v, err);
    p->depth--;
    return r;
}

int walk(const struct walker *w, const char *root, unsigned inherited, struct error *err)
{
    struct position p = { .walker = w };
    struct stat st;

    if (!slice_to_text(slice_of(root), p.path, sizeof p.path))
        return too_deep(&p, err);
    if (lstat(root, &st) < 0)
        return error_sys(err, "cannot scan %s", root);

    struct visit v = { p.path, path_name(root), AT_FDCWD, (unsigned char)IFTODT(st.st_mode), inherited };
    return visit(&p, &v, err);
}
