/* The configuration of a repository that the workload made keeps its harmless settings, and no other. */
#include "workspace/search/sweep_state.h"

#include <stdio.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "workspace/git/config_merge.h"
#include "workspace/git/harmless.h"
#include "workspace/git/remotes.h"
#include "workspace/held.h"
#include "workspace/unlock.h"
#include "workspace/workspace.h"

enum { ROUNDS_MAX = 8 };

struct filtering {
    struct sweep *sweep;
    int git_dir;
    const char *path, *reason;
    struct buf left, taken;
    bool whole; /* nothing is to be taken */
};

static void filtering_free(struct filtering *f)
{
    buf_free(&f->left);
    buf_free(&f->taken);
}

/* A submodule's git directory names its work tree, which names it in turn. */
static bool names_own_work_tree(const struct filtering *f, const struct git_setting *setting)
{
    struct arena *a = f->sweep->scratch;
    const char *dir = path_parent(a, f->path), *back;
    struct resolved there, here;
    struct error ignored;

    if (!git_setting_is(setting, "core", "worktree") ||
        path_resolve(a, setting->value[0] == '/' ? setting->value : path_join(a, dir, setting->value), &there,
                     &ignored) < 0 ||
        there.links.len > 0 || !outset_root(f->sweep->outset, there.path) ||
        workspace_read_pointer(a, path_join(a, there.path, ".git"), "gitdir: ", &back, &ignored) < 0 ||
        !back || path_resolve(a, back, &here, &ignored) < 0)
        return false;
    return text_is(here.path, dir) &&
           finder_reaches(outset_root(f->sweep->outset, there.path), path_join(a, there.path, ".git"));
}

/* Fetching from a path runs nothing there, and a clone from one reads its address back. Pushing runs the
 * hooks, so in the end it must lead to a repository that no workload has had to itself. */
static bool names_local_repository(const struct filtering *f, const struct git_setting *setting)
{
    struct git_setting as_server = *setting;
    struct slice path = slice_of(setting->value ? setting->value : "");
    struct error ignored;
    struct resolved r;

    as_server.value = "host:path";
    slice_skip(&path, "file://");
    if (!harmless_is_address(setting) || !slice_skip(&path, "/") ||
        !harmless_setting(&as_server, &(struct gitconfig){ 0 }))
        return false;
    if (!f->sweep->others)
        return true;

    struct arena *a = f->sweep->scratch;
    if (path_resolve(a, (const char *)path.ptr - 1, &r, &ignored) < 0 || r.missing || r.links.len > 0)
        return false;
    const char *dot_git = path_join(a, r.path, ".git"), *root = outset_root(f->sweep->outset, r.path);
    return dot_git && finder_reaches(root ? root : "", dot_git) &&
           (file_exists(AT_FDCWD, dot_git) || workspace_is_git_directory(AT_FDCWD, r.path));
}

static int filter(struct filtering *f, struct slice text, struct error *err)
{
    struct arena *a = f->sweep->scratch;
    struct gitconfig all = { 0 }, addresses = { 0 };
    const struct git_setting *previous = NULL;

    filtering_free(f);
    f->whole = false;
    if (gitconfig_parse(a, text, &all, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    for (size_t i = 0; i < all.len; i++) {
        const struct git_setting *s = &all.items[i];
        if (!harmless_is_address(s) || !(harmless_setting(s, &addresses) || names_local_repository(f, s)))
            continue;
        struct git_setting *slot = LIST_PUSH(a, &addresses);
        if (!slot)
            return error_nomem(err);
        *slot = *s;
    }
    for (size_t i = 0; i < all.len; i++) {
        const struct git_setting *s = &all.items[i];
        if (!harmless_setting(s, &addresses) && !names_local_repository(f, s) && !names_own_work_tree(f, s)) {
            git_setting_write(s, &f->taken);
            continue;
        }
        if (!previous || !git_setting_same_section(previous, s))
            git_setting_write_header(s, &f->left);
        buf_add_text(&f->left, "\t");
        git_setting_write_assignment(s, &f->left);
        buf_add_text(&f->left, "\n");
        previous = s;
    }
    f->whole = f->taken.len == 0 && !slice_has(text, '\0');
    return buf_check(&f->taken, err) < 0 ? err->code : buf_check(&f->left, err);
}

static struct filtered *find_filtered(const struct filtering *f)
{
    for (size_t i = 0; i < f->sweep->filtered.len; i++)
        if (text_is(f->sweep->filtered.items[i].path, f->path))
            return &f->sweep->filtered.items[i];
    return NULL;
}

static int note_taken(const struct filtering *f, struct error *err)
{
    struct arena *a = f->sweep->arena;
    struct filtered *earlier = find_filtered(f);
    struct slice before = earlier ? earlier->taken : slice_of("");
    bool is_new = !slice_contains(before, buf_slice(&f->taken)) && before.len < GITCONFIG_BYTES_MAX;
    const char *path = arena_copy(a, slice_of(f->path)), *left = arena_copy(a, buf_slice(&f->left));
    const char *taken = arena_printf(a, "%.*s%s", SLICE_ARGS(before), is_new ? buf_text(&f->taken) : "");
    struct filtered *slot = !path || !left || !taken ? NULL
                            : earlier                ? earlier
                                                     : LIST_PUSH(a, &f->sweep->filtered);

    if (!slot)
        return error_nomem(err);
    *slot = (struct filtered){ path, slice_of(taken), slice_of(left), earlier != NULL };
    return 0;
}

/* git's own lock is not taken, since git would fail rather than wait for it. The files are exchanged instead,
 * so that if git has just put a newer one there, we get to see it. */
static int exchange(const struct filtering *f, const char *spare, struct error *err)
{
    const char *name = path_name(f->path);

    if (tree_remove(f->git_dir, spare, err) < 0)
        return err->code;
    AUTO_FD fd = openat(f->git_dir, spare, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int r =
        fd < 0 ? error_sys(err, "cannot rewrite %s", f->path) : fd_write_all(fd, buf_slice(&f->left), err);
    if (r == 0 && renameat2(f->git_dir, spare, f->git_dir, name, RENAME_EXCHANGE) < 0)
        r = error_sys(err, "cannot rewrite %s", f->path);
    if (r < 0)
        (void)unlinkat(f->git_dir, spare, 0);
    return r;
}

static bool read_regular(int dir, const char *name, struct buf *out, struct stat *st)
{
    AUTO_FD fd = tree_open_file(dir, name);
    struct error ignored;

    buf_free(out);
    return fd >= 0 && shortage_note(fstat(fd, st)) == 0 && fd_read_all(fd, out, &ignored) == 0;
}

static bool always(const void *context, const struct git_setting *address)
{
    (void)context, (void)address;
    return true;
}

static int replace(struct filtering *f, struct buf *text, struct error *err)
{
    AUTO_UNLOCK unlocked = unlock(f->git_dir);
    AUTO_BUF displaced = BUF_INIT(GITCONFIG_BYTES_MAX);
    char spare[32];
    struct stat st;

    text_format(spare, sizeof spare, "config.%d.paddock", getpid());
    struct hold h = { f->path, f->reason, f->git_dir, spare, BEFORE_UNKNOWN };
    for (int round = 0; round < ROUNDS_MAX; round++) {
        /* Without the exchange, the harmless settings go with the rest. */
        if (exchange(f, spare, err) < 0)
            return sweep_hold(f->sweep, f->path, f->reason, err);

        bool is_read = read_regular(f->git_dir, spare, &displaced, &st);
        bool is_same = is_read && displaced.len == text->len &&
                       memcmp(buf_text(&displaced), buf_text(text), text->len) == 0;
        if (is_same && round > 0) {
            (void)unlinkat(f->git_dir, spare, 0); /* our own of the round before */
            break;
        }

        /* git may have built on our version of the round before, which lacked its latest settings. */
        struct config_merge m = { buf_slice(text), buf_slice(&f->left), buf_slice(&displaced), always };
        if (is_read && round > 0 && config_merge(f->sweep->scratch, &m, err) < 0)
            return err->code;
        const char *newest = arena_copy(f->sweep->scratch, m.host);
        if (!newest)
            return error_nomem(err);

        /* What the next exchange should find. */
        buf_free(text);
        buf_add(text, buf_slice(&f->left));
        if (is_read && !is_same && filter(f, slice_from(newest, m.host.len), err) < 0)
            return err->code;
        if (is_read && f->whole)
            (void)unlinkat(f->git_dir, spare, 0);
        else if (sweep_hold_file(f->sweep, &h, err) < 0 || note_taken(f, err) < 0)
            return err->code;
        if (is_same || !is_read)
            break;
    }
    return 0;
}

/* The held version is to be the file as it is in the end, with all that was taken from it. */
static int gather(const struct filtering *f, struct buf *text, struct error *err)
{
    const struct filtered *earlier = find_filtered(f);

    if (!earlier || (!earlier->in_pieces && slice_is(earlier->left, buf_text(text))))
        return 0;
    buf_add(text, earlier->taken);
    return buf_check(text, err) < 0 ? err->code
                                    : sweep_hold_text(f->sweep, f->path, f->reason, buf_slice(text), err);
}

int sweep_config(struct sweep *s, int git_dir, const char *path, const char *reason, struct error *err)
{
    __attribute__((cleanup(filtering_free))) struct filtering f = {
        s, git_dir, path, reason, BUF_INIT(4 * GITCONFIG_BYTES_MAX), BUF_INIT(4 * GITCONFIG_BYTES_MAX)
    };
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct stat st;

    if (!read_regular(git_dir, path_name(path), &text, &st))
        return sweep_hold(s, path, reason, err);
    if (filter(&f, buf_slice(&text), err) < 0)
        return err->code;

    struct error unrecorded;
    if (remotes_record_new(s->scratch, s->places, path_parent(s->scratch, path), buf_slice(&text),
                           slice_of(""), &unrecorded) < 0)
        sweep_fail(s, &unrecorded);
    if (!f.whole && sweep_is_accepted(s, path, git_dir, reason))
        return 0;

    /* By another name it could be written unwatched, and also in a later run. */
    if ((!f.whole || st.st_nlink > 1) && replace(&f, &text, err) < 0)
        return err->code;
    return s->others && read_regular(git_dir, path_name(path), &text, &st) ? gather(&f, &text, err) : 0;
}
