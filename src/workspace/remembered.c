#include "workspace/remembered.h"

#include <limits.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

#define HEADER "paddock mask 1\n" /* then the stamp on a line, and the path */

const char *remembered_stamp(struct arena *a, const struct stat *st)
{
    return arena_printf(a, "%ju %jd.%09ld", (uintmax_t)st->st_ino, (intmax_t)st->st_mtim.tv_sec,
                        st->st_mtim.tv_nsec);
}

static const char *record_directory(struct arena *a, const struct places *p, const char *identity)
{
    return path_join(a, places_repository_state(a, p, identity), "masks");
}

static int load_one(struct arena *a, int dir, const char *name, struct memory *out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(2 * (size_t)PATH_MAX);
    struct slice stamp;

    if (file_read(dir, name, &text, err) < 0)
        return err->code;

    struct slice rest = buf_slice(&text);
    if (!slice_skip(&rest, HEADER) || !slice_cut(&rest, '\n', &stamp) || rest.len == 0 || rest.ptr[0] != '/')
        return error_set(err, -EBADMSG,
                         "%s is damaged, or from a newer paddock. Upgrade, or remove it to forget one mask",
                         name);

    struct remembered *slot = LIST_PUSH(a, out);
    if (!slot || !(slot->path = arena_copy(a, rest)) || !(slot->stamp = arena_copy(a, stamp)))
        return error_nomem(err);
    return 0;
}

static int load_all(struct arena *a, const char *dir, struct memory *out, struct error *err)
{
    if (!dir)
        return error_nomem(err);

    AUTO_DIR listing = dir_open(AT_FDCWD, dir);
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR ? 0 : error_sys(err, "cannot read %s", dir);

    /* A name of another length is a record that is still being written. */
    for (struct dirent *e; (e = dir_next(listing));)
        if (strlen(e->d_name) == sizeof(struct digest) - 1 &&
            load_one(a, dirfd(listing), e->d_name, out, err) < 0)
            return error_wrap(err, "%s", dir);
    return errno == 0 ? 0 : error_sys(err, "cannot read %s", dir);
}

int remembered_load(struct arena *a, const struct places *p, const struct workspace *w, struct memory *ret,
                    struct error *err)
{
    *ret = (struct memory){ 0 };
    for (size_t i = 0; i < w->outer.len; i++)
        if (load_all(a, record_directory(a, p, w->outer_identities.items[i]), ret, err) < 0)
            return err->code;
    return load_all(a, record_directory(a, p, w->identity), ret, err);
}

int remembered_add(struct arena *a, const struct places *p, const struct workspace *w, struct remembered file,
                   struct error *err)
{
    const char *path = record_directory(a, p, w->identity);
    const char *text = arena_printf(a, HEADER "%s\n%s", file.stamp, file.path);
    struct digest name = digest_of(slice_of(file.path));

    if (!path || !text)
        return error_nomem(err);
    if (file_make_directories(path, err) < 0)
        return err->code;

    AUTO_FD dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return dir < 0 ? error_sys(err, "cannot open %s", path)
                   : file_replace(dir, name.hex, slice_of(text), err);
}
