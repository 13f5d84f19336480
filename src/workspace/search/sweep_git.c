/* Lets a repository that the workload makes go on working, less whatever would have the host's git run code.
 */
#include "workspace/search/sweep_state.h"

#include <limits.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "workspace/git/git_targets.h"
#include "workspace/guarded.h"
#include "workspace/unlock.h"
#include "workspace/workspace.h"

static const char pointer_rule[] = "guarded: it leads git to the repository";

static bool is_in_shape(const char *dir)
{
    return workspace_is_git_directory(AT_FDCWD, dir) || workspace_is_linked_directory(dir);
}

/* The text of a small regular file, less its line end; or NULL. At the end, one with another name counts as
 * none, since a later run could write it by that name. */
static const char *read_pointer(struct sweep *s, const char *path)
{
    AUTO_BUF text = BUF_INIT(PATH_MAX);
    struct error ignored;
    struct stat st;

    if (shortage_note(lstat(path, &st)) < 0 || !S_ISREG(st.st_mode) ||
        file_read_direct(path, &text, &st, &ignored) < 0 || (s->others && st.st_nlink > 1))
        return NULL;
    if (text.len > 0 && text.data[text.len - 1] == '\n')
        buf_truncate(&text, text.len - 1);

    /* git and we must read the same path in it. */
    struct slice line = buf_slice(&text);
    return slice_trim(line).len != line.len || slice_has(line, '\n') || slice_has(line, 0)
               ? NULL
               : arena_copy(s->scratch, line);
}

/* Where `text` leads from `dir`; NULL if a link could change that. A ".." after a name could, too. */
static const char *destination(struct sweep *s, const char *dir, const char *text)
{
    struct slice rest = slice_of(text);
    struct error ignored;
    struct resolved r;

    while (slice_skip(&rest, "../"))
        continue;
    if (slice_contains(rest, slice_of("/../")) || (rest.len > 2 && text_ends(text, "/..")) ||
        path_resolve(s->scratch, text[0] == '/' ? text : path_join(s->scratch, dir, text), &r, &ignored) < 0)
        return NULL;
    return r.links.len == 0 && (!r.missing || r.missing == ENOENT) ? r.path : NULL;
}

/* Whether a git directory there is one that is judged, and belongs with `from`. */
static bool is_ours(struct sweep *s, const char *git_dir, const char *from)
{
    const struct outset *b = s->outset;
    const char *root = outset_root(b, git_dir), *inner = path_join(s->scratch, git_dir, "config");

    return root && inner && finder_reaches(root, inner) && !outset_lists_above(&b->covered, git_dir) &&
           (root == outset_root(b, from) || (*b->git_common && path_within(git_dir, b->git_common)));
}

static bool is_harmless_commondir(struct sweep *s, const char *dir, const char *text)
{
    const char *worktrees = path_parent(s->scratch, dir), *common = path_parent(s->scratch, worktrees);

    return common && text && (!*text || text_is(text, "../..")) &&
           text_is(path_name(worktrees), "worktrees") && workspace_is_git_directory(AT_FDCWD, common) &&
           is_ours(s, common, dir);
}

/* `git worktree remove` and `repair` change what it names. A worktree in the private /tmp is not there, and
 * one that the user adds elsewhere points back, though only a moment later. */
static bool is_harmless_gitdir(struct sweep *s, const char *dir, const char *text)
{
    struct error ignored;
    struct resolved there;
    const char *back;

    if (!text || !*text || !s->others)
        return text != NULL;

    const char *pointer = destination(s, dir, text), *work_tree = path_parent(s->scratch, pointer);
    if (!work_tree || outset_root(s->outset, work_tree) || !file_exists(AT_FDCWD, work_tree))
        return work_tree != NULL;
    return workspace_read_pointer(s->scratch, pointer, "gitdir: ", &back, &ignored) == 0 && back &&
           path_resolve(s->scratch, back, &there, &ignored) == 0 && text_is(there.path, dir);
}

/* git copies its samples into every repository, and runs none. */
static int sweep_hooks(struct sweep *s, int git_dir, const char *path, const char *reason, struct error *err)
{
    AUTO_FD hooks = shortage_note(openat(git_dir, "hooks", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    AUTO_UNLOCK unlocked = unlock(hooks);
    AUTO_DIR listing = hooks < 0 ? NULL : dir_open(hooks, ".");

    if (!listing)
        return sweep_hold(s, path, reason, err);
    for (struct dirent *e; (e = dir_next(listing));)
        if ((e->d_type != DT_REG || !text_ends(e->d_name, ".sample")) &&
            sweep_hold(s, path_join(s->scratch, path, e->d_name), reason, err) < 0)
            return err->code;
    return errno ? error_sys(err, "cannot list %s", path) : 0;
}

static int sweep_name(struct sweep *s, int git_dir, const char *dir, const char *name, const char *reason,
                      struct error *err)
{
    const char *path = path_join(s->scratch, dir, name), *parent = path_parent(s->scratch, path);
    struct stat st;

    if (!parent)
        return error_nomem(err);
    if (sweep_is_known(s, path))
        return 0;

    AUTO_FD folder = text_is(parent, dir)
                         ? -1
                         : shortage_note(openat(git_dir, path_name(parent), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    AUTO_UNLOCK unlocked = unlock(folder);
    if (folder >= 0 && shortage_note(fstat(folder, &st)) == 0 && S_ISLNK(st.st_mode))
        return sweep_hold(s, parent, reason, err);
    if (!file_exists(git_dir, name))
        return 0;
    if (text_is(name, "hooks"))
        return sweep_hooks(s, git_dir, path, reason, err);

    /* These may stay, and so their later writes matter. */
    if (text_among(name, "config config.worktree commondir gitdir")) {
        sweep_watch(s, dir, FOR_WRITES, NULL);
        if (sweep_tolerate(s, dir, err) < 0)
            return err->code;
    }
    if (text_starts(name, "config"))
        return sweep_config(s, git_dir, path, reason, err);
    if ((text_is(name, "commondir") && is_harmless_commondir(s, dir, read_pointer(s, path))) ||
        (text_is(name, "gitdir") && is_harmless_gitdir(s, dir, read_pointer(s, path))))
        return 0;
    return sweep_hold(s, path, reason, err);
}

/* An earlier run can get any file covered, say by linking .env to it. What is covered is not judged, so no
 * repository may be built around it. */
static bool is_built_around_covers(struct sweep *s, const char *dir)
{
    const struct outset *b = s->outset;
    struct slice name;

    if (outset_lists(&b->repositories, dir))
        return false;
    for (struct slice rest = slice_of("hooks config config.worktree commondir gitdir info modules worktrees "
                                      "remotes branches rebase-merge sequencer");
         slice_next_field(&rest, ' ', &name);) {
        const char *path = path_join(s->scratch, dir, arena_copy(s->scratch, name));
        if (!path || outset_lists_beneath(&b->covered, path) || outset_lists_beneath(&b->pinned, path))
            return true;
    }
    return false;
}

static int take_apart(struct sweep *s, const char *dir, struct error *err)
{
    static const char *const shape[] = { "HEAD", "commondir", "objects", "refs" };

    for (size_t i = 0; i < COUNT(shape); i++)
        if (sweep_hold_outright(s, path_join(s->scratch, dir, shape[i]),
                                "guarded: it would make a repository of files that are hidden or guarded",
                                err) < 0)
            return err->code;
    return 0;
}

int sweep_git_directory(struct sweep *s, const char *dir, struct error *err)
{
    AUTO_FD git_dir = file_open_direct(AT_FDCWD, dir, O_PATH | O_DIRECTORY);
    AUTO_UNLOCK unlocked = unlock(git_dir >= 0 && faccessat(git_dir, ".", X_OK, 0) < 0 ? git_dir : -1);
    struct slice name;

    s->locked_out |= git_dir < 0 && errno == EACCES;
    if (git_dir < 0 || !outset_root(s->outset, dir) || outset_lists_above(&s->outset->covered, dir))
        return 0;
    if (is_built_around_covers(s, dir))
        return take_apart(s, dir, err);
    for (size_t i = 0; i < n_guarded; i++) {
        for (struct slice rest = slice_of(guarded[i].names);
             guarded[i].where == GUARDED_IN_GIT && slice_next_field(&rest, ' ', &name);)
            if (sweep_name(s, git_dir, dir, arena_copy(s->scratch, name), guarded[i].reason, err) < 0)
                sweep_fail(s, err);
    }
    return sweep_orders(s, git_dir, dir, err);
}

/* A relative core.hooksPath of the user's names another folder in each work tree. *ret: all is well. */
static int await_targets(struct sweep *s, const char *git_dir, const char *work_tree, bool *ret,
                         struct error *err)
{
    const char *common = path_parent(s->scratch, path_parent(s->scratch, git_dir));
    struct strings targets = { 0 };

    if (!common)
        return error_nomem(err);
    if (!workspace_is_linked_directory(git_dir))
        common = git_dir;
    if (outset_lists(&s->outset->repositories, common) &&
        git_targets(s->scratch, common, work_tree, s->places->home, &targets, err) < 0)
        return err->code;
    for (size_t i = 0; i < targets.len; i++) {
        struct resolved r;
        if (!path_within(targets.items[i], work_tree) || path_within(common, work_tree))
            continue;
        if (path_resolve(s->scratch, targets.items[i], &r, err) < 0)
            return err->code;

        const char *path = r.links.len > 0 ? r.links.items[0].path : r.path;
        if (!path_within(path, work_tree) || text_is(path, work_tree) || sweep_is_known(s, path))
            *ret &= !path_within(path, work_tree) && sweep_is_known(s, path);
        else if (sweep_await(s, path, git_targets_rule, err) < 0)
            return err->code;
    }
    return 0;
}

int sweep_git_pointer(struct sweep *s, const char *file, struct error *err)
{
    static const char prefix[] = "gitdir: ";
    const char *work_tree = path_parent(s->scratch, file);

    if (!work_tree)
        return error_nomem(err);
    sweep_watch(s, work_tree, FOR_WRITES, NULL);

    /* git writes the pointer first, and then gives the directory its shape. */
    const char *text = read_pointer(s, file);
    const char *git_dir =
        text && text_starts(text, prefix) ? destination(s, work_tree, text + strlen(prefix)) : NULL;
    bool harmless =
        (text && !*text) || (git_dir && is_ours(s, git_dir, file) && (!s->others || is_in_shape(git_dir)));

    if (harmless && git_dir && await_targets(s, git_dir, work_tree, &harmless, err) < 0)
        return err->code;
    return harmless ? sweep_tolerate(s, file, err) : sweep_hold(s, file, pointer_rule, err);
}

const char *sweep_git_concerned(struct sweep *s, const char *dir, const char *name)
{
    if (text_among(path_name(dir), "hooks info remotes branches")) {
        const char *parent = path_parent(s->scratch, dir);
        if (parent && (text_is(path_name(parent), ".git") || is_in_shape(parent)))
            return parent;
    }
    if (!text_among(name,
                    "HEAD objects refs hooks info remotes branches config config.worktree commondir gitdir"))
        return NULL;
    return text_is(path_name(dir), ".git") || is_in_shape(dir) ? dir : NULL;
}
