/* Files in a git directory that git obeys, but that get no cover: they are rare, or git writes them itself.
 */
#include "workspace/search/sweep_state.h"

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "workspace/unlock.h"

static bool has_exec_line(struct slice todo)
{
    for (struct slice line; slice_next_field(&todo, '\n', &line);) {
        line = slice_trim(line);
        if ((slice_skip(&line, "exec") || slice_skip(&line, "x")) && line.len > 0 && line.ptr[0] <= ' ')
            return true;
    }
    return false;
}

/* git runs "git-merge-" and the name, which with a slash is a file in the work tree. */
static bool may_name_a_path(struct slice text)
{
    return slice_has(text, '/');
}

static const struct order {
    const char *folder, *name;        /* no name: every file in it */
    bool (*is_harmful)(struct slice); /* NULL: whatever it says */
    const char *reason;
} orders[] = {
    { "remotes", NULL, NULL, "guarded: git takes a remote's address from it" },
    { "branches", NULL, NULL, "guarded: git takes a remote's address from it" },

    /* These are judged only at the end, so that `git rebase --exec` works inside. */
    { "rebase-merge", "git-rebase-todo", has_exec_line,
      "guarded: git rebase --continue runs its exec lines" },
    { "rebase-merge", "strategy", may_name_a_path, "guarded: git rebase --continue runs its strategy" },
    { "sequencer", "opts", may_name_a_path, "guarded: git cherry-pick --continue runs its strategy" },
};

struct folder {
    const char *path;
    int fd;
    bool is_old; /* it was there, with the same names, when the run began */
};

static int judge(struct sweep *s, const struct order *o, const struct folder *f, const char *name,
                 struct error *err)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);
    struct stat st;

    if (shortage_note(fstatat(f->fd, name, &st, AT_SYMLINK_NOFOLLOW)) < 0)
        return 0;
    if (S_ISREG(st.st_mode) && f->is_old && st.st_ctime < s->outset->since)
        return 0;

    /* By another name, it could be written once it has been judged. */
    if (S_ISREG(st.st_mode) && st.st_nlink == 1 && o->is_harmful && tree_read(f->fd, name, &text, err) == 0 &&
        !o->is_harmful(buf_slice(&text)))
        return 0;
    return sweep_hold_outright(s, path_join(s->scratch, f->path, name), o->reason, err);
}

static int sweep_order(struct sweep *s, const struct order *o, int git_dir, const char *dir,
                       struct error *err)
{
    AUTO_FD fd = shortage_note(openat(git_dir, o->folder, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    AUTO_UNLOCK unlocked = unlock(fd);
    struct stat st;

    if (fd < 0 || shortage_note(fstat(fd, &st)) < 0)
        return 0;

    struct folder f = { path_join(s->scratch, dir, o->folder), fd,
                        st.st_ctime < s->outset->since && outset_lists(&s->outset->repositories, dir) };
    if (!S_ISDIR(st.st_mode))
        return f.is_old ? 0 : sweep_hold(s, f.path, o->reason, err);
    if (o->name)
        return judge(s, o, &f, o->name, err);

    AUTO_DIR listing = dir_open(fd, ".");
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (judge(s, o, &f, e->d_name, err) < 0)
            return err->code;
    return errno && errno != ENOENT && errno != EACCES ? error_sys(err, "cannot list %s/%s", dir, o->folder)
                                                       : 0;
}

int sweep_orders(struct sweep *s, int git_dir, const char *dir, struct error *err)
{
    for (const struct order *o = orders; o < orders + COUNT(orders); o++)
        if ((s->others || !o->name) && sweep_order(s, o, git_dir, dir, err) < 0)
            return err->code;
    return 0;
}
