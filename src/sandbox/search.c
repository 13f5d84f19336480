/* One walk over the mounts, for the policy's patterns, the built-in guarded names, repositories, and files to
 * mask. It enters only directories in which something could be found. */
#include "sandbox/covers.h"

#include "base/file.h"
#include "base/text.h"
#include "workspace/guarded.h"
#include "workspace/written.h"

enum { FOR_MASKS = FOR_CALLER };

static const char dependency_names[] = "node_modules .venv venv site-packages .tox conda-meta";

struct search {
    struct draft *draft;
    struct matchers matchers;
    struct finder *finder;
    const struct mount *mount; /* the one being walked */
    bool holds_mounts;
    LIST(struct finding) findings;
};

/* The entries of one file share a number. */
static uint32_t layer_of(const struct entries *all, const struct entry *e)
{
    uint32_t first = 0;

    while (all->items[first].origin.file != e->origin.file)
        first++;
    return first;
}

static int add_matcher(struct search *s, enum key key, const struct entry *e, const char *base,
                       struct error *err)
{
    struct draft *d = s->draft;
    char origin[ORIGIN_TEXT_MAX];
    struct matcher m = { .hides = key == KEY_HIDE, .layer = layer_of(&d->request->policy->keys[key], e) };
    struct resolved root;

    if (pattern_compile(d->arena, e->text, base, d->request->places->home, &m.pattern, err) < 0)
        return err->code;

    /* Whoever writes /bin or a wildcard there means the workspace's: no command starts without the system's.
     */
    if (text_is(base, "/") &&
        (text_is(m.pattern.root, "/") ||
         (m.pattern.globs.len == 0 && text_among(m.pattern.root, "/bin /sbin /lib /lib64 /usr /etc /tmp"))))
        return 0;

    m.rule =
        arena_printf(d->arena, "%s: %s (%s)", policy_keys[key].name, e->text, origin_text(e->origin, origin));
    if (path_resolve(d->arena, m.pattern.root, &root, err) < 0 || cover_pin_links(d, &root, m.rule, err) < 0)
        return err->code;
    m.pattern.root = root.path;

    struct matcher *slot = m.rule ? LIST_PUSH(d->arena, &s->matchers) : NULL;
    if (!slot)
        return error_nomem(err);
    *slot = m;
    return 0;
}

static int add_matchers(struct search *s, enum key key, struct error *err)
{
    const struct request *r = s->draft->request;
    struct arena *a = s->draft->arena;
    const struct entries *entries = &r->policy->keys[key];
    struct strings bases = { 0 };

    if (entries->len == 0)
        return 0;
    /* A workload in an enclosing workspace may have made this one, to move the patterns' anchor. */
    for (size_t i = 0; i < r->workspace->outer.len; i++)
        if (written_has(a, r->places, r->workspace->outer.items[i]) &&
            strings_add(a, &bases, r->workspace->outer.items[i], err) < 0)
            return err->code;
    if (strings_add(a, &bases, r->workspace->root, err) < 0)
        return err->code;

    for (size_t i = 0; i < entries->len; i++) {
        const struct entry *e = &entries->items[i];
        for (size_t b = 0; b < bases.len; b++)
            if (add_matcher(s, key, e, bases.items[b], err) < 0)
                return err->code;
        if ((e->base && !strings_have(&bases, e->base) && add_matcher(s, key, e, e->base, err) < 0) ||
            (e->text[e->text[0] == '!'] == '/' && add_matcher(s, key, e, "/", err) < 0))
            return err->code;
    }
    return 0;
}

static int note(void *context, const struct finding *f, struct error *err)
{
    struct search *s = context;
    const char *path = arena_copy(s->draft->arena, slice_of(f->path));
    struct finding *slot = path ? LIST_PUSH(s->draft->arena, &s->findings) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = *f;
    slot->path = path;
    return 0;
}

static int note_objects(struct draft *d, const char *git_dir, struct error *err)
{
    const char *objects = path_join(d->arena, git_dir, "objects");

    if (objects && !file_exists(AT_FDCWD, objects))
        return 0;
    return strings_add(d->arena, &d->plan.linkable, objects, err);
}

static int cover_finding(struct draft *d, const struct finding *f, struct error *err)
{
    enum cover_kind kind = f->kind == FOUND_HIDDEN ? COVER_HIDE : COVER_GUARD;

    if (cover_is_disputed(d, f))
        return 0;
    if (f->kind == FOUND_GIT_DIRECTORY)
        return note_objects(d, f->path, err) < 0 ? err->code : cover_git_directory(d, f->path, err);
    if (f->kind == FOUND_GIT_POINTER)
        return cover_git_pointer(d, f->path, err);
    if (f->kind == FOUND_GIT_LINK)
        return cover_git_link(d, f->path, err);
    if (f->type == DT_LNK || (f->type == DT_DIR && kind == COVER_GUARD))
        return cover_through_links(d, kind, f->path, f->rule, err);
    return cover_add(d, kind, f->path, f->rule, err);
}

static int look_for_masks(struct search *s, struct visit *v, struct error *err)
{
    struct draft *d = s->draft;

    if (v->type == DT_DIR && v->dir != AT_FDCWD &&
        (text_is(v->name, ".git") || text_among(v->name, guarded_not_searched)))
        v->descend &= ~(unsigned)FOR_MASKS;
    if (v->type == DT_DIR || !cover_may_mask(v->path, v->name))
        return 0;
    return strings_add(d->arena, &d->to_mask, arena_copy(d->arena, slice_of(v->path)), err);
}

static int look_for_dependencies(struct draft *d, const struct visit *v, struct error *err)
{
    struct resolved r;

    if (!text_among(v->name, dependency_names))
        return 0;
    if (text_is(v->name, "conda-meta"))
        return v->type == DT_DIR
                   ? strings_add(d->arena, &d->plan.linkable, path_parent(d->arena, v->path), err)
                   : 0;
    if (path_resolve(d->arena, v->path, &r, err) < 0)
        return err->code;
    if (r.missing || !S_ISDIR(r.st.st_mode) || path_within(v->path, r.path) != text_is(v->path, r.path))
        return 0; /* a link back up would take in the sources */
    return strings_add(d->arena, &d->plan.linkable, r.path, err);
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct search *s = context;

    if (v->type == DT_DIR && s->holds_mounts && plan_mount_at(&s->draft->plan, v->path) != s->mount)
        return 0; /* another mount's to search */
    if (finder_visit(&(struct hunt){ s->finder, s->mount->writable, note, s }, v, err) < 0)
        return err->code;
    if (!(v->descend & FOR_MASKS) || !sieve_passes(&s->finder->sieve, v->name))
        return 0;
    return look_for_dependencies(s->draft, v, err) < 0 ? err->code : look_for_masks(s, v, err);
}

/* A workload could lock a directory in one run, and unlock it in the next. */
static int hide_unlistable(void *context, const char *path, struct error *err)
{
    struct search *s = context;

    return cover_add(s->draft, COVER_HIDE, path, cover_unsearchable, err);
}

/* A layer needs no guards, but its links and git's configuration may lead to a grant that does. */
static bool writes_to_host(const struct plan *p)
{
    for (size_t i = 0; i < p->mounts.len; i++)
        if (p->mounts.items[i].kind == MOUNT_HOST && p->mounts.items[i].writable &&
            !p->mounts.items[i].layered)
            return true;
    return false;
}

static int search_tree(struct search *s, const char *root, unsigned purpose, struct error *err)
{
    struct draft *d = s->draft;
    struct walker w = { visit, hide_unlistable, s, &s->finder->sieve };

    /* Most mounts are not entered at all. */
    if (purpose || s->matchers.len > 0) {
        struct searched_tree *tree = LIST_PUSH(d->arena, &d->plan.searched);
        if (!tree || !(w.listings = listings_new(d->arena, d->request->places->state, root, w.sieve)))
            return error_nomem(err);
        *tree = (struct searched_tree){ root, w.listings };
    }
    return walk(&w, root, purpose | FOR_ROOT, err);
}

/* A directory of paddock's own whose files appear in a layered mount. */
struct detour {
    struct search *search;
    size_t prefix;
};

static const char *as_shown(const struct detour *t, const char *path)
{
    return arena_printf(t->search->draft->arena, "%s%s", t->search->mount->path, path + t->prefix);
}

static int visit_as_shown(void *context, struct visit *v, struct error *err)
{
    const struct detour *t = context;
    struct visit shown = *v;

    if (!(shown.path = as_shown(t, v->path)))
        return error_nomem(err);
    shown.name = path_name(shown.path);

    int r = finder_visit(&(struct hunt){ t->search->finder, false, note, t->search }, &shown, err);
    v->descend = shown.descend;
    return r;
}

static int hide_as_shown(void *context, const char *path, struct error *err)
{
    const struct detour *t = context;

    return hide_unlistable(t->search, as_shown(t, path), err);
}

/* For `hide` patterns alone. What is committed is never masked, and nor is what a workload wrote itself. */
static int search_layer(struct search *s, const char *dir, struct error *err)
{
    if (!dir || s->matchers.len == 0)
        return 0;
    return walk(&(struct walker){ visit_as_shown, hide_as_shown, &(struct detour){ s, strlen(dir) } }, dir,
                FOR_ROOT, err);
}

static int search_mount(struct search *s, struct error *err)
{
    const struct plan *p = &s->draft->plan;
    const struct mount *mount = s->mount, *next = mount + 1;
    const char *root = s->draft->request->workspace->root;

    for (const char *dir = mount->path; s->matchers.len > 0 && !text_is(dir, "/");) {
        dir = path_parent(s->draft->arena, dir);
        if (!dir)
            return error_nomem(err);
        const struct matcher *m = finder_match(&s->matchers, dir, true);
        if (m && cover_add(s->draft, m->hides ? COVER_HIDE : COVER_GUARD, mount->path, m->rule, err) < 0)
            return err->code;
    }
    if (mount->layered && (search_layer(s, mount->upper, err) < 0 || search_layer(s, mount->source, err) < 0))
        return err->code;

    /* Of a clone the host's files are not shown. But `why` has no checkout to search. */
    if (mount->layered == LAYERED_CLONE && mount->source && !writes_to_host(p))
        return 0;
    s->holds_mounts = next < p->mounts.items + p->mounts.len && path_within(next->path, mount->path);

    unsigned purpose = mount->writable ? FOR_NAMES : 0;
    if (mount->writable || text_is(mount->path, root))
        purpose |= FOR_MASKS;
    if (search_tree(s, mount->path, purpose, err) < 0)
        return err->code;

    /* A read-only workspace has no mount of its own inside a wider read-only one. */
    if (mount->writable || text_is(mount->path, root) || plan_mount_at(p, root) != mount)
        return 0;
    return search_tree(s, root, FOR_MASKS, err);
}

int cover_search(struct draft *d, struct error *err)
{
    struct search s = { .draft = d, .finder = arena_alloc(d->arena, sizeof *s.finder) };

    if (!s.finder)
        return error_nomem(err);
    if (add_matchers(&s, KEY_HIDE, err) < 0)
        return err->code;

    size_t hides = s.matchers.len;
    if (add_matchers(&s, KEY_GUARD, err) < 0 ||
        finder_init(d->arena, s.finder, s.matchers, d->request->workspace->root, err) < 0 ||
        sieve_add_each(d->arena, &s.finder->sieve, cover_mask_names, err) < 0 ||
        sieve_add_each(d->arena, &s.finder->sieve, dependency_names, err) < 0)
        return err->code;
    d->plan.outset.sieve = &s.finder->sieve;
    d->plan.in_layers.guards = s.matchers;
    if (s.matchers.len > hides)
        d->plan.outset.guards = (struct matchers){ s.matchers.items + hides, s.matchers.len - hides };

    for (size_t i = 0; i < d->plan.mounts.len; i++) {
        s.mount = &d->plan.mounts.items[i];
        if ((s.mount->kind == MOUNT_HOST && search_mount(&s, err) < 0) ||
            (s.mount->public_only && cover_private_files(d, s.mount, err) < 0))
            return err->code;
    }

    /* Again, since a run that began during the search could have planted what it found. */
    if (cover_learn_rivals(d, err) < 0)
        return err->code;

    bool needs_guards = writes_to_host(&d->plan);
    for (size_t i = 0; i < s.findings.len; i++) {
        const struct finding *f = &s.findings.items[i];
        if (((needs_guards || f->by_pattern) && cover_finding(d, f, err) < 0) ||
            (d->as_live && f->kind != FOUND_HIDDEN && cover_finding(d->as_live, f, err) < 0))
            return err->code;
    }
    return 0;
}
