#include "changes/settle.h"

#include <stdio.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/tree.h"
#include "changes/upper.h"
#include "run/progress.h"

struct settling {
    const struct journal *journal;
    struct arena *arena;
    struct changes run; /* only its layers, and the directories that are opened up */
    int spent, under;   /* the journal's own after an apply; after an undo, those of the apply */
};

/* One step's places. */
struct site {
    const struct step *step;
    char number[24];           /* its name in `spent` and `under` */
    const struct layer *layer; /* NULL for a held change */
    const char *entry;         /* in the layer's `upper`, or among the held changes */
    const char *lower;         /* in a clone's checkout, or NULL */
};

static int find_site(const struct settling *s, const struct step *step, struct site *ret, struct error *err)
{
    const struct journal *j = s->journal;

    *ret = (struct site){ step };
    text_format(ret->number, sizeof ret->number, "%zu",
                j->kind == JOURNAL_APPLY ? (size_t)(step - j->steps.items) : step->reverses - 1);
    if (step->origin == ORIGIN_HELD) {
        ret->entry = arena_printf(s->arena, "%s/held/%s", j->run, digest_of(slice_of(step->path)).hex);
        return ret->entry ? 0 : error_nomem(err);
    }
    ret->layer = &s->run.layers.items[step->origin - ORIGIN_LAYER];

    const char *rest = step->path + strlen(ret->layer->path);
    ret->entry = arena_printf(s->arena, "%s%s", ret->layer->upper, rest);
    ret->lower = ret->layer->lower ? arena_printf(s->arena, "%s%s", ret->layer->lower, rest) : NULL;
    return ret->entry && (ret->lower || !ret->layer->lower) ? 0 : error_nomem(err);
}

/* That it has been moved already is no failure. */
static int put_away(const char *path, int store, const char *name, struct error *err)
{
    bool is_stored;

    if (file_look_for(store, name, &is_stored, err) < 0)
        return err->code;

    AUTO_FD dir = tree_open_parent(path);
    if (is_stored || (dir >= 0 && renameat(dir, path_name(path), store, name) == 0) || errno == ENOENT ||
        errno == ENOTDIR || errno == ELOOP)
        return 0;
    return error_sys(err, "cannot move %.600s", path);
}

static int bring_back(int store, const char *name, const char *path, struct error *err)
{
    bool is_stored, is_taken = false;

    if (file_look_for(store, name, &is_stored, err) < 0)
        return err->code;

    AUTO_FD dir = tree_open_parent(path);
    if (dir >= 0 && file_look_for(dir, path_name(path), &is_taken, err) < 0)
        return err->code;
    if (!is_stored || is_taken)
        return 0;
    return dir < 0 || renameat(store, name, dir, path_name(path)) < 0
               ? error_sys(err, "cannot move %.600s back", path)
               : 0;
}

/* In one call: if we were killed before a chmod, the wrong mode would pass for a change of the run's. */
static int make_directory(int dir, const char *name, mode_t mode)
{
    mode_t mask = umask(0);
    int r = mkdirat(dir, name, mode);

    (void)umask(mask);
    return r;
}

/* Makes the directory `root` + `rest`, and those above it, each with the mode that it has under `model`.
 * *ret is false if something else is in the way. */
static int make_way(struct settling *s, const char *root, const char *model, struct slice rest, bool *ret,
                    struct error *err)
{
    const char *path = arena_printf(s->arena, "%s%.*s", root, SLICE_ARGS(rest));
    struct version here, like;

    if (version_at(path, &here, err) < 0)
        return err->code;
    *ret = here.kind == IS_DIRECTORY;
    if (here.kind != IS_ABSENT || rest.len == 0)
        return *ret ? changes_unlock(&s->run, &here, S_IRWXU, err) : 0;

    size_t above = rest.len - strlen(path_name(path)) - 1;
    if (make_way(s, root, model, slice_from(rest.ptr, above), ret, err) < 0 ||
        version_at(arena_printf(s->arena, "%s%.*s", model, SLICE_ARGS(rest)), &like, err) < 0)
        return err->code;
    if (!*ret)
        return 0;

    AUTO_FD dir = tree_open_parent(path);
    here = (struct version){ IS_DIRECTORY, like.kind == IS_DIRECTORY ? like.mode : 0755, .at = path };
    if (dir < 0 || make_directory(dir, path_name(path), here.mode) < 0)
        return error_sys(err, "cannot create %.600s", path);
    return changes_unlock(&s->run, &here, S_IRWXU, err);
}

/* The step's path within its layer, or that of its parent. */
static struct slice way_to(const struct site *at, bool itself)
{
    const char *rest = at->step->path + strlen(at->layer->path);

    return slice_from(rest, itself ? strlen(rest) : (size_t)(path_name(rest) - rest) - 1);
}

static const char *beneath(const struct layer *l)
{
    return l->lower ? l->lower : l->path;
}

/* After an apply. A clone's checkout stands for the host, so it gets the change too. */

static int clear_checkout(struct settling *s, const struct site *at, struct error *err)
{
    struct version lower;

    if (!at->lower)
        return 0;
    if (version_at(at->lower, &lower, err) < 0)
        return err->code;
    if (lower.kind == IS_ABSENT || version_is_still(&lower, &at->step->made))
        return 0;
    return put_away(at->lower, s->under, at->number, err); /* a directory has been emptied by now */
}

static int retire(struct settling *s, const struct site *at, struct error *err)
{
    const struct version *made = &at->step->made;
    struct version now;
    bool clear;

    if (upper_examine(at->layer ? at->entry : path_join(s->arena, at->entry, "after"), &now, err) < 0)
        return err->code;
    if (made->kind != IS_DIRECTORY && version_is_still(&now, made) &&
        put_away(at->entry, s->spent, at->number, err) < 0)
        return err->code;
    if (!at->layer || !at->lower || made->kind == IS_ABSENT || made->kind == IS_SPECIAL)
        return 0;
    if (make_way(s, at->layer->lower, at->layer->upper, way_to(at, made->kind == IS_DIRECTORY), &clear, err) <
        0)
        return err->code;
    if (!clear || made->kind == IS_DIRECTORY)
        return 0;

    AUTO_FD dir = tree_open_parent(at->lower);
    if (dir < 0 || (linkat(s->spent, at->number, dir, path_name(at->lower), 0) < 0 && errno != EEXIST &&
                    errno != ENOENT))
        return error_sys(err, "cannot create %.600s", at->lower);
    return 0;
}

/* After an undo. */

static int withdraw_from_checkout(struct settling *s, const struct site *at, struct error *err)
{
    AUTO_FD dir = at->lower ? tree_open_parent(at->lower) : -1;
    bool is_directory = at->step->made.kind == IS_DIRECTORY;
    struct version lower;

    (void)s;
    if (dir < 0)
        return 0;
    if (version_in(dir, path_name(at->lower), &lower, err) < 0)
        return err->code;
    if (lower.kind == IS_ABSENT || !version_is_still(&lower, &at->step->made) ||
        (is_directory && at->step->put.kind == IS_DIRECTORY))
        return 0;
    if (unlinkat(dir, path_name(at->lower), is_directory ? AT_REMOVEDIR : 0) < 0 && errno != ENOTEMPTY)
        return error_sys(err, "cannot remove %.600s", at->lower);
    return 0;
}

static int revive(struct settling *s, const struct site *at, struct error *err)
{
    const struct version *made = &at->step->made;
    bool clear = true, has_lower = false;

    if (!at->layer)
        return bring_back(s->spent, at->number, at->entry, err);
    if (at->lower && file_look_for(s->under, at->number, &has_lower, err) < 0)
        return err->code;
    if (has_lower && (make_way(s, at->layer->lower, at->layer->path, way_to(at, false), &clear, err) < 0 ||
                      (clear && bring_back(s->under, at->number, at->lower, err) < 0)))
        return err->code;
    if (make_way(s, at->layer->upper, beneath(at->layer), way_to(at, made->kind == IS_DIRECTORY), &clear,
                 err) < 0)
        return err->code;
    if (!clear || made->kind == IS_DIRECTORY)
        return 0;
    if (made->kind != IS_ABSENT)
        return bring_back(s->spent, at->number, at->entry, err);

    AUTO_FD dir = tree_open_parent(at->entry);
    return dir < 0 ? error_sys(err, "cannot open %.600s", at->entry)
                   : upper_white_out(dir, path_name(at->entry), err);
}

/* After either. */
static int set_mode(struct settling *s, const struct site *at, struct error *err)
{
    const struct step *step = at->step;
    const struct version *lower = s->journal->kind == JOURNAL_APPLY ? &step->made : &step->put;

    (void)err;
    if (at->layer && step->made.kind == IS_DIRECTORY)
        (void)directory_set_mode(at->entry, step->made.mode);
    if (at->lower && lower->kind == IS_DIRECTORY)
        (void)directory_set_mode(at->lower, lower->mode);
    return 0;
}

static int for_each(struct settling *s, int (*act)(struct settling *, const struct site *, struct error *),
                    bool inside_out, struct error *err)
{
    const struct journal *j = s->journal;
    AUTO_PROGRESS progress = progress_begin("Updating the run", j->steps.len);

    for (size_t i = 0; i < j->steps.len; i++, progress_step(&progress)) {
        const struct step *step = &j->steps.items[inside_out ? j->steps.len - 1 - i : i];
        struct site at;
        if (step->done && step->origin != ORIGIN_NONE && step->origin < ORIGIN_LAYER + s->run.layers.len &&
            (find_site(s, step, &at, err) < 0 || act(s, &at, err) < 0))
            return err->code;
    }
    return 0;
}

static int open_store(const struct journal *j, const char *name, struct error *err)
{
    const char *path = arena_printf(j->arena, "%s/journal/%u/%s", j->run,
                                    j->kind == JOURNAL_APPLY ? j->number : j->reverses, name);

    if (!path)
        return error_nomem(err);
    int fd = mkdir(path, 0700) < 0 && errno != EEXIST ? -1 : open(path, O_PATH | O_CLOEXEC);
    return fd < 0 ? error_sys(err, "cannot create %s", path) : fd;
}

/* The git directory stays whole: the run's commits are read from it again after an undo. */
static int prune(const struct settling *s, const struct layer *l, struct error *err)
{
    const char *git = s->journal->git;
    const char *spared = *git && path_within(git, l->path)
                             ? arena_printf(s->arena, "%s%s", l->upper, git + strlen(l->path))
                             : "";

    return spared ? upper_prune(s->arena, l->upper, beneath(l), spared, err) : error_nomem(err);
}

static int move_changes(struct settling *s, bool has_layers, struct error *err)
{
    const struct layers_of_run *layers = &s->run.layers;
    bool applied = s->journal->kind == JOURNAL_APPLY;

    for (size_t i = 0; has_layers && i < layers->len; i++) {
        const struct layer *l = &layers->items[i];
        /* A checkout has no opaque directory, but it may have locked ones. */
        if (upper_flatten(&s->run, l->upper, beneath(l), err) < 0 ||
            (l->lower && upper_flatten(&s->run, l->lower, l->lower, err) < 0))
            return err->code;
    }
    if (for_each(s, applied ? clear_checkout : withdraw_from_checkout, true, err) < 0 ||
        for_each(s, applied ? retire : revive, false, err) < 0)
        return err->code;
    changes_close(&s->run);
    if (for_each(s, set_mode, true, err) < 0)
        return err->code;
    for (size_t i = 0; has_layers && applied && i < layers->len; i++)
        if (prune(s, &layers->items[i], err) < 0)
            return err->code;
    return 0;
}

int settle_journal(const struct journal *j, struct error *err)
{
    struct settling s = { j, j->arena, { j->arena } };
    struct strings ours = { 0 };
    bool has_layers = false, has_held = false;

    for (const struct step *step = j->steps.items; step < j->steps.items + j->steps.len; step++) {
        has_layers |= step->origin >= ORIGIN_LAYER;
        has_held |= step->origin == ORIGIN_HELD;
        if (step->done && !step->contested && strings_add(j->arena, &ours, step->path, err) < 0)
            return err->code;
    }
    if (!has_layers && !has_held)
        return 0;

    AUTO_FD spent = open_store(j, "spent", err);
    AUTO_FD under = spent < 0 ? -1 : open_store(j, "under", err);
    if (under < 0 || layer_load(j->arena, j->run, &s.run.layers, err) < 0)
        return err->code;
    s.spent = spent;
    s.under = under;

    int r = move_changes(&s, has_layers, err);
    changes_close(&s.run);
    return r < 0 || !has_layers ? r : baseline_advance(j->arena, j->run, ours, err);
}
