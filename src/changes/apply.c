#include "changes/apply.h"

#include "base/tree.h"
#include "changes/settings.h"
#include "run/progress.h"
#include "run/say.h"
#include "workspace/git/remotes.h"

const char *application_earlier(const struct application *a, const struct choice *c, unsigned number)
{
    return arena_printf(a->selection->setting->arena, "%s/earlier.%u", c->change->held->dir, number);
}

/* An empty one is what a file looks like just after it is created. */
static int count_earlier(const struct application *a, struct choice *c, struct error *err)
{
    bool differs = false;

    for (unsigned n = 1;; n++) {
        struct version earlier;
        bool same;

        if (version_at(application_earlier(a, c, n), &earlier, err) < 0 ||
            version_same(&earlier, &c->change->after, &same, err) < 0)
            return err->code;
        if (!earlier.at) {
            c->earlier = differs ? n - 1 : 0;
            return 0;
        }
        differs |= !same && earlier.size > 0;
    }
}

/* The workload may have the held file open. */
static int pin(const struct application *a, struct choice *c, unsigned earlier, struct change *effect,
               struct error *err)
{
    const char *copy =
        path_join(a->selection->setting->arena, a->transaction->scratch, path_name(c->change->held->dir));

    if (!copy)
        return error_nomem(err);
    if (count_earlier(a, c, err) < 0 ||
        (earlier && version_at(application_earlier(a, c, earlier), &effect->after, err) < 0))
        return err->code;
    if (earlier && !effect->after.at)
        return error_set(err, -ENOENT, "%s has no earlier version %u. Leave out --earlier", effect->path,
                         earlier);
    if (!version_has_content(&effect->after))
        return 0;
    if (tree_copy(AT_FDCWD, effect->after.at, AT_FDCWD, copy, err) < 0)
        return err->code;
    return version_at(copy, &effect->after, err);
}

static void mention_conflict(const struct item *item, const struct choice *c)
{
    if (version_has_content(&c->change->after))
        say("conflict in %s: %s. The run's version is %s", item->name, c->verdict.reason,
            c->change->after.at);
    else
        say("conflict in %s: %s", item->name, c->verdict.reason);
}

static int judge(struct application *a, struct arbiter *arbiter, struct item *item, struct choice *c,
                 unsigned earlier, struct error *err)
{
    struct change *effect = arena_alloc(a->selection->setting->arena, sizeof *effect);

    if (!effect)
        return error_nomem(err);
    *c = (struct choice){ item->change };
    *effect = *item->change;
    effect->host_may_have_removed &= item->class != CLASS_IGNORED; /* git has no base for those */
    if ((effect->held && pin(a, c, earlier, effect, err) < 0) ||
        arbiter_judge(arbiter, effect, &c->verdict, err) < 0)
        return error_wrap(err, "%.600s", item->name);
    effect->before = effect->host;
    effect->after = c->verdict.kind == VERDICT_KEEP ? effect->host : c->verdict.result;
    effect->host_changed = false;
    item->change = effect;
    return 0;
}

/* A directory can be guarded for its name alone: `refs` beside an old configuration completes a repository.
 * Naming a file in it would make it too. */
static int guard_contents(struct selection *s, bool by_path, struct error *err)
{
    struct selection whole = *s;

    if (by_path) {
        whole.items.len = 0;
        whole.items.items = NULL;
        if (selection_classify(&whole, err) < 0)
            return err->code;
    }
    for (size_t i = 0, k = 0; i < whole.items.len; i++) {
        const struct item *dir = &whole.items.items[i];
        if (dir->class != CLASS_GUARDED || dir->change->after.kind != IS_DIRECTORY ||
            dir->change->host.kind == IS_DIRECTORY)
            continue;
        while (k < s->items.len && path_compare(s->items.items[k].change->path, dir->change->path) <= 0)
            k++;
        for (; k < s->items.len && path_within(s->items.items[k].change->path, dir->change->path); k++) {
            struct item *item = &s->items.items[k];
            if (item->class != CLASS_GUARDED && item->class != CLASS_GIT)
                *item = (struct item){ item->change, item->name, CLASS_GUARDED,
                                       dir->reason,  NULL,       item->is_named };
        }
    }
    return 0;
}

int application_plan(struct application *a, bool by_path, unsigned earlier, struct error *err)
{
    struct selection *s = a->selection;
    AUTO_ARBITER arbiter = { s, a->transaction->scratch };
    AUTO_PROGRESS progress = progress_begin("Comparing", s->items.len);
    size_t kept = 0;

    if (!(a->choices = arena_alloc(s->setting->arena, (s->items.len + 1) * sizeof *a->choices)))
        return error_nomem(err);
    if (file_make_directories(a->transaction->scratch, err) < 0 || guard_contents(s, by_path, err) < 0)
        return err->code;
    for (size_t i = 0; i < s->items.len; i++, progress_step(&progress)) {
        struct item item = s->items.items[i];
        struct choice *c = &a->choices[kept];

        a->names_git |= item.class == CLASS_GIT;
        if (item.class == CLASS_GIT)
            continue;
        if (judge(a, &arbiter, &item, c, earlier, err) < 0)
            return err->code;
        if (c->verdict.kind != VERDICT_CONFLICT) {
            s->items.items[kept++] = item;
            continue;
        }
        progress_end(&progress);
        mention_conflict(&item, c);
        a->conflicts++;
    }
    s->items.len = kept;
    return 0;
}

/* Whether every change beneath the one at `index` is taken. */
static bool takes_all_beneath(const struct application *a, size_t index)
{
    const struct changes *all = &a->selection->changes;
    const struct change *dir = a->choices[index].change, *c = dir + 1;

    for (index++; c < all->all.items + all->all.len && path_within(c->path, dir->path); c++, index++)
        if (index == a->selection->items.len || a->choices[index].change != c || !a->choices[index].taken)
            return false;
    return true;
}

/* The change that would make a directory of the file above `c`, if there is one and it is not taken. */
static const struct change *next_obstacle(const struct application *a, const struct change **cursor,
                                          const struct change *obstacle, size_t index)
{
    const struct change *c = a->choices[index].change;

    for (; *cursor <= c; ++*cursor) {
        const struct change *x = *cursor;
        if (obstacle && !path_within(x->path, obstacle->path))
            obstacle = NULL;
        if (!obstacle && x->after.kind == IS_DIRECTORY && x->host.at && x->host.kind != IS_DIRECTORY &&
            !(x == c && a->choices[index].taken))
            obstacle = x;
    }
    return obstacle;
}

static void drop_the_impossible(struct application *a)
{
    const struct change *cursor = a->selection->changes.all.items, *obstacle = NULL, *mentioned = NULL;
    const struct transaction *t = a->transaction;

    for (size_t i = 0; i < a->selection->items.len; i++) {
        obstacle = next_obstacle(a, &cursor, obstacle, i);
        if (!obstacle || !a->choices[i].taken)
            continue;
        if (obstacle != mentioned)
            say("%s is no directory on the host, so what the run put in it is left out",
                transaction_name(t, obstacle->path));
        mentioned = obstacle;
        a->choices[i].taken = false;
        a->transaction->incomplete = true;
    }
    for (size_t i = a->selection->items.len; i-- > 0;) {
        const struct change *c = a->choices[i].change;
        if (!a->choices[i].taken || c->host.kind != IS_DIRECTORY || c->after.kind == IS_DIRECTORY ||
            c->held || takes_all_beneath(a, i))
            continue;
        if (c->after.at)
            say("%s stays a directory until all in it is applied", transaction_name(t, c->path));
        a->choices[i].taken = false;
    }
}

/* A repository that the run made cannot be used without a configuration. */
static int add_harmless_part(const struct application *a, const struct choice *c, const struct journal *taken,
                             struct journal *j, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct step step = { c->change->path };
    bool whole;

    if (!settings_are_of_new_repository(j->arena, c->change))
        return 0;

    const char *head = path_join(j->arena, path_parent(j->arena, step.path), "HEAD");
    const char *file = arena_printf(j->arena, "%s/config.%td", a->transaction->scratch, c - a->choices);
    if (!head || !file)
        return error_nomem(err);
    if (!journal_find(taken, head))
        return 0;
    if (settings_filter(j->arena, c->change, &text, &whole, err) < 0 ||
        file_replace(AT_FDCWD, file, buf_slice(&text), err) < 0 || version_at(file, &step.put, err) < 0)
        return err->code;
    step.put.mode = c->change->after.mode;
    return journal_add(j, step) ? 0 : error_nomem(err);
}

/* To apply a remote does not make it the user's choice. Any file of that name may come to be a repository's.
 */
static int record_remotes(const struct setting *s, const struct change *c, struct error *err)
{
    AUTO_BUF after = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF host = BUF_INIT(GITCONFIG_BYTES_MAX);

    if (!text_is(path_name(c->path), "config") || c->after.kind != IS_FILE)
        return 0;
    if (version_read(&c->after, &after, err) < 0 ||
        (c->host.kind == IS_FILE && version_read(&c->host, &host, err) < 0))
        return err->code == -EMSGSIZE ? 0 : err->code; /* too large for a run to read either */
    return remotes_record_new(s->arena, &s->places, path_parent(s->arena, c->path), buf_slice(&after),
                              buf_slice(&host), err);
}

int application_steps(struct application *a, struct journal *ret, struct error *err)
{
    const struct selection *s = a->selection;
    const char *git = s->workspace.git_common;

    *ret = (struct journal){ s->setting->arena, s->run.dir, .kind = JOURNAL_APPLY, .git = git ? git : "" };
    drop_the_impossible(a);
    for (size_t i = 0; i < s->items.len; i++) {
        const struct choice *c = &a->choices[i];
        const struct change *change = c->change;
        struct step step = {
            change->path,
            change->host,
            c->verdict.result,
            change->held ? ORIGIN_HELD : ORIGIN_LAYER + (unsigned)(change->layer - s->changes.layers.items),
            change->after,
            .idle = c->verdict.kind == VERDICT_KEEP || (!change->host.at && !c->verdict.result.at),
            .guarded = s->items.items[i].class == CLASS_GUARDED,
            .contested = change->host_changed,
        };
        if (record_remotes(s->setting, change, err) < 0)
            return err->code;
        if (c->verdict.kind == VERDICT_KEEP && change->after.kind == IS_DIRECTORY &&
            change->host.kind == IS_DIRECTORY)
            step.made.mode = change->host.mode; /* or the layer's would stay waiting */
        if (c->taken && !journal_add(ret, step))
            return error_nomem(err);
    }

    struct journal taken = *ret;
    for (size_t i = 0; i < s->items.len; i++) {
        const struct choice *c = &a->choices[i];
        if (!c->taken && s->items.items[i].class == CLASS_GUARDED &&
            add_harmless_part(a, c, &taken, ret, err) < 0)
            return err->code;
    }
    return journal_add_parents(ret, &s->changes, err);
}
