#include "changes/selection.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "run/guards/aftermath.h"
#include "run/reviews/resume.h"
#include "run/say.h"
#include "workspace/snapshot.h"

int selection_take(const struct setting *s, char ***args, struct wanted *w, const char *usage,
                   struct error *err)
{
    const char *word = *(*args)++;

    if (!text_is(word, "--") && (w->run || word[0] == '-'))
        return error_set(err, -EINVAL, "unexpected \"%s\". Usage: paddock %s", word, usage);
    if (!text_is(word, "--")) {
        w->run = word;
        return 0;
    }
    for (; **args; ++*args)
        if (strings_add(s->arena, &w->paths,
                        path_clean(s->arena, path_expand(s->arena, **args, s->workspace.cwd, s->places.home)),
                        err) < 0)
            return err->code;
    return 0;
}

/* The record spells the workspace for display, which is how it is spelt unless it has odd characters. */
static int find_workspace(struct selection *s, struct error *err)
{
    const struct setting *here = s->setting;
    const struct layers_of_run *layers = &s->changes.layers;
    const char *root = s->run.workspace;

    if (run_is_in(&s->run, here->workspace.root)) {
        s->workspace = here->workspace;
        return 0;
    }
    for (size_t i = 0; i < layers->len; i++)
        if (run_is_in(&s->run, layers->items[i].path))
            root = layers->items[i].path;
    if (workspace_find(here->arena, root, here->places.real_home, &s->workspace, err) < 0)
        return err->code;
    if (!text_is(s->workspace.root, root))
        s->workspace = (struct workspace){ root, root, .identity = root };
    return 0;
}

static int narrow(struct selection *s, const struct strings *paths, struct error *err)
{
    bool *used = arena_alloc(s->setting->arena, paths->len);
    size_t kept = 0;

    if (!used)
        return error_nomem(err);
    for (size_t i = 0; i < s->items.len; i++) {
        struct item item = s->items.items[i];
        bool wanted = false;
        for (size_t p = 0; p < paths->len; p++) {
            if (!path_within(item.change->path, paths->items[p]))
                continue;
            wanted = used[p] = true;
            item.is_named |= path_within(paths->items[p], item.group ? item.group : item.change->path);
        }
        if (wanted)
            s->items.items[kept++] = item;
    }
    s->items.len = kept;
    for (size_t p = 0; p < paths->len; p++)
        if (!used[p])
            return error_set(err, -ENOENT,
                             "run %s has no change waiting at %s. See them with: paddock diff %s --stat",
                             s->run.id, paths->items[p], s->run.id);
    return 0;
}

int selection_check_outside(struct error *err)
{
    return file_exists(AT_FDCWD, INSIDE_SOCKET)
               ? error_set(err, -EPERM,
                           "changes are reviewed outside the sandbox. Run this in another terminal")
               : 0;
}

int selection_pick(const struct setting *s, const struct wanted *w, struct selection *ret, struct error *err)
{
    *ret = (struct selection){ s };
    if (selection_check_outside(err) < 0 || aftermath_settle(s->arena, &s->places, err) < 0 ||
        runs_list(s->arena, &s->places, &ret->runs, err) < 0)
        return err->code;
    if (runs_pick(&ret->runs, w->run, s->workspace.root, &ret->run, err) < 0)
        return w->run && file_exists(AT_FDCWD, w->run) ? error_advise(err, "Before a path, put --")
                                                       : err->code;
    resume_follow(&ret->runs, &ret->run);
    return 0;
}

int selection_load(const struct setting *s, const struct wanted *w, struct selection *ret, struct error *err)
{
    if (selection_pick(s, w, ret, err) < 0)
        return err->code;
    if (changes_load(s->arena, ret->run.dir, &ret->changes, err) < 0 ||
        (w->with_snapshot && snapshot_compare(ret->run.dir, &ret->changes, err) < 0) ||
        find_workspace(ret, err) < 0 ||
        layer_guards_load(s->arena, &ret->changes.layers, &ret->guards, err) < 0 ||
        selection_classify(ret, err) < 0)
        return err->code;
    return w->paths.len > 0
               ? narrow(ret, &w->paths, err)
               : commits_find(s, &ret->workspace, ret->run.dir, &ret->changes.layers, &ret->commits, err);
}

static int note_if_guarded(void *context, const char *name, bool is_link, struct error *err)
{
    struct selection *s = context;
    struct arena *a = s->setting->arena;
    const char *path = path_join(a, s->workspace.root, name);

    if (!path)
        return error_nomem(err);
    return selection_guards_file(s, path, is_link)
               ? strings_add(a, &s->guarded_in_git, path + strlen(path) - strlen(name), err)
               : 0;
}

static int by_name(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

int selection_examine(struct selection *s, struct error *err)
{
    struct strings *names = &s->guarded_in_git;
    size_t kept = 0;

    if (commits_examine(&s->commits, err) < 0 ||
        commits_visit_files(&s->commits, (struct file_visitor){ note_if_guarded, s }, err) < 0)
        return err->code;
    if (names->len > 0)
        qsort(names->items, names->len, sizeof *names->items, by_name);
    for (size_t i = 0; i < names->len; i++)
        if (kept == 0 || !text_is(names->items[kept - 1], names->items[i]))
            names->items[kept++] = names->items[i];
    names->len = kept;
    return 0;
}

void selection_close(struct selection *s)
{
    changes_close(&s->changes);
}

void selection_mention_others(const struct selection *s)
{
    enum { MENTIONS_MAX = 3 };
    unsigned mentions = 0;

    for (size_t i = 0; i < s->runs.len && mentions < MENTIONS_MAX; i++) {
        const struct run_info *run = &s->runs.items[i];
        AUTO_CHANGES changes = { 0 };
        struct error unreadable;
        if (text_is(run->id, s->run.id) || !text_is(run->workspace, s->run.workspace) ||
            changes_load(s->setting->arena, run->dir, &changes, &unreadable) < 0 || changes.all.len == 0)
            continue;
        say("run %s (%s, %.10s) has changes waiting: paddock diff %s", run->id, run->program, run->started,
            run->id);
        mentions++;
    }
}
