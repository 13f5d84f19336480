/* Guarded paths that are not there get no stub. This notes what a sweep needs in order to catch them. */
#include "sandbox/covers.h"

#include "base/file.h"

static bool is_live(const struct mount *m)
{
    return m && m->kind == MOUNT_HOST && m->writable && !m->layered;
}

static bool overlaps(const struct plan *p, const struct outset *rival)
{
    for (const struct mount *m = p->mounts.items; m < p->mounts.items + p->mounts.len; m++)
        for (size_t i = 0; is_live(m) && i < rival->trees.len; i++)
            if (path_within(m->path, rival->trees.items[i].root) ||
                path_within(rival->trees.items[i].root, m->path))
                return true;
    return false;
}

int cover_learn_rivals(struct draft *d, struct error *err)
{
    struct outset *own = &d->plan.outset;
    struct outsets all;

    if (!own->since)
        own->since = time(NULL);
    if (outset_others(d->arena, d->request->places->state, NULL, &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.len; i++) {
        if (!overlaps(&d->plan, &all.items[i]))
            continue;
        struct outset *slot = LIST_PUSH(d->arena, &d->rivals);
        if (!slot)
            return error_nomem(err);
        *slot = all.items[i];

        /* What the user applied during that run is disputed too, and must not be held by this one. */
        if (slot->since < own->since)
            own->since = slot->since;
    }
    return 0;
}

bool cover_is_disputed(const struct draft *d, const struct finding *f)
{
    for (size_t i = 0; i < d->rivals.len; i++)
        if (outset_disputes(&d->rivals.items[i], f))
            return true;
    return false;
}

static bool is_awaited_by_rival(const struct draft *d, const char *path)
{
    for (const struct outset *o = d->rivals.items; o && o < d->rivals.items + d->rivals.len; o++)
        for (size_t i = 0; i < o->awaited.len; i++)
            if (text_is(o->awaited.items[i].path, path))
                return true;
    return false;
}

int cover_await(struct draft *d, const struct resolved *r, const char *rule, bool *ret, struct error *err)
{
    /* By way of "absent/..", a path is missing although its clean form is there. */
    bool is_absent = (r->missing == ENOENT || r->missing == ENOTDIR);

    *ret = is_live(plan_mount_at(&d->plan, r->path)) &&
           (is_absent ? !file_exists(AT_FDCWD, r->path) : is_awaited_by_rival(d, r->path));
    if (!*ret)
        return 0;

    struct awaited *slot = LIST_PUSH(d->arena, &d->plan.outset.awaited);
    if (!slot)
        return error_nomem(err);
    *slot = (struct awaited){ r->path, rule };
    return 0;
}

static int note_mount(struct draft *d, const struct mount *m, struct error *err)
{
    struct outset *o = &d->plan.outset;

    if (!is_live(m))
        return m->kind != MOUNT_LINK && outset_root(o, m->path)
                   ? strings_add(d->arena, &o->covered, m->path, err)
                   : 0;
    for (size_t i = 0; i < d->plan.searched.len; i++) {
        if (!text_is(d->plan.searched.items[i].root, m->path))
            continue;
        struct searched_tree *slot = LIST_PUSH(d->arena, &o->trees);
        if (!slot)
            return error_nomem(err);
        *slot = d->plan.searched.items[i];
    }
    return 0;
}

int cover_note_outset(struct draft *d, struct error *err)
{
    const struct workspace *w = d->request->workspace;
    struct outset *o = &d->plan.outset;

    o->workspace = w->root;
    o->git_common = w->git_common ? w->git_common : "";
    for (size_t i = 0; i < d->plan.mounts.len; i++)
        if (note_mount(d, &d->plan.mounts.items[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < d->plan.covers.len; i++) {
        const struct cover *c = &d->plan.covers.items[i];
        if (outset_root(o, c->path) &&
            strings_add(d->arena, c->kind == COVER_PIN ? &o->pinned : &o->covered, c->path, err) < 0)
            return err->code;
    }
    outset_settle(o);
    return 0;
}
