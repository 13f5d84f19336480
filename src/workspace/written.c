#include "workspace/written.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

const char *written_marker(struct arena *a, const struct places *p, const char *dir)
{
    return path_join(a, path_join(a, p->state, "written"), places_key(a, dir));
}

int written_record(struct arena *a, const struct places *p, const char *dir, struct error *err)
{
    const char *file = written_marker(a, p, dir), *parent = path_parent(a, file);

    if (!parent)
        return error_nomem(err);
    if (file_exists(AT_FDCWD, file))
        return 0;
    if (file_make_directories(parent, err) < 0)
        return err->code;
    AUTO_FD fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? error_sys(err, "cannot create %s", file) : 0;
}

bool written_has(struct arena *a, const struct places *p, const char *dir)
{
    const char *file = written_marker(a, p, dir);

    return !file || file_exists(AT_FDCWD, file) || (errno != ENOENT && errno != ENOTDIR);
}

const char *written_above(struct arena *a, const struct places *p, const char *path)
{
    for (const char *dir = path; !text_is(dir, "/");) {
        dir = path_parent(a, dir);
        if (!dir || written_has(a, p, dir))
            return dir ? dir : path;
    }
    return NULL;
}
