#include "workspace/stamp.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "workspace/git/ignored.h"
#include "workspace/guarded.h"

enum { DEPTH_MAX = 256, CHUNK = 16 * 1024 };

struct tour {
    struct arena *arena;
    struct ignorer ignorer;
    int root;
    int (*visit)(struct tour *t, const char *path, const struct statx *st, struct error *err);

    struct digest stamp;           /* of the files so far */
    LIST(struct pattern) patterns; /* if there are any, only what they match is visited */
    int other_root;
};

static int by_path(const void *a, const void *b)
{
    return path_compare(*(const char *const *)a, *(const char *const *)b);
}

static bool is_matched(const struct tour *t, const char *path, bool is_directory)
{
    for (size_t i = t->patterns.len; i-- > 0;)
        if (pattern_matches(&t->patterns.items[i], path, is_directory))
            return !t->patterns.items[i].negated;
    return t->patterns.len == 0;
}

static int list(struct arena *a, DIR *listing, const char *path, struct strings *ret, struct error *err)
{
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (!text_is(e->d_name, ".git") && strings_add(a, ret, path_join(a, path, e->d_name), err) < 0)
            return err->code;
    if (errno)
        return error_sys(err, "cannot list %s", path);
    if (ret->len > 1)
        qsort(ret->items, ret->len, sizeof *ret->items, by_path);
    return 0;
}

static int walk(struct tour *t, int dir, const char *name, const char *path, bool matched, unsigned depth,
                struct error *err)
{
    AUTO_DIR listing = dir_open(dir, name);
    struct strings paths = { 0 };

    if (list(t->arena, listing, path, &paths, err) < 0)
        return err->code;
    if (depth == DEPTH_MAX)
        return error_set(err, -ENAMETOOLONG, "%.200s is nested too deeply", path);
    for (size_t i = 0; i < paths.len; i++) {
        const char *inner = paths.items[i], *ignored = NULL;
        struct statx st;

        if (statx(dirfd(listing), path_name(inner), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &st) < 0)
            return error_sys(err, "cannot examine %s", inner);

        /* The workload has a say in what git ignores, so that counts for nothing where there are patterns. */
        bool wanted = matched || is_matched(t, inner, S_ISDIR(st.stx_mode));
        if (t->patterns.len == 0 && ignorer_ask(&t->ignorer, inner, S_ISDIR(st.stx_mode), &ignored, err) < 0)
            return err->code;
        if (ignored || file_is_hidden(dirfd(listing), path_name(inner), &st) ||
            (t->patterns.len > 0 && S_ISDIR(st.stx_mode) &&
             text_among(path_name(inner), wanted ? "__pycache__" : guarded_not_searched)))
            continue;
        if (S_ISDIR(st.stx_mode)
                ? walk(t, dirfd(listing), path_name(inner), inner, wanted, depth + 1, err) < 0
                : wanted && t->visit(t, inner, &st, err) < 0)
            return err->code;
    }
    return 0;
}

static int tour(struct tour *t, const struct tree_view *v, struct error *err)
{
    const char *top = v->workspace->root;
    AUTO_FD dir = file_open_direct(t->root, top + 1, O_PATH | O_DIRECTORY);

    if (dir < 0)
        return error_sys(err, "cannot open %s", top);
    t->ignorer = (struct ignorer){ { t->arena, v->workspace },
                                   path_join(t->arena, v->places->xdg_config, "git/ignore") };
    int r = walk(t, dir, ".", top, false, 0, err);
    tracker_close(&t->ignorer.tracker);
    return r;
}

/* Not the device, which differs from one review of a tree to the next. */
static int add_to_stamp(struct tour *t, const char *path, const struct statx *st, struct error *err)
{
    AUTO_BUF line = BUF_INIT(MIB);

    buf_printf(&line, "%s %ju %ju %o %jd.%u %s", t->stamp.hex, (uintmax_t)st->stx_ino,
               (uintmax_t)st->stx_size, st->stx_mode, (intmax_t)st->stx_ctime.tv_sec, st->stx_ctime.tv_nsec,
               path);
    t->stamp = digest_of(buf_slice(&line));
    return buf_check(&line, err);
}

int stamp_take(const struct tree_view *v, struct digest *ret, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct tour t = { a, .root = v->root, .visit = add_to_stamp, .stamp = digest_of(slice_of("")) };

    if (!a)
        return error_nomem(err);
    if (tour(&t, v, err) < 0)
        return err->code;
    *ret = t.stamp;
    return 0;
}

/* A link's target, or the next piece of a file. */
static ssize_t read_piece(int fd, bool is_link, char piece[CHUNK])
{
    return shortage_note((int)(is_link ? readlinkat(fd, "", piece, CHUNK) : read(fd, piece, CHUNK)));
}

static int differs(const char *path, struct error *err)
{
    return error_set(err, -ESTALE, "%s is not as it is outside", path);
}

static int compare(struct tour *t, const char *path, const struct statx *st, struct error *err)
{
    bool is_link = S_ISLNK(st->stx_mode);
    int flags = is_link ? O_PATH | O_NOFOLLOW : O_RDONLY | O_NONBLOCK | O_NOCTTY;
    AUTO_FD ours = file_open_direct(t->root, path + 1, flags);
    AUTO_FD theirs = file_open_direct(t->other_root, path + 1, flags);
    char a[CHUNK], b[CHUNK];
    struct stat other;
    ssize_t n;

    if (shortage_note(fstat(theirs, &other)) < 0 || ((other.st_mode ^ st->stx_mode) & (S_IFMT | S_IXUSR)))
        return differs(path, err);
    do {
        n = read_piece(ours, is_link, a);
        if (n < 0 || read_piece(theirs, is_link, b) != n || memcmp(a, b, (size_t)n) != 0)
            return differs(path, err);
    } while (n > 0 && !is_link);
    return 0;
}

/* Refused need not mean hidden: the workload can empty a directory, and forbid searching it. */
static bool lies_hidden(struct arena *a, int root, const char *path)
{
    struct statx st;

    for (; path && !text_is(path, "/"); path = path_parent(a, path)) {
        const char *parent = path_parent(a, path);
        AUTO_FD dir = parent ? file_open_direct(root, parent[1] ? parent + 1 : ".", O_PATH) : -1;
        if (dir >= 0 && statx(dir, path_name(path), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &st) == 0)
            return file_is_hidden(dir, path_name(path), &st);
    }
    return false;
}

static int find_inside(struct tour *t, const char *path, const struct statx *st, struct error *err)
{
    AUTO_FD fd = file_open_direct(t->other_root, path + 1, O_PATH | O_NOFOLLOW);
    struct stat inside;

    (void)st;
    if (fd < 0 ? errno == EACCES && lies_hidden(t->arena, t->other_root, path)
               : shortage_note(fstat(fd, &inside)) == 0 && !S_ISDIR(inside.st_mode))
        return 0;
    return differs(path, err);
}

static int add_pattern(struct tour *t, const struct tree_view *v, const char *text, const char *base,
                       struct error *err)
{
    struct pattern *slot = LIST_PUSH(t->arena, &t->patterns);

    return slot ? pattern_compile(t->arena, text, base, v->places->real_home, slot, err) : error_nomem(err);
}

int stamp_compare_with_host(const struct tree_view *v, const struct entries *patterns, struct error *err)
{
    AUTO(arena) a = arena_new();
    AUTO_FD host = open("/", O_PATH | O_CLOEXEC);
    struct tour t = { a, .root = v->root, .visit = compare, .other_root = host };

    if (!a || host < 0)
        return error_sys(err, "cannot compare the guarded files");
    for (size_t i = 0; i < patterns->len; i++) {
        const struct entry *e = &patterns->items[i];
        if (add_pattern(&t, v, e->text, v->workspace->root, err) < 0 ||
            (e->base && add_pattern(&t, v, e->text, e->base, err) < 0) ||
            (text_starts(e->text, v->workspace->root) && add_pattern(&t, v, e->text, "/", err) < 0))
            return err->code;
    }
    if (patterns->len == 0)
        return 0;
    if (tour(&t, v, err) < 0)
        return err->code;
    t = (struct tour){ a, .root = host, .visit = find_inside, .patterns = t.patterns, .other_root = v->root };
    return tour(&t, v, err);
}
