#include "sandbox/linux/usher_copies.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/packet.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree.h"
#include "proto/channel.h"
#include "sandbox/linux/mount.h"

struct usher_lines usher_lines = { -1, -1 };

static struct {
    LIST(struct cover) covers; /* the copies and pins, by path */
    struct strings names;      /* their last components, sorted */
    atomic_bool ignoring;      /* some file is removed */
    pthread_mutex_t mutex;     /* one call at a time, and it guards `gone` */
    bool *gone;                /* for each of them: a directory that has been removed, as far as it can be */
} state;

static unsigned needed_calls(const struct plan *p)
{
    unsigned kinds = 0, usual = 0;

    /* Every repository has these two, and nobody removes them. So most runs have only renames trapped. */
    for (size_t i = 0; i < p->covers.len; i++) {
        const struct cover *c = &p->covers.items[i];
        if (!c->copy)
            continue;
        if (!(text_ends(c->path, "/.git/config") || text_ends(c->path, "/.git/hooks")) || ++usual > 2)
            return CALL_RENAME | CALL_REMOVE | CALL_MKDIR | CALL_CREATE;
        kinds = CALL_RENAME;
    }
    return kinds;
}

int usher_copies_prepare(const struct plan *p, int root, int *ret, struct error *err)
{
    unsigned kinds = needed_calls(p);
    int pair[2] = { -1, -1 }, own;

    if (kinds && packet_pair(pair, err) < 0)
        return err->code;
    usher_lines.supervisor = pair[0];
    *ret = pair[1];
    if (!(kinds & CALL_REMOVE))
        return 0;

    /* By a mount of its own, or the root could not be made read-only. It stays open, as closing it is slow.
     */
    if (mount_copy(root, "." INSIDE_DIR, MOUNT_WRITABLE, &own, err) < 0)
        return err->code;
    usher_lines.ignore = openat(own, "gitignore", O_WRONLY | O_CLOEXEC);
    usher_lines.ignore_length = usher_lines.ignore < 0 ? -1 : lseek(usher_lines.ignore, 0, SEEK_END);
    return usher_lines.ignore_length < 0 ? error_sys(err, "cannot open git's list of ignored files") : 0;
}

static int compare_covers(const void *a, const void *b)
{
    return strcmp(((const struct cover *)a)->path, ((const struct cover *)b)->path);
}

static unsigned traps(const struct plan *p)
{
    unsigned kinds = needed_calls(p);
    struct arena *a = kinds ? arena_new() : NULL; /* for the life of the process */
    struct error err;

    state.names = (struct strings){ 0 };
    state.covers.len = 0;
    if (!a || !(state.covers.items = arena_alloc(a, p->covers.len * sizeof *p->covers.items)) ||
        !(state.gone = arena_alloc(a, p->covers.len)) || pthread_mutex_init(&state.mutex, NULL) != 0)
        return 0;
    for (const struct cover *c = p->covers.items; c < p->covers.items + p->covers.len; c++) {
        if (!c->copy && c->kind != COVER_PIN)
            continue;
        state.covers.items[state.covers.len++] = *c;
        if (strings_add(a, &state.names, path_name(c->path), &err) < 0)
            return 0;
    }
    qsort(state.covers.items, state.covers.len, sizeof *state.covers.items, compare_covers);
    qsort((void *)state.names.items, state.names.len, sizeof *state.names.items, strings_order);
    return kinds;
}

static bool is_known_name(const char *name)
{
    return bsearch((const void *)&name, (const void *)state.names.items, state.names.len, sizeof name,
                   strings_order);
}

/* A copy or a pin. */
static const struct cover *cover_at(const char *path)
{
    return bsearch(&(struct cover){ .path = path }, state.covers.items, state.covers.len,
                   sizeof(struct cover), compare_covers);
}

static const struct cover *copy_at(const char *path)
{
    const struct cover *c = cover_at(path);

    return c && c->copy ? c : NULL;
}

static const struct cover *copy_around(const char *path)
{
    const struct cover *found = NULL;
    char dir[PATH_MAX];

    text_format(dir, sizeof dir, "%s", path);
    for (char *slash; !found && (slash = strrchr(dir, '/')) && slash > dir;) {
        *slash = '\0';
        found = copy_at(dir);
    }
    return found;
}

/* The repository's other work trees are absent inside, so `git worktree prune` would delete their HEAD and
 * index. Returns the cover of the `gitdir` that goes with such a file. */
static const struct cover *absent_work_tree(const char *path)
{
    const char *inner = NULL;
    AUTO_BUF target = BUF_INIT(PATH_MAX);
    char text[PATH_MAX];
    struct error err;

    for (const char *at = path; (at = strstr(at, "/worktrees/")); at++)
        inner = strchr(at + strlen("/worktrees/"), '/');
    if (!inner || text_ends(path, ".lock") ||
        !text_format(text, sizeof text, "%.*s/gitdir", (int)(inner - path), path))
        return NULL;

    const struct cover *c = copy_at(text);
    if (!c || file_read(AT_FDCWD, c->path, &target, &err) < 0 || target.len == 0)
        return NULL;
    text_format(text, sizeof text, "%.*s%.*s", target.data[0] == '/' ? 0 : (int)(inner - path) + 1, path,
                SLICE_ARGS(slice_trim(buf_slice(&target))));
    return file_exists(AT_FDCWD, text) ? NULL : c;
}

static bool leaves_its_directory(const struct call *c)
{
    size_t len = (size_t)(c->from.name - c->from.text);

    return c->from.at != c->to.at || len != (size_t)(c->to.name - c->to.text) ||
           memcmp(c->from.text, c->to.text, len) != 0;
}

/* git locks its index before it looks at what is ignored. */
static bool may_need_ignore_list(const struct call *c)
{
    return c->kind == CALL_CREATE && state.ignoring && text_is(c->from.name, "index.lock");
}

static bool wants(struct call *c)
{
    if (c->kind == CALL_RENAME)
        return (is_known_name(c->from.name) || is_known_name(c->to.name) || leaves_its_directory(c)) &&
               call_locate(c) &&
               (copy_at(c->from.path) || copy_at(c->to.path) ||
                copy_around(c->from.path) != copy_around(c->to.path));
    /* git spells the whole path. A guest's file server gives only the name. */
    if (c->kind == CALL_REMOVE && (c->plan->in_machine || strstr(c->from.text, "worktrees/")) &&
        call_locate(c) && absent_work_tree(c->from.path))
        return true;
    return may_need_ignore_list(c) ||
           (is_known_name(c->from.name) && call_locate(c) && cover_at(c->from.path));
}

/* The supervisor closes the descriptor when it is done. */
static void ask(enum msg_type type, const struct cover *c)
{
    struct channel line = { usher_lines.supervisor, PARTY_INIT, PARTY_SUPERVISOR };
    struct error err;
    int ends[2];
    char byte;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_FD done = ends[0];
    int sent = channel_send(&line, (struct msg){ type, .body = slice_of(c->path), .fd = ends[1] }, &err);
    fd_close(&ends[1]);
    while (sent == 0 && read(done, &byte, 1) < 0 && errno == EINTR)
        continue;
}

static bool is_mount(const struct operand *o)
{
    struct statx st;

    return statx(o->dir, o->name, AT_SYMLINK_NOFOLLOW, 0, &st) == 0 &&
           (st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* The copy that covers it, if one does. If the host has just replaced the file, this waits for the new cover.
 */
static const struct cover *copy_on(const struct operand *o)
{
    const struct cover *c = copy_at(o->path);

    if (c && !is_mount(o) && file_exists(o->dir, o->name))
        ask(MSG_UNCOVERED, c);
    return c && is_mount(o) ? c : NULL;
}

static bool *gone_flag(const struct cover *c)
{
    return &state.gone[c - state.covers.items];
}

static bool is_vacant(int dir, const char *name, const char *path);

/* Whether the workload has removed it, and it is only there because it must be. */
static bool is_gone(int dir, const char *name, const char *path)
{
    const struct cover *c = cover_at(path);
    struct stat st;

    if (!c || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    return S_ISDIR(st.st_mode) ? *gone_flag(c) && is_vacant(dir, name, path)
                               : c->copy && copy_is_removed(&st);
}

static bool is_vacant(int dir, const char *name, const char *path)
{
    AUTO_DIR listing = dir_open(dir, name);
    char inner[PATH_MAX];

    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (!text_format(inner, sizeof inner, "%s/%s", path, e->d_name) ||
            !is_gone(dirfd(listing), e->d_name, inner))
            return false;
    return listing != NULL;
}

static int finish_remove(struct call *c)
{
    const struct operand *o = &c->from;
    const struct cover *cover = absent_work_tree(o->path);
    struct stat st;

    if (cover) {
        ask(MSG_WORK_TREE_KEPT, cover);
        return -EBUSY;
    }
    cover = cover_at(o->path);
    if (!cover || (cover->copy && !copy_on(o)) || fstatat(o->dir, o->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return CALL_DECLINED;
    if (S_ISREG(st.st_mode) && cover->copy && c->flags == 0)
        return usher_mark_removed(o);
    if (!S_ISDIR(st.st_mode) || c->flags != AT_REMOVEDIR)
        return CALL_DECLINED;
    if (!is_vacant(o->dir, o->name, o->path))
        return -ENOTEMPTY;
    *gone_flag(cover) = true;
    return 0;
}

static int finish_create(struct call *c)
{
    const struct operand *o = &c->from;
    const struct cover *cover = cover_at(o->path);

    if (!cover || !is_gone(o->dir, o->name, o->path) ||
        file_is_directory(o->dir, o->name) != (c->kind == CALL_MKDIR))
        return CALL_DECLINED;
    *gone_flag(cover) = false;
    return c->kind == CALL_MKDIR ? 0 : c->flags & O_CREAT ? usher_create(c) : CALL_DECLINED;
}

static int put_in_place(const struct call *c, const struct cover *onto, mode_t type)
{
    const struct operand *to = &c->to;

    if (!onto)
        return usher_duplicate(&c->from, to, false);
    if (file_is_directory(to->dir, to->name) != (type == S_IFDIR))
        return type == S_IFDIR ? -ENOTDIR : -EISDIR;
    if (type != S_IFDIR)
        return type == S_IFREG ? usher_rewrite(&c->from, to) : -EBUSY;
    *gone_flag(onto) = false;
    return is_vacant(to->dir, to->name, to->path) ? usher_duplicate(&c->from, to, true) : -ENOTEMPTY;
}

/* What holds a cover cannot move, and must not be half moved. */
static bool holds_a_cover(const struct plan *p, const char *dir)
{
    for (size_t i = 0; i < p->covers.len; i++)
        if (path_within(p->covers.items[i].path, dir) &&
            !(p->covers.items[i].copy && text_is(p->covers.items[i].path, dir)))
            return true;
    return false;
}

static int finish_rename(struct call *c)
{
    const struct operand *from = &c->from, *to = &c->to;
    const struct cover *moved = copy_on(from), *onto = copy_on(to);
    struct stat st;

    if ((c->flags & ~(unsigned)RENAME_NOREPLACE) || path_within(to->path, from->path) ||
        fstatat(from->dir, from->name, &st, AT_SYMLINK_NOFOLLOW) < 0 || holds_a_cover(c->plan, from->path) ||
        !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode) || S_ISLNK(st.st_mode)) ||
        (!moved && !onto && copy_around(from->path) == copy_around(to->path)))
        return CALL_DECLINED;
    if (is_gone(from->dir, from->name, from->path))
        return -ENOENT;
    if (c->flags && file_exists(to->dir, to->name) && !is_gone(to->dir, to->name, to->path))
        return -EEXIST;
    if (faccessat(from->dir, ".", W_OK, 0) < 0)
        return -errno;

    int r = put_in_place(c, onto, st.st_mode & S_IFMT);
    if (r < 0)
        return r;

    /* The file that git renames is its lock, so until that is gone, the host's file is ours to write. */
    if (onto && text_is(to->name, "config") && text_is(from->name, "config.lock") && !leaves_its_directory(c))
        ask(MSG_CONFIG_WRITTEN, onto);
    if (moved && S_ISREG(st.st_mode))
        return usher_mark_removed(from);
    if (moved)
        *gone_flag(moved) = true;
    return usher_clear(from, moved != NULL);
}

static int finish(struct call *c)
{
    (void)pthread_mutex_lock(&state.mutex);

    int r = c->kind == CALL_RENAME   ? finish_rename(c)
            : c->kind == CALL_REMOVE ? finish_remove(c)
                                     : finish_create(c);
    if (r == 0 || may_need_ignore_list(c))
        state.ignoring = usher_ignore_removed(c->plan);
    (void)pthread_mutex_unlock(&state.mutex);
    return r;
}

const struct usher_handler usher_copies = { traps, wants, finish };
