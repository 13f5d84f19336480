/* Stand-ins: bytes of paddock's making, shown where one of the user's files would be. They are read-only,
 * unless copying.c gives them a private copy.
 *
 * They live in the run's own memory. The private home keeps only an empty mount point, and whatever an
 * earlier run left at that place is covered or moved aside, never read. */
#include "sandbox/covers.h"

#include "base/text.h"

static int add_cover(struct draft *d, const char *path, const struct stand_in *s, struct error *err)
{
    struct cover *c = path ? LIST_PUSH(d->arena, &d->plan.covers) : NULL;

    if (!c)
        return error_nomem(err);
    *c = (struct cover){ COVER_REPLACE, path, .rule = s->rule, .stand_in = s };
    return 0;
}

bool draft_shows(const struct draft *d, const char *path)
{
    const struct mount *m = plan_mount_at(&d->plan, path);

    return m && m->kind == MOUNT_HOST && m->layered != LAYERED_CLONE;
}

bool draft_has_stand_in(const struct draft *d, const char *path)
{
    return strings_have(&d->stood_in, path);
}

/* Where a program inside arrives that opens `path`. The private home lacks the links of the real one. */
static const char *destination(struct draft *d, const char *path, const struct resolved *r)
{
    const struct places *p = d->request->places;

    if (!path_within(path, p->home) && !path_within(path, p->real_home))
        return r->links.len > 0 && !draft_shows(d, r->links.items[0].path) ? path : r->path;
    if (path_within(path, p->home))
        path = arena_printf(d->arena, "%s%s", p->real_home, path + strlen(p->home));
    for (size_t i = 0; path && i < d->plan.mounts.len; i++) {
        const struct mount *m = &d->plan.mounts.items[i];
        if (m->kind == MOUNT_LINK && path_within(path, m->path))
            return r->path;
    }
    return path && draft_shows(d, path) ? r->path : path;
}

int draft_stand_in(struct draft *d, const char *path, struct stand_in s, struct error *err)
{
    struct stand_in *kept = arena_alloc(d->arena, sizeof *kept);
    struct resolved r;

    s.content.ptr = (const uint8_t *)arena_copy(d->arena, s.content);
    if (!kept || !s.content.ptr || !s.rule)
        return error_nomem(err);
    *kept = s;
    if (path_resolve(d->arena, path, &r, err) < 0)
        return err->code;
    if (draft_has_stand_in(d, r.path))
        return error_set(err, -EEXIST, "%s is masked twice, the second time by %s. Keep one", path, s.rule);

    const char *inside = destination(d, path, &r);
    if (strings_add(d->arena, &d->stood_in, r.path, err) < 0 || add_cover(d, inside, kept, err) < 0 ||
        cover_pin_links(d, &r, s.rule, err) < 0)
        return err->code;
    return !text_is(inside, r.path) && draft_shows(d, r.path) ? add_cover(d, r.path, kept, err) : 0;
}

int plan_show(struct draft *d, const char *path, struct slice content, const char *rule, struct error *err)
{
    return draft_stand_in(d, path, (struct stand_in){ content, rule }, err);
}

/* Only now, or the rest of a hidden file could be read in paddock's own directory. */
int cover_make_stand_ins(struct draft *d, struct error *err)
{
    for (size_t i = 0; i < d->plan.covers.len; i++) {
        struct cover *c = &d->plan.covers.items[i];
        if (!c->stand_in)
            continue;
        c->source = arena_printf(d->arena, "masked.%zu", i);

        struct generated *g = c->source ? LIST_PUSH(d->arena, &d->plan.files) : NULL;
        if (!g)
            return error_nomem(err);
        *g = (struct generated){ c->source, c->stand_in->content, .private = true };
    }
    return 0;
}
