#include "changes/bench.h"

#include <limits.h>
#include <stdio.h>

#include "base/path.h"
#include "base/tree.h"
#include "run/progress.h"

enum { BILLION = 1000000000 };

struct slot bench_slot(const struct journal *j, const struct step *s)
{
    struct slot slot;

    text_format(slot.fresh, sizeof slot.fresh, "%td", s - j->steps.items);
    TEXT_JOIN(slot.old, sizeof slot.old, slot.fresh, ".old");
    return slot;
}

int bench_open(const struct journal *j, const struct step *s)
{
    return file_open_direct(AT_FDCWD, j->benches.items[s->bench], O_PATH | O_DIRECTORY);
}

/* A rename crosses neither mounts nor, on btrfs, the subvolumes of one. */
struct volume {
    uint64_t mount;
    uint32_t major, minor;
};

static bool find_volume(const char *dir, struct volume *ret)
{
    AUTO_FD fd = file_open_direct(AT_FDCWD, dir, O_PATH | O_DIRECTORY);
    struct statx st;

    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st) < 0)
        return false;
    *ret = (struct volume){ st.stx_mnt_id, st.stx_dev_major, st.stx_dev_minor };
    return true;
}

static bool same_volume(const struct volume *a, const struct volume *b)
{
    return a->mount == b->mount && a->major == b->major && a->minor == b->minor;
}

int bench_choose(struct journal *j, const char *workspace, struct error *err)
{
    LIST(struct volume) volumes = { 0 };
    struct volume *own = LIST_PUSH(j->arena, &volumes), here, top;

    if (!own)
        return error_nomem(err);
    if (!find_volume(j->dir, own))
        return error_sys(err, "cannot examine %s", j->dir);

    for (struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++) {
        const char *dir = s->idle ? j->dir : path_parent(j->arena, s->path);
        const struct step *above = dir ? journal_find(j, dir) : NULL;

        if (above && !above->idle && above->was.kind != IS_DIRECTORY) {
            s->bench = above->bench;
            continue;
        }
        while (dir && !find_volume(dir, &here) && !text_is(dir, "/"))
            dir = path_parent(j->arena, dir);
        if (!dir)
            return error_nomem(err);
        for (s->bench = 0; s->bench < volumes.len && !same_volume(&volumes.items[s->bench], &here);)
            s->bench++;
        if (s->bench < volumes.len)
            continue;

        /* This is the first step on its volume, so no step removes the directory above it. */
        if (path_within(dir, workspace) && find_volume(workspace, &top) && same_volume(&top, &here) &&
            access(workspace, W_OK) == 0)
            dir = workspace;
        struct volume *added = LIST_PUSH(j->arena, &volumes);
        if (!added)
            return error_nomem(err);
        *added = here;
        if (strings_add(j->arena, &j->benches,
                        arena_printf(j->arena, "%s/.paddock-%s-%u", dir, path_name(j->run), j->number),
                        err) < 0)
            return err->code;
    }
    return 0;
}

/* A file that replaces another must look newer than all that was built from the other. Their ages shrink to a
 * millionth rather than to nothing, so that make still sees which of them came first. */
static struct timespec time_to_give(const struct journal *j, const struct step *s)
{
    int64_t t = s->put.modified > 0 && s->put.modified < j->time ? s->put.modified : j->time;

    if (s->was.kind != IS_ABSENT)
        t = j->time - (j->time - t) / 1000000;
    return (struct timespec){ t / BILLION, t % BILLION };
}

static int copy_file(const struct journal *j, const struct step *s, int from, int bench, const char *name,
                     struct error *err)
{
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time_to_give(j, s) };
    AUTO_FD in = tree_open_file(from, path_name(s->put.at));
    AUTO_FD out = in < 0 ? -1 : openat(bench, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (out < 0)
        return error_sys(err, "cannot copy it");
    if (s->put.size > 0 && tree_copy_bytes(in, out, err) < 0)
        return err->code;
    return fchmod(out, s->put.mode) < 0 || futimens(out, times) < 0 ? error_sys(err, "cannot copy it") : 0;
}

static int stage(const struct journal *j, struct step *s, struct error *err)
{
    struct slot slot = bench_slot(j, s);
    AUTO_FD from = tree_open_parent(s->put.at);
    AUTO_FD bench = from < 0 ? -1 : bench_open(j, s);

    if (bench < 0)
        return error_sys(err, "cannot copy it");
    if ((s->put.kind == IS_FILE ? copy_file(j, s, from, bench, slot.fresh, err)
                                : tree_copy(from, path_name(s->put.at), bench, slot.fresh, err)) < 0)
        return err->code;
    return version_in(bench, slot.fresh, &s->put, err);
}

int bench_fill(struct journal *j, struct error *err)
{
    AUTO_PROGRESS progress = progress_begin("Copying", j->steps.len);

    for (size_t i = 0; i < j->benches.len; i++) {
        const char *bench = j->benches.items[i];
        AUTO_FD dir = tree_open_parent(bench);
        if (dir < 0 || mkdirat(dir, path_name(bench), 0700) < 0)
            return error_sys(err, "cannot create %s", bench);
    }
    for (struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++, progress_step(&progress))
        if (!s->idle && version_has_content(&s->put) && stage(j, s, err) < 0)
            return error_wrap(err, "%.600s", s->path);
    return 0;
}

int bench_sync(const struct journal *j, struct error *err)
{
    for (size_t i = 0; i < j->benches.len; i++) {
        AUTO_FD fd = file_open_direct(AT_FDCWD, j->benches.items[i], O_RDONLY | O_DIRECTORY);
        if (fd >= 0 && syncfs(fd) < 0)
            return error_sys(err, "cannot write %s to the disk", j->benches.items[i]);
    }
    return 0;
}

/* Across mounts the original stays, until the copies are on the disk. */
static int gather(const struct journal *j, const struct step *s, int bench, const char *name,
                  struct error *err)
{
    const char *to = journal_replaced(j, s->path), *parent = path_parent(j->arena, to);

    if (!parent)
        return error_nomem(err);
    if (file_make_directories(parent, err) < 0)
        return err->code;

    AUTO_FD dir = tree_open_parent(to);
    if (dir < 0 || (s->bench == 0 && renameat(bench, name, dir, path_name(to)) < 0))
        return error_sys(err, "cannot keep the old %.600s", s->path);
    if (s->bench > 0 &&
        (tree_remove(dir, path_name(to), err) < 0 || tree_copy(bench, name, dir, path_name(to), err) < 0))
        return error_wrap(err, "cannot keep the old %.600s", s->path);
    return 0;
}

int bench_gather(const struct journal *j, struct error *err)
{
    AUTO_PROGRESS progress = progress_begin("Keeping what was replaced", j->steps.len);

    for (const struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++) {
        struct version fresh, old;

        progress_step(&progress);
        if (s->idle || s->was.kind == IS_ABSENT || s->was.kind == IS_DIRECTORY)
            continue;

        struct slot slot = bench_slot(j, s);
        AUTO_FD bench = bench_open(j, s);
        if (version_in(bench, slot.old, &old, err) < 0 || version_in(bench, slot.fresh, &fresh, err) < 0)
            return err->code;
        if (old.kind == IS_ABSENT && (fresh.kind == IS_ABSENT || version_is_still(&fresh, &s->put)))
            continue;
        if (gather(j, s, bench, old.kind == IS_ABSENT ? slot.fresh : slot.old, err) < 0)
            return err->code;
    }
    return j->benches.len > 1 ? bench_sync(j, err) : 0;
}

int bench_remove(const struct journal *j, struct error *err)
{
    for (size_t i = 0; i < j->benches.len; i++) {
        AUTO_FD dir = tree_open_parent(j->benches.items[i]);
        if (dir >= 0 && tree_remove(dir, path_name(j->benches.items[i]), err) < 0)
            return err->code;
    }
    return 0;
}
