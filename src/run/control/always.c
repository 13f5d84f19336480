#include "run/control/always.h"

#include <sys/file.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/edit.h"
#include "workspace/written.h"

static int find_file(struct arena *a, const struct setting *s, const char *path, struct resolved *ret,
                     struct error *err)
{
    if (path_resolve(a, path, ret, err) < 0)
        return err->code;
    for (size_t i = 0; i < ret->links.len; i++) {
        const char *link = ret->links.items[i].path;
        if (written_above(a, &s->places, link))
            return error_set(err, -EPERM, "%s leads through the link %s, which a sandbox could have made",
                             path, link);
    }
    if (ret->missing && ret->missing != ENOENT)
        return error_set(err, -ret->missing, "%s: %s", path, strerror(ret->missing));
    if (!ret->missing && access(ret->path, W_OK) < 0)
        return error_sys(err, "cannot write %s", ret->path);
    return 0;
}

static int rewrite(struct arena *a, const struct setting *s, const char *path, const char *rule,
                   struct error *err)
{
    AUTO_BUF old = BUF_INIT(POLICY_BYTES_MAX);
    AUTO_BUF new = BUF_INIT(POLICY_BYTES_MAX);
    struct stat st = { .st_mode = 0600 };
    struct resolved file;

    if (find_file(a, s, path, &file, err) < 0)
        return err->code;
    if (file.missing) {
        buf_add_text(&old, "# Your own policy for ");
        escape_display(&old, slice_of(s->workspace.root));
        buf_add_text(&old, "\nversion: 1\n");
    } else if (file_read_direct(file.path, &old, &st, err) < 0) {
        return err->code;
    }
    if (buf_check(&old, err) < 0 || edit_add_allow(a, path, buf_slice(&old), rule, &new, err) < 0)
        return err->code;

    const char *parent = path_parent(a, file.path), *name = path_name(file.path);
    AUTO_FD dir = parent ? file_open_direct(AT_FDCWD, parent, O_PATH | O_DIRECTORY) : -1;
    if (dir < 0)
        return error_sys(err, "cannot write %s", file.path);
    if (file_replace(dir, name, buf_slice(&new), err) < 0)
        return err->code;

    AUTO_FD made = file_open_direct(dir, name, O_RDONLY | O_NONBLOCK);
    if (made >= 0)
        (void)fchmod(made, st.st_mode & 0777); /* or else it stays private */
    return 0;
}

int always_allow(const struct setting *s, const char *rule, const char **ret_path, struct error *err)
{
    AUTO(arena) a = arena_new();
    const char *path = places_repository_policy(s->arena, &s->places, s->workspace.identity);
    const char *folder = a ? path_parent(a, path) : NULL;

    if (!folder)
        return error_nomem(err);
    if (file_make_directories(folder, err) < 0)
        return err->code;

    /* Two runs may be answered at once. */
    AUTO_FD lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        return error_sys(err, "cannot lock %s", folder);
    *ret_path = path;
    return rewrite(a, s, path, rule, err);
}
