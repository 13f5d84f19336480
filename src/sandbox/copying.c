/* Which guarded and masked paths get a private copy to write to. The rest stay read-only. */
#include "sandbox/covers.h"

#include "base/file.h"
#include "base/text.h"
#include "workspace/copies/copies.h"
#include "workspace/search/walk.h"

struct size {
    size_t entries;
    off_t bytes;
};

static int add_size(void *context, struct visit *v, struct error *err)
{
    struct size *size = context;
    struct stat st;

    v->descend = 1;
    if (v->type == DT_REG &&
        fstatat(v->dir, v->dir == AT_FDCWD ? v->path : v->name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        size->bytes += st.st_size;
    if (++size->entries > COPY_ENTRIES_MAX || size->bytes > COPY_SIZE_MAX)
        return error_set(err, -E2BIG, "it is too large");
    return 0;
}

static int refuse_locked(void *context, const char *path, struct error *err)
{
    (void)context;
    return error_set(err, -EACCES, "%s is locked", path);
}

static bool holds_a_mount(const struct plan *p, const char *dir)
{
    for (size_t i = 0; i < p->mounts.len; i++)
        if (p->mounts.items[i].kind != MOUNT_LINK && path_within(p->mounts.items[i].path, dir) &&
            !text_is(p->mounts.items[i].path, dir))
            return true;
    return false;
}

/* Nobody expects a sandbox to propose changes to these. */
static bool is_not_for_editing(const struct draft *d, const struct cover *c)
{
    const struct request *r = d->request;

    return text_starts(c->rule, "workspace: ") || text_ends(c->rule, "it is paddock itself") ||
           strings_have(&r->executables, c->path) ||
           (!path_within(c->path, r->workspace->root) &&
            (text_ends(c->rule, "paddock's policy") || strings_have(&r->policy->files, c->path)));
}

static enum copy_kind kind_of(struct arena *a, const struct cover *c)
{
    const char *dir = text_is(path_name(c->path), "config") ? path_parent(a, c->path) : NULL;

    if (c->kind == COVER_REPLACE)
        return COPY_MASKED;
    return dir && !text_starts(c->rule, "guard: ") && workspace_is_git_directory(AT_FDCWD, dir) ? COPY_CONFIG
                                                                                                : COPY_PLAIN;
}

static bool wants_copy(const struct draft *d, const struct cover *c)
{
    if (c->kind != COVER_GUARD && !(c->stand_in && c->stand_in->masking))
        return false;

    const struct mount *m = plan_mount_at(&d->plan, c->path);
    return m && m->kind == MOUNT_HOST && m->writable && m->layered != LAYERED_CLONE &&
           !is_not_for_editing(d, c) && !holds_a_mount(&d->plan, c->path);
}

int cover_choose_copies(struct draft *d, struct error *err)
{
    const char *read_only = NULL;
    size_t entries = 0;

    for (size_t i = 0; i < d->plan.covers.len && entries < COPIES_ENTRIES_MAX; i++) {
        struct cover *c = &d->plan.covers.items[i];
        struct size size = { 0 };

        if (read_only && path_within(c->path, read_only))
            continue;
        if (!wants_copy(d, c) ||
            walk(&(struct walker){ add_size, refuse_locked, &size }, c->path, 0, err) < 0) {
            read_only = c->kind == COVER_GUARD ? c->path : read_only;
            continue;
        }
        entries += size.entries;
        c->copy_kind = kind_of(d->arena, c);
        if (!(c->copy = copy_name(d->arena, c->path, c->copy_kind)))
            return error_nomem(err);
    }
    return 0;
}
