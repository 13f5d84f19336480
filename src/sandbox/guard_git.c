/* What git obeys in a git directory, and wherever that directory's configuration points. */
#include "sandbox/covers.h"

#include "base/file.h"
#include "base/text.h"
#include "workspace/gitconfig.h"
#include "workspace/guarded.h"

enum { CONFIG_FILES_MAX = 32 };

static const char rule[] = "guarded: git's configuration points to it";

/* Where git runs hooks, and so where a relative core.hooksPath starts. */
static const char *work_tree_of(const struct draft *d, const char *git_dir)
{
    const struct workspace *w = d->request->workspace;

    if (w->git_common && text_is(git_dir, w->git_common))
        return w->root;
    return text_is(path_name(git_dir), ".git") ? path_parent(d->arena, git_dir) : git_dir;
}

/* Adds the files that `file` includes to `files`. */
static int follow_config(struct draft *d, const char *file, const char *work_tree, struct strings *files,
                         struct error *err)
{
    const char *home = d->request->places->home;
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };

    /* git refuses what we cannot read or parse, and then obeys nothing that it names. */
    if ((file_read(AT_FDCWD, file, &text, err) < 0 ||
         gitconfig_parse(d->arena, buf_slice(&text), &config, err) < 0) &&
        err->code == -ENOMEM)
        return err->code;
    for (size_t i = 0; i < config.len; i++) {
        const struct git_setting *s = &config.items[i];
        bool includes = git_setting_includes(s);
        if (!(includes || git_setting_is(s, "core", "hookspath") || git_setting_is(s, "core", "fsmonitor")) ||
            !*s->value)
            continue;
        const char *path =
            path_expand(d->arena, s->value, includes ? path_parent(d->arena, file) : work_tree, home);
        if (cover_through_links(d, COVER_GUARD, path, rule, err) < 0 ||
            (includes && strings_add(d->arena, files, path, err) < 0))
            return err->code;
    }
    return 0;
}

static int guard_named_by_config(struct draft *d, const char *dir, const char *work_tree, struct error *err)
{
    struct strings files = { 0 };

    if (strings_add(d->arena, &files, path_join(d->arena, dir, "config"), err) < 0 ||
        strings_add(d->arena, &files, path_join(d->arena, dir, "config.worktree"), err) < 0)
        return err->code;
    for (size_t i = 0; i < files.len; i++) {
        if (i == CONFIG_FILES_MAX)
            return error_set(err, -ELOOP, "%s/config includes more than %d files. Break the cycle", dir,
                             CONFIG_FILES_MAX);
        if (follow_config(d, files.items[i], work_tree, &files, err) < 0)
            return err->code;
    }
    return 0;
}

int cover_git_directory(struct draft *d, const char *dir, struct error *err)
{
    static const char shape[] = "a repository is recognised by it";
    struct slice name;

    for (size_t i = 0; i < n_guarded; i++)
        for (struct slice rest = slice_of(guarded[i].names);
             guarded[i].where == GUARDED_IN_GIT && slice_next_field(&rest, ' ', &name);)
            if (cover_through_links(d, COVER_GUARD, path_join(d->arena, dir, arena_copy(d->arena, name)),
                                    guarded[i].reason, err) < 0)
                return err->code;
    if (cover_through_links(d, COVER_PIN, path_join(d->arena, dir, "objects"), shape, err) < 0 ||
        cover_through_links(d, COVER_PIN, path_join(d->arena, dir, "refs"), shape, err) < 0)
        return err->code;
    return guard_named_by_config(d, dir, work_tree_of(d, dir), err);
}

int cover_git_pointer(struct draft *d, const char *file, struct error *err)
{
    const char *work_tree = path_parent(d->arena, file), *dir, *common;

    if (cover_add(d, COVER_GUARD, file, "guarded: it leads git to the repository", err) < 0 ||
        workspace_read_pointer(d->arena, file, "gitdir: ", &dir, err) < 0)
        return err->code;
    if (!dir)
        return 0;
    if (workspace_read_pointer(d->arena, path_join(d->arena, dir, "commondir"), "", &common, err) < 0 ||
        guard_named_by_config(d, dir, work_tree, err) < 0)
        return err->code;
    return common ? guard_named_by_config(d, common, work_tree, err) : 0;
}
