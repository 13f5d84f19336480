#include "workspace/workspace.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "workspace/git/gitconfig.h"

bool workspace_is_git_directory(int dir, const char *path)
{
    AUTO_FD fd = shortage_note(openat(dir, path, O_PATH | O_DIRECTORY | O_CLOEXEC));

    /* git insists on HEAD. We do not: a workload can remove it, and put it back in the next run. */
    return fd >= 0 && file_exists(fd, "objects") && file_exists(fd, "refs") &&
           (file_exists(fd, "HEAD") || (file_exists(fd, "config") && !file_is_directory(fd, "config")));
}

bool workspace_is_linked_directory(const char *path)
{
    AUTO_FD fd = shortage_note(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));

    return fd >= 0 && file_exists(fd, "commondir") && (file_exists(fd, "gitdir") || file_exists(fd, "HEAD"));
}

int workspace_read_pointer(struct arena *a, const char *file, const char *prefix, const char **ret,
                           struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(PATH_MAX);

    *ret = NULL;
    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &bytes, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;

    struct slice text = slice_trim(buf_slice(&bytes));
    if (!slice_skip(&text, prefix) || text.len == 0 || slice_has(text, 0))
        return 0;
    *ret = text.ptr[0] == '/' ? arena_copy(a, text) : path_join(a, path_parent(a, file), arena_copy(a, text));
    return *ret ? 0 : error_nomem(err);
}

/* A link on the way could have been planted to make a stranger's pointer lead here, but only in the
 * stranger's own tree; so it is the destination that counts. */
static int leads_to(struct arena *a, const char *path, const char *wanted, bool *ret, struct error *err)
{
    struct resolved r;

    if (path_resolve(a, path, &r, err) < 0)
        return err->code;
    *ret = !r.missing && text_is(r.path, wanted);
    return 0;
}

/* A linked worktree's git directory is COMMON/worktrees/NAME, and its `gitdir` names our .git. */
static int accept_worktree(struct arena *a, struct workspace *w, const char *git_dir, struct error *err)
{
    const char *worktrees = path_parent(a, git_dir), *common = path_parent(a, worktrees), *back;
    bool points_back = false;

    if (!common)
        return error_nomem(err);
    if (!text_is(path_name(worktrees), "worktrees") || !workspace_is_git_directory(AT_FDCWD, common))
        return 0;
    if (workspace_read_pointer(a, path_join(a, git_dir, "gitdir"), "", &back, err) < 0 ||
        (back && leads_to(a, path_parent(a, back), w->root, &points_back, err) < 0))
        return err->code;
    if (points_back)
        w->git_common = common;
    return 0;
}

/* A submodule's git directory names its work tree in core.worktree. */
static int accept_submodule(struct arena *a, struct workspace *w, const char *git_dir, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    const char *file = path_join(a, git_dir, "config");
    struct gitconfig config = { 0 };
    bool points_back = false;

    if (!file)
        return error_nomem(err);
    if (!workspace_is_git_directory(AT_FDCWD, git_dir))
        return 0;
    if (file_read(AT_FDCWD, file, &text, err) < 0 || gitconfig_parse(a, buf_slice(&text), &config, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    for (size_t i = 0; i < config.len; i++) {
        const char *value = config.items[i].value;
        if (git_setting_is(&config.items[i], "core", "worktree") &&
            leads_to(a, value[0] == '/' ? value : path_join(a, git_dir, value), w->root, &points_back, err) <
                0)
            return err->code;
    }
    if (points_back)
        w->git_common = git_dir;
    return 0;
}

static int find_git_directory(struct arena *a, struct workspace *w, const char *dot_git, struct error *err)
{
    struct resolved r;
    const char *named;

    if (workspace_read_pointer(a, dot_git, "gitdir: ", &named, err) < 0 ||
        path_resolve(a, named ? named : dot_git, &r, err) < 0)
        return err->code;
    if (r.missing || !S_ISDIR(r.st.st_mode))
        return 0;
    if (path_within(r.path, w->root)) {
        w->git_common = w->git_dir = r.path;
        return 0;
    }
    if (accept_worktree(a, w, r.path, err) < 0 || (!w->git_common && accept_submodule(a, w, r.path, err) < 0))
        return err->code;
    if (w->git_common)
        w->git_dir = r.path;
    else
        w->refused = r.path;
    return 0;
}

static bool is_mine(const char *path)
{
    struct stat st;

    return shortage_note(lstat(path, &st)) == 0 && st.st_uid == geteuid();
}

static int identify(struct arena *a, struct workspace *w, struct error *err)
{
    const char *dot_git = path_join(a, w->root, ".git");

    if (!dot_git)
        return error_nomem(err);
    if (is_mine(dot_git) && find_git_directory(a, w, dot_git, err) < 0)
        return err->code;

    /* Not the git directory itself, so that `git init` does not change who a directory is. */
    if (!w->git_common || path_within(w->git_common, w->root))
        w->identity = w->root;
    else
        w->identity =
            text_is(path_name(w->git_common), ".git") ? path_parent(a, w->git_common) : w->git_common;
    return w->identity ? 0 : error_nomem(err);
}

int workspace_find(struct arena *a, const char *cwd, const char *home, struct workspace *ret,
                   struct error *err)
{
    bool found = false;

    *ret = (struct workspace){ .cwd = cwd, .root = cwd };

    /* The search stops short of the home, so that a dotfiles repository does not swallow every
     * directory in it; and, as in git, someone else's /tmp/.git does not count. */
    for (const char *dir = cwd; !path_within(home, dir);) {
        const char *candidate = path_join(a, dir, ".git"), *parent = path_parent(a, dir);
        if (!candidate || !parent)
            return error_nomem(err);
        if (!found && is_mine(candidate)) {
            found = true;
            ret->root = dir;
            ret->outer = (struct strings){ 0 };
        } else if (dir != cwd && is_mine(dir) && strings_add(a, &ret->outer, dir, err) < 0) {
            return err->code;
        }
        dir = parent;
    }
    for (size_t i = 0; i < ret->outer.len; i++) {
        struct workspace outer = { .root = ret->outer.items[i] };
        if (identify(a, &outer, err) < 0 || strings_add(a, &ret->outer_identities, outer.identity, err) < 0)
            return err->code;
    }
    return identify(a, ret, err);
}
