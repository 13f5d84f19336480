/* What is taken away again inside the mounts: hidden and guarded paths.
 *
 * A cover follows its file if a parent is renamed, so this run would stay closed. But the next run
 * would no longer find the file by its name. So every parent of a cover is pinned. */
#include "sandbox/covers.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "workspace/guarded.h"
#include "workspace/search/walk.h"

enum { COVERS_MAX = 90000 }; /* each is a mount, and the kernel allows 100,000 by default */

const char cover_unsearchable[] = "it cannot be searched for hidden and guarded files; chmod u+rx it";

static bool is_coverable(const struct draft *d, enum cover_kind kind, const char *path)
{
    const struct mount *m = plan_mount_at(&d->plan, path);

    /* Nothing that is written to a layer reaches the host unasked. */
    if (m && m->layered && kind != COVER_HIDE && kind != COVER_PIN)
        return false;
    return m && m->kind == MOUNT_HOST && (m->writable || kind == COVER_HIDE) &&
           !(kind == COVER_PIN && text_is(m->path, path));
}

int cover_add(struct draft *d, enum cover_kind kind, const char *path, const char *rule, struct error *err)
{
    if (!path || !rule)
        return error_nomem(err);
    if (!is_coverable(d, kind, path))
        return 0;
    if (d->plan.covers.len >= COVERS_MAX)
        return error_set(err, -E2BIG,
                         "more than %d paths would be hidden or guarded, the last by %s. "
                         "Hide whole directories rather than the files in them",
                         COVERS_MAX, rule);

    const char *copy = arena_copy(d->arena, slice_of(path));
    struct cover *c = copy ? LIST_PUSH(d->arena, &d->plan.covers) : NULL;
    if (!c)
        return error_nomem(err);
    *c = (struct cover){ kind, copy, .rule = rule };
    return 0;
}

int cover_pin_links(struct draft *d, const struct resolved *r, const char *rule, struct error *err)
{
    for (size_t i = 0; i < r->links.len; i++)
        if (cover_add(d, COVER_PIN, r->links.items[i].path, rule, err) < 0)
            return err->code;
    return 0;
}

struct guarded_directory {
    struct draft *draft;
    const char *rule;
};

static bool is_guarded(const struct draft *d, const char *path)
{
    for (size_t i = 0; i < d->plan.covers.len; i++)
        if (d->plan.covers.items[i].kind == COVER_GUARD && text_is(d->plan.covers.items[i].path, path))
            return true;
    return false;
}

/* Hooks are often links to scripts elsewhere in the tree. A link back up would guard all of it. */
static int guard_link_target(void *context, struct visit *v, struct error *err)
{
    struct guarded_directory *g = context;
    struct resolved r;

    v->descend = !text_among(v->name, guarded_not_searched);
    if (v->type != DT_LNK)
        return 0;
    if (path_resolve(g->draft->arena, v->path, &r, err) < 0 ||
        cover_pin_links(g->draft, &r, g->rule, err) < 0)
        return err->code;
    if (!r.missing && S_ISDIR(r.st.st_mode) && (path_within(v->path, r.path) || is_guarded(g->draft, r.path)))
        return 0;
    return r.missing == ELOOP ? 0 : cover_through_links(g->draft, COVER_GUARD, r.path, g->rule, err);
}

static int pass_over(void *context, const char *path, struct error *err)
{
    (void)context, (void)path, (void)err;
    return 0;
}

/* What cannot be seen cannot be covered, so the directory that is in the way is. */
static int hide_locked_parent(struct draft *d, enum cover_kind kind, const char *path, struct error *err)
{
    while (path && !file_exists(AT_FDCWD, path) && !text_is(path, "/"))
        path = path_parent(d->arena, path);
    return !path || is_coverable(d, kind, path) ? cover_add(d, COVER_HIDE, path, cover_unsearchable, err) : 0;
}

int cover_through_links(struct draft *d, enum cover_kind kind, const char *path, const char *rule,
                        struct error *err)
{
    struct resolved r;
    bool is_awaited = false;

    if (path_resolve(d->arena, path, &r, err) < 0 || cover_pin_links(d, &r, rule, err) < 0)
        return err->code;
    if (kind == COVER_GUARD && cover_await(d, &r, rule, &is_awaited, err) < 0)
        return err->code;
    if (r.missing || is_awaited)
        return r.missing == EACCES ? hide_locked_parent(d, kind, r.path, err) : 0;
    if (cover_add(d, kind, r.path, rule, err) < 0)
        return err->code;
    if (kind == COVER_GUARD && S_ISDIR(r.st.st_mode) && is_coverable(d, kind, r.path)) {
        struct guarded_directory g = { d, rule };
        return walk(&(struct walker){ guard_link_target, pass_over, &g }, r.path, 0, err);
    }
    for (size_t i = 0; kind == COVER_HIDE && i < d->plan.mounts.len; i++) {
        const char *shown = d->plan.mounts.items[i].path;
        if (path_within(shown, r.path) && cover_add(d, kind, shown, rule, err) < 0)
            return err->code;
    }
    return 0;
}

static int cover_each(struct draft *d, enum cover_kind kind, const struct strings *paths, const char *rule,
                      struct error *err)
{
    for (size_t i = 0; i < paths->len; i++)
        if (cover_through_links(d, kind, paths->items[i], rule, err) < 0)
            return err->code;
    return 0;
}

static int cover_paddock(struct draft *d, struct error *err)
{
    const struct request *r = d->request;
    const char *own[] = { r->places->config, r->places->state, SYSTEM_CONFIG };
    struct guarded_directory linked = { d, "guarded: it is paddock's policy" };
    struct resolved config;

    /* A dotfile manager links policies in from elsewhere, also ones that this run does not load. */
    if (path_resolve(d->arena, r->places->config, &config, err) < 0 ||
        (!config.missing &&
         walk(&(struct walker){ guard_link_target, pass_over, &linked }, config.path, 0, err) < 0))
        return err->code;
    if (cover_each(d, COVER_HIDE, &(struct strings){ own, COUNT(own) },
                   "paddock's own configuration and state", err) < 0 ||
        cover_each(d, COVER_GUARD, &r->policy->files, linked.rule, err) < 0)
        return err->code;
    return cover_each(d, COVER_GUARD, &r->executables, "guarded: it is paddock itself", err);
}

static int cover_home_files(struct draft *d, struct error *err)
{
    struct slice name;

    for (size_t i = 0; i < n_guarded; i++)
        for (struct slice rest = slice_of(guarded[i].names);
             guarded[i].where == GUARDED_IN_HOME && slice_next_field(&rest, ' ', &name);)
            if (cover_through_links(
                    d, COVER_GUARD,
                    path_join(d->arena, d->request->places->real_home, arena_copy(d->arena, name)),
                    guarded[i].reason, err) < 0)
                return err->code;
    return 0;
}

/* A narrow workspace mode holds even where a wider grant or a system directory holds `dir`. */
static int narrow(struct draft *d, const char *dir, struct error *err)
{
    const struct entry *mode = policy_choice(d->request->policy, KEY_WORKSPACE);
    const struct mount *m = dir ? plan_mount_at(&d->plan, dir) : NULL;

    if (mode->number == WORKSPACE_WRITE || !m || path_within(d->request->places->real_home, dir))
        return 0;

    const char *rule = arena_printf(d->arena, "workspace: %s", mode->text);
    if (m->layered) /* else the host's tree could be moved away */
        return cover_add(d, COVER_PIN, path_parent(d->arena, m->path), rule, err);
    if (text_is(m->path, dir))
        return 0;
    return cover_add(d, mode->number == WORKSPACE_READ ? COVER_GUARD : COVER_HIDE, dir, rule, err);
}

static int cover_workspace(struct draft *d, struct error *err)
{
    const struct workspace *w = d->request->workspace;

    if (narrow(d, w->root, err) < 0)
        return err->code;
    return w->git_common && !path_within(w->git_common, w->root) ? narrow(d, w->git_common, err) : 0;
}

/* The policy's own guard of git's configuration lets no setting through, unlike the built-in one. */
static bool holds_all_settings(const struct cover *c)
{
    return text_starts(c->rule, "guard: ") && text_is(path_name(c->path), "config");
}

static int compare_covers(const void *left, const void *right)
{
    const struct cover *a = left, *b = right;
    int order = path_compare(a->path, b->path);

    if (order != 0)
        return order;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : holds_all_settings(b) - holds_all_settings(a);
}

/* Sorts the covers, and drops those that a stronger one makes needless. */
static void settle(struct draft *d)
{
    struct cover *all = d->plan.covers.items;
    const char *hidden = NULL, *guarded_dir = NULL;
    size_t kept = 0;

    qsort(all, d->plan.covers.len, sizeof *all, compare_covers);
    for (size_t i = 0; i < d->plan.covers.len; i++) {
        struct cover c = all[i];
        if (c.kind == COVER_GUARD && kept > 0 && text_is(all[kept - 1].path, c.path))
            all[kept - 1].displaced_guard = c.rule;
        if ((kept > 0 && text_is(all[kept - 1].path, c.path)) || (hidden && path_within(c.path, hidden)) ||
            (guarded_dir && c.kind >= COVER_GUARD && path_within(c.path, guarded_dir)))
            continue;
        if (c.kind == COVER_HIDE)
            hidden = c.path;
        if (c.kind == COVER_GUARD)
            guarded_dir = c.path;
        all[kept++] = c;
    }
    d->plan.covers.len = kept;
}

static int pin_parents(struct draft *d, struct error *err)
{
    const char *previous = "/";

    for (size_t i = 0, len = d->plan.covers.len; i < len; i++) {
        struct cover c = d->plan.covers.items[i];
        /* In sorted order, a parent that also holds the previous cover has been seen to. */
        for (const char *dir = path_parent(d->arena, c.path); !dir || !path_within(previous, dir);
             dir = path_parent(d->arena, dir))
            if (cover_add(d, COVER_PIN, dir, c.rule, err) < 0)
                return err->code;
        previous = c.path;
    }
    return 0;
}

static int check_workspace_is_shown(const struct draft *d, struct error *err)
{
    const char *cwd = d->request->workspace->cwd;

    for (size_t i = 0; i < d->plan.covers.len; i++) {
        const struct cover *c = &d->plan.covers.items[i];
        if (c->kind == COVER_HIDE && path_within(cwd, c->path))
            return error_set(err, -EINVAL,
                             "the current directory is hidden, as part of %s (%s). Start somewhere else",
                             c->path, c->rule);
    }
    return 0;
}

/* Those that take no search. */
static int cover_known_paths(struct draft *d, struct error *err)
{
    for (size_t i = 0; i < d->to_cover.len; i++) {
        const struct cover *c = &d->to_cover.items[i];
        if (cover_through_links(d, c->kind, c->path, c->rule, err) < 0)
            return err->code;
    }
    return cover_paddock(d, err) < 0 ? err->code : cover_home_files(d, err);
}

int draft_covers(struct draft *d, struct error *err)
{
    if (cover_learn_rivals(d, err) < 0 || cover_begin_as_live(d, err) < 0)
        return err->code;
    if (cover_known_paths(d, err) < 0 || cover_workspace(d, err) < 0 || cover_search(d, err) < 0 ||
        cover_masks(d, err) < 0 || cover_secrets(d, err) < 0)
        return err->code;
    if (d->as_live && (cover_known_paths(d->as_live, err) < 0 || cover_end_as_live(d, err) < 0))
        return err->code;
    settle(d);
    if (pin_parents(d, err) < 0)
        return err->code;
    settle(d);
    if (cover_note_outset(d, err) < 0 || cover_make_stand_ins(d, err) < 0 || cover_choose_copies(d, err) < 0)
        return err->code;
    return policy_choice(d->request->policy, KEY_WORKSPACE)->number == WORKSPACE_NONE
               ? 0
               : check_workspace_is_shown(d, err);
}
