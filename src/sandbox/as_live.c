/* A layer gets no guards, since nothing that is written to it reaches the host unasked. But `apply` has to
 * know what would have had one. So the layered mounts are planned a second time, as live ones, by the same
 * code and from the same search. */
#include "sandbox/covers.h"

#include "base/shortage.h"

int cover_begin_as_live(struct draft *d, struct error *err)
{
    struct draft twin = { .arena = d->arena, .request = d->request, .to_cover = d->to_cover };

    for (const struct mount *m = d->plan.mounts.items; m < d->plan.mounts.items + d->plan.mounts.len; m++) {
        if (!m->layered)
            continue;
        struct mount *live = LIST_PUSH(d->arena, &twin.plan.mounts);
        if (!live)
            return error_nomem(err);
        *live = (struct mount){ MOUNT_HOST, m->path, .writable = true, .rule = m->rule };
    }
    if (twin.plan.mounts.len == 0)
        return 0;
    if (!(d->as_live = arena_alloc(d->arena, sizeof twin)))
        return error_nomem(err);
    *d->as_live = twin;
    return 0;
}

/* A pinned link leads to something guarded. A pinned directory may change within. */
static bool guards(const struct cover *c)
{
    struct stat st;

    return c->kind == COVER_GUARD ||
           (c->kind == COVER_PIN && shortage_note(lstat(c->path, &st)) == 0 && S_ISLNK(st.st_mode));
}

int cover_end_as_live(struct draft *d, struct error *err)
{
    const struct plan *live = &d->as_live->plan;
    struct outset *o = &d->plan.in_layers;

    /* Of a clone, the run's own search has not looked at the host's files. */
    if (plan_mount_at(&d->plan, live->mounts.items[0].path)->source && cover_search(d->as_live, err) < 0)
        return err->code;
    o->workspace = d->request->workspace->root;
    o->git_common = "";
    o->awaited = live->outset.awaited;
    for (size_t i = 0; i < live->covers.len; i++) {
        const struct cover *c = &live->covers.items[i];
        if (!guards(c))
            continue;
        struct awaited *slot = LIST_PUSH(d->arena, &o->awaited);
        if (!slot)
            return error_nomem(err);
        *slot = (struct awaited){ c->path, c->rule };
    }
    return 0;
}
