#include "workspace/search/outset.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"

#define HEADER "paddock-outset 1\n" /* then records: a letter, and counted texts. Only U follows E */
#define BYTES_MAX (256 * MIB)

enum { DIRECTORIES_ONLY = 1, NEGATED = 2, HIDES = 4 };

static int compare_paths(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

void outset_settle(struct outset *b)
{
    struct strings *lists[] = { &b->covered, &b->pinned, &b->repositories };

    for (size_t i = 0; i < COUNT(lists); i++)
        if (lists[i]->len > 0)
            qsort(lists[i]->items, lists[i]->len, sizeof *lists[i]->items, compare_paths);
}

const char *outset_root(const struct outset *b, const char *path)
{
    for (size_t i = b->trees.len; i-- > 0;)
        if (path_within(path, b->trees.items[i].root))
            return b->trees.items[i].root;
    return NULL;
}

/* The first that is not before `path`, or NULL. */
static const char *seek(const struct strings *sorted, const char *path)
{
    size_t low = 0, high = sorted->len;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (path_compare(sorted->items[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sorted->len ? sorted->items[low] : NULL;
}

bool outset_lists(const struct strings *sorted, const char *path)
{
    const char *found = seek(sorted, path);

    return found && text_is(found, path);
}

bool outset_lists_beneath(const struct strings *sorted, const char *path)
{
    const char *found = seek(sorted, path);

    return found && path_within(found, path);
}

bool outset_lists_above(const struct strings *sorted, const char *path)
{
    char dir[PATH_MAX];

    text_format(dir, sizeof dir, "%s", path);
    for (char *slash; !outset_lists(sorted, dir); *slash = '\0')
        if (!(slash = strrchr(dir, '/')))
            return false;
    return true;
}

bool outset_disputes(const struct outset *b, const struct finding *f)
{
    const char *root = outset_root(b, f->path);

    if (!root || f->kind == FOUND_HIDDEN || outset_lists_above(&b->covered, f->path))
        return false;
    if (f->kind == FOUND_GIT_DIRECTORY ? outset_lists(&b->repositories, f->path)
                                       : outset_lists(&b->pinned, f->path))
        return false;
    if (f->by_pattern)
        return finder_match(&b->guards, f->path, f->type == DT_DIR || f->type == DT_LNK) != NULL;
    return !text_is(f->path, b->workspace) && finder_reaches(root, f->path);
}

static void strike(struct strings *sorted, const char *path, bool parents_too)
{
    size_t kept = 0;

    for (size_t i = 0; i < sorted->len; i++)
        if (!path_within(sorted->items[i], path) && !(parents_too && path_within(path, sorted->items[i])))
            sorted->items[kept++] = sorted->items[i];
    sorted->len = kept;
}

static bool uncover(struct arena *a, struct outset *b, struct awaited guarded)
{
    const char *parent = path_parent(a, guarded.path);

    strike(&b->covered, guarded.path, false);
    strike(&b->pinned, guarded.path, true); /* they were directories, and may come back as links */

    /* A sweep finds git's own files anyway, and lets the harmless ones stay. */
    if (parent && (outset_lists(&b->repositories, parent) || text_is(path_name(guarded.path), ".git")))
        return true;

    struct awaited *slot = LIST_PUSH(a, &b->awaited);
    if (slot)
        *slot = guarded;
    return slot != NULL;
}

static void add_text(struct buf *out, const char *text)
{
    buf_add_counted(out, 4, slice_of(text));
}

static void add_record(struct buf *out, const char *letter, const char *text)
{
    buf_add_text(out, letter);
    add_text(out, text);
}

static void add_records(struct buf *out, const char *letter, const struct strings *texts)
{
    for (size_t i = 0; i < texts->len; i++)
        add_record(out, letter, texts->items[i]);
}

static void encode(const struct outset *b, struct buf *out)
{
    buf_printf(out, HEADER "%jd\n", (intmax_t)b->since);
    add_record(out, "W", b->workspace);
    add_text(out, b->git_common);
    for (size_t i = 0; i < b->trees.len; i++)
        add_record(out, "T", b->trees.items[i].root);
    for (size_t i = 0; i < b->guards.len; i++) {
        const struct matcher *m = &b->guards.items[i];
        add_record(out, "M", m->pattern.root);
        add_text(out, m->rule);
        buf_add_uint(out, 4, m->layer);
        buf_add_uint(out, 1,
                     (m->pattern.directories_only ? DIRECTORIES_ONLY : 0U) |
                         (m->pattern.negated ? NEGATED : 0U) | (m->hides ? HIDES : 0U));
        add_records(out, "G", &m->pattern.globs);
    }
    for (size_t i = 0; i < b->awaited.len; i++) {
        add_record(out, "A", b->awaited.items[i].path);
        add_text(out, b->awaited.items[i].rule);
    }
    add_records(out, "C", &b->covered);
    add_records(out, "P", &b->pinned);
    add_records(out, "R", &b->repositories);
    add_record(out, "E", ""); /* or a file that was cut short would make the user's own files look new */
}

static bool take_text(struct arena *a, struct slice *in, const char **ret)
{
    struct slice text;

    return slice_take_counted(in, 4, &text) && (*ret = arena_copy(a, text));
}

static bool take_matcher(struct arena *a, struct slice *in, const char *root, struct matchers *out)
{
    struct matcher *m = LIST_PUSH(a, out);
    uint32_t flags;

    if (!m || !take_text(a, in, &m->rule) || !slice_take_uint(in, 4, &m->layer) ||
        !slice_take_uint(in, 1, &flags))
        return false;
    m->pattern =
        (struct pattern){ root, .directories_only = flags & DIRECTORIES_ONLY, .negated = flags & NEGATED };
    m->hides = flags & HIDES;
    return true;
}

static bool take_record(struct arena *a, uint32_t letter, const char *text, struct slice *in,
                        struct outset *b)
{
    struct searched_tree *tree;
    struct awaited *awaited;
    struct error ignored;

    switch (letter) {
    case 'W':
        b->workspace = text;
        return take_text(a, in, &b->git_common);
    case 'T':
        return (tree = LIST_PUSH(a, &b->trees)) && *(tree->root = text) == '/';
    case 'M':
        return take_matcher(a, in, text, &b->guards);
    case 'G':
        return b->guards.len > 0 &&
               strings_add(a, &b->guards.items[b->guards.len - 1].pattern.globs, text, &ignored) == 0;
    case 'A':
        return (awaited = LIST_PUSH(a, &b->awaited)) && *(awaited->path = text) == '/' &&
               take_text(a, in, &awaited->rule);
    case 'C':
        return strings_add(a, &b->covered, text, &ignored) == 0;
    case 'P':
        return strings_add(a, &b->pinned, text, &ignored) == 0;
    case 'R':
        return strings_add(a, &b->repositories, text, &ignored) == 0;
    default:
        return false;
    }
}

/* A crash may have cut the last one short. The workload was frozen then. */
static bool take_uncovered(struct arena *a, struct slice in, struct outset *b)
{
    for (struct awaited guarded;
         slice_skip(&in, "U") && take_text(a, &in, &guarded.path) && take_text(a, &in, &guarded.rule);)
        if (guarded.path[0] != '/' || !uncover(a, b, guarded))
            return false;
    return true;
}

static bool decode(struct arena *a, struct slice in, struct outset *ret)
{
    struct slice line;
    const char *text;
    uint32_t letter;
    uint64_t since;

    if (!slice_skip(&in, HEADER) || !slice_cut(&in, '\n', &line) || !slice_to_u64(line, &since))
        return false;
    *ret = (struct outset){ (time_t)since };
    while (slice_take_uint(&in, 1, &letter) && take_text(a, &in, &text)) {
        if (letter == 'E')
            return ret->workspace && take_uncovered(a, in, ret);
        if (!take_record(a, letter, text, &in, ret))
            break;
    }
    return false;
}

int outset_read(struct arena *a, int fd, struct outset *ret, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(BYTES_MAX);

    if (fd_read_all(fd, &bytes, err) < 0)
        return err->code;
    return decode(a, buf_slice(&bytes), ret)
               ? 0
               : error_set(err, -EBADMSG, "it is damaged, or from a newer paddock");
}

const char *outset_place(struct arena *a, const char *state, const char *id)
{
    const char *dir = path_join(a, state, "unsettled");

    return id ? path_join(a, dir, id) : dir;
}

int outset_write(const struct outset *b, const char *draft, const char *file, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(BYTES_MAX);

    encode(b, &bytes);
    if (buf_check(&bytes, err) < 0)
        return err->code;

    AUTO_FD fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_sys(err, "cannot write %s", draft);

    int r = fd_write_all(fd, buf_slice(&bytes), err) < 0 ? error_wrap(err, "%s", draft) : 0;
    if (r == 0 && rename(draft, file) < 0)
        r = error_sys(err, "cannot write %s", file);
    if (r < 0)
        (void)unlink(draft);
    return r;
}

int outset_store(struct arena *a, const char *state, const char *id, const struct outset *b,
                 struct error *err)
{
    const char *file = outset_place(a, state, id), *dir = path_parent(a, file);
    const char *draft = arena_printf(a, "%s/runs/%s/outset", state, id);

    if (!dir || !draft)
        return error_nomem(err);
    return file_make_directories(dir, err) < 0 ? err->code : outset_write(b, draft, file, err);
}

int outset_uncover(struct arena *a, const char *state, const char *id, struct outset *b,
                   struct awaited guarded, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(BYTES_MAX);
    const char *file = outset_place(a, state, id);

    if (!file || !uncover(a, b, guarded))
        return error_nomem(err);
    add_record(&bytes, "U", guarded.path);
    add_text(&bytes, guarded.rule);

    /* In place, since whoever settles after a crash has it open. */
    AUTO_FD fd = open(file, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return error_sys(err, "cannot write %s", file);
    return buf_check(&bytes, err) < 0 ? err->code : fd_write_all(fd, buf_slice(&bytes), err);
}

int outset_others(struct arena *a, const char *state, const char *own_id, struct outsets *ret,
                  struct error *err)
{
    const char *path = outset_place(a, state, NULL);
    struct outset b;

    *ret = (struct outsets){ 0 };
    if (!path)
        return error_nomem(err);

    AUTO_DIR list = dir_open(AT_FDCWD, path);
    for (struct dirent *e; list && (e = dir_next(list));) {
        AUTO_FD fd = own_id && text_is(e->d_name, own_id)
                         ? -1
                         : shortage_note(openat(dirfd(list), e->d_name, O_RDONLY | O_CLOEXEC));
        if (fd < 0 || outset_read(a, fd, &b, err) < 0)
            continue;

        struct outset *slot = LIST_PUSH(a, ret);
        if (!slot)
            return error_nomem(err);
        *slot = b;
    }
    return errno && errno != ENOENT && errno != ENOTDIR ? error_sys(err, "cannot list %s", path) : 0;
}
