/* One walk over the mounts, for the policy's patterns, the built-in guarded names, repositories, and files to
 * mask. It enters only directories in which something could be found. */
#include "sandbox/covers.h"

#include "base/file.h"
#include "base/text.h"
#include "policy/pattern.h"
#include "workspace/guarded.h"
#include "workspace/walk.h"
#include "workspace/written.h"

enum { FOR_PATTERNS = 1, FOR_NAMES = 2, FOR_MASKS = 4 };

struct matcher {
    struct pattern pattern;
    enum cover_kind kind;
    const struct entry *entry;
    const char *rule;
};

struct name {
    const char *text, *reason;
};

struct search {
    struct draft *draft;
    const struct mount *mount; /* the one being walked */
    LIST(struct matcher) matchers;
    LIST(struct name) names;
};

static int add_matcher(struct search *s, enum key key, const struct entry *e, const char *base,
                       struct error *err)
{
    struct draft *d = s->draft;
    char origin[ORIGIN_TEXT_MAX];
    struct matcher m = { .kind = key == KEY_HIDE ? COVER_HIDE : COVER_GUARD, .entry = e };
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

static int add_names(struct search *s, struct error *err)
{
    struct slice text;

    for (size_t i = 0; i < n_guarded; i++) {
        for (struct slice rest = slice_of(guarded[i].names);
             guarded[i].where == GUARDED_ANYWHERE && slice_next_field(&rest, ' ', &text);) {
            struct name *n = LIST_PUSH(s->draft->arena, &s->names);
            if (!n || !(n->text = arena_copy(s->draft->arena, text)))
                return error_nomem(err);
            n->reason = guarded[i].reason;
        }
    }
    return 0;
}

/* "!" undoes only the earlier patterns of its own list, so no layer can reveal what another hides. */
static bool is_undone(const struct search *s, size_t i, const char *path, bool is_directory)
{
    const struct matcher *m = &s->matchers.items[i];

    for (const struct matcher *later = m + 1; later < s->matchers.items + s->matchers.len; later++)
        if (later->pattern.negated && later->kind == m->kind &&
            later->entry->origin.file == m->entry->origin.file &&
            pattern_matches(&later->pattern, path, is_directory))
            return true;
    return false;
}

/* Hiding comes first in the list, and so wins. */
static const struct matcher *match(const struct search *s, const char *path, bool is_directory)
{
    for (size_t i = 0; i < s->matchers.len; i++) {
        const struct matcher *m = &s->matchers.items[i];
        if (!m->pattern.negated && pattern_matches(&m->pattern, path, is_directory) &&
            !is_undone(s, i, path, is_directory))
            return m;
    }
    return NULL;
}

static bool patterns_reach_into(const struct search *s, const char *dir)
{
    for (size_t i = 0; i < s->matchers.len; i++) {
        const struct matcher *m = &s->matchers.items[i];
        if (!m->pattern.negated && (m->kind == COVER_HIDE || s->mount->writable) &&
            pattern_reaches_into(&m->pattern, dir))
            return true;
    }
    return false;
}

static int cover_visited(struct search *s, enum cover_kind kind, const struct visit *v, const char *rule,
                         struct error *err)
{
    if (v->type == DT_LNK || (v->type == DT_DIR && kind == COVER_GUARD))
        return cover_through_links(s->draft, kind, v->path, rule, err);
    return cover_add(s->draft, kind, v->path, rule, err);
}

static int look_for_repository(struct search *s, struct visit *v, struct error *err)
{
    struct draft *d = s->draft;

    if (text_is(v->name, ".git")) {
        if (v->type == DT_DIR) /* one that is in shape is found by its objects */
            return workspace_is_git_directory(AT_FDCWD, v->path) ? 0 : cover_git_directory(d, v->path, err);
        if (v->type == DT_LNK)
            return cover_through_links(d, COVER_PIN, v->path, "it leads git to the repository", err);
        return cover_git_pointer(d, v->path, err);
    }
    if (v->dir == AT_FDCWD)
        return 0;
    if (text_is(v->name, "commondir") && (file_exists(v->dir, "gitdir") || file_exists(v->dir, "HEAD")))
        return cover_git_directory(d, path_parent(d->arena, v->path), err);
    if (!text_among(v->name, "objects refs logs lfs") || !workspace_is_git_directory(v->dir, "."))
        return 0;
    v->descend &= ~(unsigned)FOR_NAMES;
    return text_is(v->name, "objects") ? cover_git_directory(d, path_parent(d->arena, v->path), err) : 0;
}

static int look_for_names(struct search *s, struct visit *v, struct error *err)
{
    for (size_t i = 0; i < s->names.len; i++) {
        const struct name *n = &s->names.items[i];
        if (n->text[0] == v->name[0] && text_is(n->text, v->name) &&
            !text_is(v->path, s->draft->request->workspace->root)) {
            v->descend &= ~(unsigned)FOR_NAMES;
            return cover_visited(s, COVER_GUARD, v, n->reason, err);
        }
    }
    if (v->type == DT_DIR && v->dir != AT_FDCWD && text_among(v->name, guarded_not_searched))
        v->descend &= ~(unsigned)FOR_NAMES;
    return look_for_repository(s, v, err);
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

static int visit(void *context, struct visit *v, struct error *err)
{
    struct search *s = context;
    bool is_directory = v->type == DT_DIR;

    if (is_directory && plan_mount_at(&s->draft->plan, v->path) != s->mount)
        return 0; /* another mount's to search */

    /* A pattern for directories takes in a link, which may stand for one. */
    const struct matcher *m = match(s, v->path, is_directory || v->type == DT_LNK);
    if (m && v->type == DT_LNK && !file_is_directory(AT_FDCWD, v->path))
        m = match(s, v->path, false);
    if (m && cover_visited(s, m->kind, v, m->rule, err) < 0)
        return err->code;
    if (m && m->kind == COVER_HIDE) {
        /* Hiding `objects` must not keep its repository from being recognised, and guarded. */
        int r = v->inherited & FOR_NAMES ? look_for_repository(s, v, err) : 0;
        v->descend = 0;
        return r;
    }

    v->descend = v->inherited & ~(unsigned)FOR_PATTERNS;
    if (is_directory && patterns_reach_into(s, v->path))
        v->descend |= FOR_PATTERNS;
    if ((v->inherited & FOR_MASKS) && look_for_masks(s, v, err) < 0)
        return err->code;
    return v->inherited & FOR_NAMES ? look_for_names(s, v, err) : 0;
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

static int search_mount(struct search *s, struct error *err)
{
    const struct mount *mount = s->mount;
    const char *root = s->draft->request->workspace->root;

    for (const char *dir = mount->path; s->matchers.len > 0 && !text_is(dir, "/");) {
        dir = path_parent(s->draft->arena, dir);
        if (!dir)
            return error_nomem(err);
        const struct matcher *m = match(s, dir, true);
        if (m && cover_add(s->draft, m->kind, mount->path, m->rule, err) < 0)
            return err->code;
    }
    unsigned purpose = mount->writable && writes_to_host(&s->draft->plan) ? FOR_NAMES : 0;
    if (mount->writable || text_is(mount->path, root))
        purpose |= FOR_MASKS;
    if (walk(&(struct walker){ visit, hide_unlistable, s }, mount->path, purpose, err) < 0)
        return err->code;

    /* A read-only workspace has no mount of its own inside a wider read-only one. */
    if (mount->writable || text_is(mount->path, root) || plan_mount_at(&s->draft->plan, root) != mount)
        return 0;
    return walk(&(struct walker){ visit, hide_unlistable, s }, root, FOR_MASKS, err);
}

int cover_search(struct draft *d, struct error *err)
{
    struct search s = { .draft = d };

    if (add_matchers(&s, KEY_HIDE, err) < 0 || add_matchers(&s, KEY_GUARD, err) < 0 || add_names(&s, err) < 0)
        return err->code;
    for (size_t i = 0; i < d->plan.mounts.len; i++) {
        s.mount = &d->plan.mounts.items[i];
        if ((s.mount->kind == MOUNT_HOST && search_mount(&s, err) < 0) ||
            (s.mount->public_only && cover_private_files(d, s.mount, err) < 0))
            return err->code;
    }
    return 0;
}
