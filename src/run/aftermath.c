#include "run/aftermath.h"

#include <sys/file.h>

#include "base/file.h"
#include "base/path.h"

/* `run` is the dead run's directory. Every step can be repeated. */
static int settle_run(struct arena *a, const struct places *p, const char *run, struct error *err)
{
    (void)a, (void)p, (void)run, (void)err;
    return 0;
}

/* A run keeps its entry locked for as long as it lives. */
static int settle_if_dead(struct arena *a, const struct places *p, int list, const char *id,
                          struct error *err)
{
    AUTO_FD entry = openat(list, id, O_RDONLY | O_CLOEXEC);
    const char *run = arena_printf(a, "%s/runs/%s", p->state, id);

    if (!run)
        return error_nomem(err);
    if (entry < 0 || flock(entry, LOCK_EX | LOCK_NB) < 0)
        return 0;
    if (settle_run(a, p, run, err) < 0)
        return error_wrap(err, "cannot clear up after run %s", id);
    return unlinkat(list, id, 0) < 0 && errno != ENOENT ? error_sys(err, "cannot clear up after run %s", id)
                                                        : 0;
}

int aftermath_settle(struct arena *a, const struct places *p, struct error *err)
{
    const char *path = path_join(a, p->state, "unsettled");

    if (!path)
        return error_nomem(err);

    AUTO_DIR list = dir_open(AT_FDCWD, path);
    for (struct dirent *e; list && (e = dir_next(list));)
        if (settle_if_dead(a, p, dirfd(list), e->d_name, err) < 0)
            return err->code;
    return errno && errno != ENOENT && errno != ENOTDIR ? error_sys(err, "cannot list %s", path) : 0;
}
