/* What git obeys in a git directory, and wherever that directory's configuration points. */
#include "sandbox/covers.h"

#include "base/file.h"
#include "base/shortage.h"
#include "base/text.h"
#include "workspace/git/git_targets.h"
#include "workspace/guarded.h"

static const char leads_rule[] = "guarded: it leads git to the repository";

/* Where git runs hooks, and so where a relative core.hooksPath starts. */
static const char *work_tree_of(const struct draft *d, const char *git_dir)
{
    const struct workspace *w = d->request->workspace;

    if (w->git_common && text_is(git_dir, w->git_common))
        return w->root;
    return text_is(path_name(git_dir), ".git") ? path_parent(d->arena, git_dir) : git_dir;
}

static int guard_named_by_config(struct draft *d, const char *dir, const char *work_tree, struct error *err)
{
    struct strings targets = { 0 };

    if (git_targets(d->arena, dir, work_tree, d->request->places->home, &targets, err) < 0)
        return err->code;
    for (size_t i = 0; i < targets.len; i++)
        if (cover_through_links(d, COVER_GUARD, targets.items[i], git_targets_rule, err) < 0)
            return err->code;
    return 0;
}

/* One that is not there is the sweep's, which lets some of them stay. */
static int guard_name(struct draft *d, const char *path, const char *reason, struct error *err)
{
    struct stat st;

    if (!path)
        return error_nomem(err);
    if (shortage_note(lstat(path, &st)) < 0 && errno != EACCES) {
        const char *folder = path_parent(d->arena, path);
        if (folder && !(shortage_note(lstat(folder, &st)) == 0 && S_ISLNK(st.st_mode)))
            return 0;
    }
    if (cover_is_disputed(d, &(struct finding){ FOUND_GUARDED, path }))
        return 0;
    return cover_through_links(d, COVER_GUARD, path, reason, err);
}

int cover_git_directory(struct draft *d, const char *dir, struct error *err)
{
    static const char shape[] = "a repository is recognised by it";
    struct slice name;

    if (strings_add(d->arena, &d->plan.outset.repositories, dir, err) < 0)
        return err->code;
    for (size_t i = 0; i < n_guarded; i++)
        for (struct slice rest = slice_of(guarded[i].names);
             guarded[i].where == GUARDED_IN_GIT && slice_next_field(&rest, ' ', &name);)
            if (guard_name(d, path_join(d->arena, dir, arena_copy(d->arena, name)), guarded[i].reason, err) <
                0)
                return err->code;
    if (cover_through_links(d, COVER_PIN, path_join(d->arena, dir, "objects"), shape, err) < 0 ||
        cover_through_links(d, COVER_PIN, path_join(d->arena, dir, "refs"), shape, err) < 0)
        return err->code;
    return guard_named_by_config(d, dir, work_tree_of(d, dir), err);
}

/* The search finds a git directory only where it looks, and only if one is there yet. */
int cover_git_link(struct draft *d, const char *path, struct error *err)
{
    struct resolved r;

    if (path_resolve(d->arena, path, &r, err) < 0 ||
        cover_through_links(d, COVER_PIN, path, leads_rule, err) < 0)
        return err->code;
    if (r.missing || !S_ISDIR(r.st.st_mode))
        return cover_through_links(d, COVER_GUARD, path, leads_rule, err);

    const struct mount *m = plan_mount_at(&d->plan, r.path);
    const char *inner = path_join(d->arena, r.path, "config");
    if (!inner)
        return error_nomem(err);
    if (!m || m->kind != MOUNT_HOST || !m->writable || finder_reaches(m->path, inner))
        return 0;
    return cover_git_directory(d, r.path, err);
}

int cover_git_pointer(struct draft *d, const char *file, struct error *err)
{
    const char *work_tree = path_parent(d->arena, file), *dir, *common;

    if (cover_add(d, COVER_GUARD, file, leads_rule, err) < 0 ||
        workspace_read_pointer(d->arena, file, "gitdir: ", &dir, err) < 0)
        return err->code;
    if (!dir)
        return 0;
    if (workspace_read_pointer(d->arena, path_join(d->arena, dir, "commondir"), "", &common, err) < 0 ||
        cover_git_link(d, dir, err) < 0 || guard_named_by_config(d, dir, work_tree, err) < 0)
        return err->code;
    return common ? guard_named_by_config(d, common, work_tree, err) : 0;
}
