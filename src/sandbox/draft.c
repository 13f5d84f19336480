#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/text.h"
#include "workspace/written.h"

int draft_mount(struct draft *d, struct mount m, struct error *err)
{
    struct mount *slot = m.path && m.rule ? LIST_PUSH(d->arena, &d->plan.mounts) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = m;
    return 0;
}

int draft_alias(struct draft *d, const char *name, struct error *err)
{
    return draft_mount(
        d, (struct mount){ MOUNT_LINK, path_join(d->arena, INSIDE_BIN, name), "paddock", .rule = "" }, err);
}

int draft_links(struct draft *d, const struct resolved *r, struct error *err)
{
    for (size_t i = 0; i < r->links.len; i++) {
        const struct link *l = &r->links.items[i];
        if (!draft_is_reserved(l->path) &&
            draft_mount(d, (struct mount){ MOUNT_LINK, l->path, l->target, .rule = "" }, err) < 0)
            return err->code;
    }
    return 0;
}

/* The workspace counts in every mode: its links may have come with the clone. */
static bool is_tainted_now(const struct draft *d, const char *path)
{
    const struct workspace *w = d->request->workspace;

    if ((path_within(path, w->root) && !path_within(d->request->places->real_home, w->root)) ||
        (w->git_common && path_within(path, w->git_common)))
        return true;
    for (size_t i = 0; i < d->plan.mounts.len; i++) {
        const struct mount *m = &d->plan.mounts.items[i];
        if (m->kind == MOUNT_HOST && m->writable && path_within(path, m->path))
            return true;
    }
    return false;
}

bool draft_is_tainted(const struct draft *d, const char *path)
{
    return is_tainted_now(d, path) || written_above(d->arena, d->request->places, path);
}

const struct link *draft_tainted_link(const struct draft *d, const struct resolved *r)
{
    /* Its owner is no guide: a workload can rename another user's link into place. */
    for (size_t i = 0; i < r->links.len; i++)
        if (draft_is_tainted(d, r->links.items[i].path))
            return &r->links.items[i];
    return NULL;
}

bool draft_is_reserved(const char *path)
{
    return text_is(path, "/") || path_within(path, "/proc") || path_within(path, INSIDE_DIR) ||
           (path_within(path, "/dev") && !text_starts(path, "/dev/shm/"));
}

/* Nobody would guess that a run of long ago is why a tool or a setting is missing. */
static void explain_distrust(struct draft *d, const char *link)
{
    const struct places *places = d->request->places;
    const char *dir =
        d->plan.distrust || is_tainted_now(d, link) ? NULL : written_above(d->arena, places, link);
    const char *marker = dir ? written_marker(d->arena, places, dir) : NULL;

    if (marker)
        d->plan.distrust = arena_printf(d->arena,
                                        "the link %s is not followed, because an earlier run could write %s. "
                                        "If you trust the links there, remove %s",
                                        link, dir, marker);
}

int draft_resolve(struct draft *d, const char *path, struct resolved *ret, struct error *err)
{
    if (path_resolve(d->arena, path, ret, err) < 0)
        return err->code;
    const struct link *tainted = ret->missing ? NULL : draft_tainted_link(d, ret);
    if (tainted)
        explain_distrust(d, tainted->path);
    if (tainted || (!ret->missing && draft_is_reserved(ret->path)))
        ret->missing = EPERM;
    return 0;
}

const char *draft_windows_drive(const struct draft *d, const char *path)
{
    for (size_t i = 0; i < d->windows_drives.len; i++) {
        const char *drive = d->windows_drives.items[i];
        if (path_within(path, drive) || path_within(drive, path))
            return drive;
    }
    return NULL;
}

bool draft_is_too_wide(const struct draft *d, const char *path)
{
    const struct request *r = d->request;

    return path_within(r->places->real_home, path) || path_within(r->workspace->root, path) ||
           text_among(path, "/tmp /var /var/tmp /var/lib /run /mnt /media /srv /home") ||
           draft_windows_drive(d, path);
}

static int offer(struct draft *d, const struct managed *ceiling, const char *path, const char *rule,
                 struct error *err)
{
    struct resolved r;

    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (r.missing || !(S_ISDIR(r.st.st_mode) || S_ISREG(r.st.st_mode)) || draft_is_too_wide(d, r.path) ||
        managed_forbids_path(ceiling, KEY_READ, r.path))
        return 0;
    if (draft_links(d, &r, err) < 0)
        return err->code;
    return draft_mount(d, (struct mount){ MOUNT_HOST, r.path, .rule = rule }, err);
}

int draft_offer(struct draft *d, const char *path, const char *rule, struct error *err)
{
    return offer(d, d->plan.managed, path, rule, err);
}

int draft_offer_fixed(struct draft *d, const char *path, const char *rule, struct error *err)
{
    return offer(d, NULL, path, rule, err);
}

int draft_cover_later(struct draft *d, enum cover_kind kind, const char *path, const char *rule,
                      struct error *err)
{
    struct cover *c = path && rule ? LIST_PUSH(d->arena, &d->to_cover) : NULL;

    if (!c)
        return error_nomem(err);
    *c = (struct cover){ kind, path, .rule = rule };
    return 0;
}

int draft_generate(struct draft *d, const char *name, const struct buf *content, struct error *err)
{
    if (buf_check(content, err) < 0)
        return err->code;

    const char *copy = arena_copy(d->arena, buf_slice(content));
    struct generated *g = name && copy ? LIST_PUSH(d->arena, &d->plan.files) : NULL;
    if (!g)
        return error_nomem(err);
    *g = (struct generated){ name, slice_from(copy, content->len) };
    return 0;
}

static int compare_mounts(const void *left, const void *right)
{
    const struct mount *a = left, *b = right;
    int order = path_compare(a->path, b->path);

    if (order == 0)
        order = (int)a->kind - (int)b->kind;
    if (order == 0)
        order = (int)b->layered - (int)a->layered;
    if (order == 0)
        order = b->writable - a->writable;
    return order != 0 ? order : b->asked_for - a->asked_for;
}

static bool adds_nothing(const struct mount *m, const struct mount *around)
{
    if (!around || around->kind != MOUNT_HOST || m->layered)
        return false;
    if (m->kind != MOUNT_HOST)
        return m->kind == MOUNT_LINK;
    return around->writable || !(m->writable || (m->asked_for && around->public_only));
}

void draft_settle_mounts(struct draft *d)
{
    struct mount *all = d->plan.mounts.items;
    size_t len = d->plan.mounts.len;

    qsort(all, len, sizeof *all, compare_mounts);
    d->plan.mounts.len = 0;
    for (size_t i = 0; i < len; i++) {
        const struct mount *last = d->plan.mounts.len > 0 ? &all[d->plan.mounts.len - 1] : NULL;
        if (!(last && text_is(last->path, all[i].path)) &&
            !adds_nothing(&all[i], plan_mount_at(&d->plan, all[i].path)))
            all[d->plan.mounts.len++] = all[i];
    }
}
