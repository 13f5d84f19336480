#include "run/reviews/resume.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/path.h"
#include "run/record.h"
#include "workspace/layer.h"

static bool has_layers(const struct run_info *run)
{
    AUTO_FD dir = open(run->dir, O_PATH | O_CLOEXEC);

    return dir >= 0 && file_exists(dir, "layers");
}

static const struct run_info *successor(const struct runs *all, const struct run_info *run)
{
    AUTO_FD dir = open(run->dir, O_PATH | O_CLOEXEC);
    char id[RUN_ID_CHARS + 1] = "";

    if (dir < 0 || has_layers(run) || readlinkat(dir, "continued", id, RUN_ID_CHARS) < 0)
        return NULL;
    for (size_t i = 0; i < all->len; i++)
        if (text_is(all->items[i].id, id))
            return &all->items[i];
    return NULL;
}

void resume_follow(const struct runs *all, struct run_info *run)
{
    const struct run_info *next;

    for (size_t hops = 0; hops < all->len && (next = successor(all, run)); hops++)
        *run = *next;
}

static int pick(const struct runs *all, const char *wanted, const char *workspace, struct run_info *ret,
                struct error *err)
{
    for (size_t i = 0; !wanted && i < all->len; i++) {
        *ret = all->items[i];
        if (run_is_in(ret, workspace) && has_layers(ret))
            return 0;
    }
    if (!wanted)
        return error_set(err, -ENOENT, "%s has no review or clone to continue. Start one with --review",
                         workspace);
    if (runs_pick(all, wanted, workspace, ret, err) < 0)
        return err->code;
    resume_follow(all, ret);
    return 0;
}

int resume_find(struct arena *a, const struct places *p, const char *wanted, const char *workspace,
                struct run_info *ret, bool *ret_is_clone, struct error *err)
{
    struct layers_of_run layers;
    struct runs all;

    if (runs_list(a, p, &all, err) < 0 || pick(&all, wanted, workspace, ret, err) < 0)
        return err->code;
    if (run_is_alive(ret))
        return error_set(err, -EBUSY, "run %s is still going. End it first, or start another with --review",
                         ret->id);
    if (!run_is_in(ret, workspace))
        return error_set(err, -EINVAL, "run %s was in %s. Resume it there", ret->id, ret->workspace);
    if (layer_load(a, ret->dir, &layers, err) < 0)
        return err->code;

    /* A checkout gets its git directory last. */
    const char *lower = layers.len > 0 ? layers.items[0].lower : NULL, *git = path_join(a, lower, ".git");
    if (layers.len == 0 || (git && !file_exists(AT_FDCWD, git)))
        return error_set(
            err, -ENOENT,
            "run %s has nothing to resume: it was no review or clone, or was discarded. Start one "
            "with --review",
            ret->id);
    *ret_is_clone = lower != NULL;
    return 0;
}

int resume_take_turn(struct arena *a, const struct places *p, const struct run_info *run, int *ret,
                     struct error *err)
{
    if (runs_open_turn(a, p, run->workspace, ret, err) < 0)
        return err->code;
    if (flock(*ret, LOCK_EX | LOCK_NB) < 0 || !has_layers(run))
        return error_set(
            err, -EBUSY,
            "another paddock is applying, discarding or resuming a run here. Try again when it is done");
    return 0;
}

int resume_take_over(const char *old, const char *new, struct error *err)
{
    static const char *const companions[] = { "held", "journal" };
    AUTO_FD from = open(old, O_PATH | O_CLOEXEC);
    AUTO_FD to = open(new, O_PATH | O_CLOEXEC);

    if (from < 0 || to < 0)
        return error_sys(err, "cannot resume run %s", path_name(old));

    /* One may be left from a resumption that was killed here. It counts only once the layers are gone. */
    (void)unlinkat(from, "continued", 0);
    if (symlinkat(path_name(new), from, "continued") < 0 || renameat(from, "layers", to, "layers") < 0)
        return error_sys(err, "cannot resume run %s", path_name(old));
    for (size_t i = 0; i < COUNT(companions); i++)
        if (renameat(from, companions[i], to, companions[i]) < 0 && errno != ENOENT)
            return error_sys(err, "cannot resume run %s", path_name(old));
    return 0;
}
