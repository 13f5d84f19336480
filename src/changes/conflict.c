#include "changes/conflict.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/tree.h"
#include "changes/git.h"
#include "changes/settings.h"
#include "changes/upper.h"

#define MERGE_BYTES_MAX (256 * MIB)

/* A file or a link in the commit that was checked out. */
struct committed {
    const char *name, *id;
    enum version_kind kind;
    bool executable;
};

/* One side's content, where it has any that can be read. */
struct side {
    enum version_kind kind;
    struct buf text;
};

struct sides {
    struct side base, host, run;
    mode_t mode; /* what a file is to have */
};

static void sides_free(struct sides *s)
{
    buf_free(&s->base.text);
    buf_free(&s->host.text);
    buf_free(&s->run.text);
}

void arbiter_close(struct arbiter *a)
{
    if (a->git.dir)
        host_git_close(&a->git);
}

static int open_git(struct arbiter *a, struct error *err)
{
    const char *common = a->selection->workspace.git_common;

    if (a->git.dir)
        return 0;
    if (host_git_open(a->selection->setting, a->scratch, common, &a->git, err) < 0)
        return err->code;
    return common ? host_git_share(&a->git, common, err) : 0;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct committed *)left)->name, ((const struct committed *)right)->name);
}

/* All at once, since every new file may have to be looked up. A commit that is gone has no files. */
static int list_commit(struct arbiter *a, const char *commit, struct error *err)
{
    AUTO_BUF listing = BUF_INIT(GIT_OUTPUT_MAX);
    struct arena *arena = a->selection->setting->arena;
    struct slice line, mode, id;
    int status;

    a->listed = true;
    if (open_git(a, err) < 0 || host_git_run(&a->git, GIT_WORDS("ls-tree", "-r", "-z", commit), slice_of(""),
                                             &listing, &status, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&listing); slice_cut(&rest, 0, &line);) {
        if (!slice_cut(&line, ' ', &mode) || !slice_skip(&line, "blob ") || !slice_cut(&line, '\t', &id))
            continue;
        struct committed *c = LIST_PUSH(arena, &a->commit);
        if (!c || !(c->name = arena_copy(arena, line)) || !(c->id = arena_copy(arena, id)))
            return error_nomem(err);
        c->kind = slice_is(mode, "120000") ? IS_LINK : IS_FILE;
        c->executable = slice_is(mode, "100755");
    }
    if (a->commit.len > 0)
        qsort(a->commit.items, a->commit.len, sizeof *a->commit.items, by_name);
    return 0;
}

static int find_committed(struct arbiter *a, const struct change *c, const struct committed **ret,
                          struct error *err)
{
    const struct workspace *w = &a->selection->workspace;

    *ret = NULL;
    if (!w->git_common || !*c->layer->head || !path_within(c->path, w->root))
        return 0;
    if (!a->listed && list_commit(a, c->layer->head, err) < 0)
        return err->code;
    if (a->commit.len > 0)
        *ret = bsearch(&(struct committed){ c->path + strlen(w->root) + 1 }, a->commit.items, a->commit.len,
                       sizeof *a->commit.items, by_name);
    return 0;
}

static int read_side(const struct version *v, struct side *ret, struct error *err)
{
    *ret = (struct side){ v->kind, BUF_INIT(MERGE_BYTES_MAX) };
    return version_read(v, &ret->text, err);
}

static bool is_review(const struct change *c)
{
    return c->layer && !c->layer->lower;
}

/* Without a base, its kind stays IS_ABSENT. */
static int read_base(struct arbiter *a, const struct change *c, struct sides *s, struct error *err)
{
    const struct committed *committed;

    if (!is_review(c)) {
        s->mode = c->after.mode == c->before.mode ? c->host.mode : c->after.mode;
        return c->held && c->held->before_unknown ? 0 : read_side(&c->before, &s->base, err);
    }
    if (find_committed(a, c, &committed, err) < 0)
        return err->code;
    if (!committed)
        return 0;
    s->mode = committed->executable == !!(c->after.mode & S_IXUSR) ? c->host.mode : c->after.mode;
    s->base = (struct side){ committed->kind, BUF_INIT(MERGE_BYTES_MAX) };
    return host_git_run(&a->git, GIT_WORDS("cat-file", "blob", committed->id), slice_of(""), &s->base.text,
                        NULL, err);
}

static bool is_same(const struct side *a, const struct side *b)
{
    return a->kind == b->kind && a->text.len == b->text.len &&
           (a->text.len == 0 || memcmp(a->text.data, b->text.data, a->text.len) == 0);
}

/* In a directory that the run removed, as opposed to a file that it saw and removed. */
static int was_added_by_host(const struct arbiter *a, const struct change *c, bool *ret, struct error *err)
{
    const struct changes *all = &a->selection->changes;
    AUTO_FD dir = tree_open_parent(c->path);
    struct version mark;
    struct statx st;

    if (upper_examine(arena_printf(all->arena, "%s%s", c->layer->upper, c->path + strlen(c->layer->path)),
                      &mark, err) < 0)
        return err->code;
    *ret = !mark.at && statx(dir, path_name(c->path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &st) == 0 &&
           (!(st.stx_mask & STATX_BTIME) ||
            clock_ns_of((struct timespec){ st.stx_btime.tv_sec, st.stx_btime.tv_nsec }) >=
                clock_ns_of(c->layer->began));
    return 0;
}

static int conflict(struct verdict *ret, const char *reason)
{
    *ret = (struct verdict){ VERDICT_CONFLICT, .reason = reason };
    return 0;
}

static int merged_into(struct arbiter *a, struct slice text, mode_t mode, struct verdict *ret,
                       struct error *err)
{
    const char *file = arena_printf(a->selection->setting->arena, "%s/merged.%u", a->scratch, a->merges++);

    if (!file)
        return error_nomem(err);
    if (file_replace(AT_FDCWD, file, text, err) < 0 || version_at(file, &ret->result, err) < 0)
        return err->code;
    ret->kind = VERDICT_MERGE;
    ret->result.mode = mode;
    return 0;
}

static int merge(struct arbiter *a, const struct sides *s, struct verdict *ret, struct error *err)
{
    AUTO_BUF merged = BUF_INIT(2 * MERGE_BYTES_MAX);
    bool clean;

    if (open_git(a, err) < 0 || git_merge_file(&a->git, buf_slice(&s->host.text), buf_slice(&s->base.text),
                                               buf_slice(&s->run.text), &merged, &clean, err) < 0)
        return err->code;
    return clean ? merged_into(a, buf_slice(&merged), s->mode, ret, err)
                 : conflict(ret, "the host and the run changed the same part");
}

static int compare_sides(struct arbiter *a, const struct change *c, struct verdict *ret, struct error *err)
{
    __attribute__((cleanup(sides_free))) struct sides s = { 0 };
    bool added = false;

    if (read_base(a, c, &s, err) < 0)
        return err->code;
    if (s.base.kind == IS_ABSENT) {
        if (is_review(c) && !c->after.at && was_added_by_host(a, c, &added, err) < 0)
            return err->code;
        ret->kind = VERDICT_KEEP;
        return added
                   ? 0
                   : conflict(ret, "the host created or changed it too, and there is no base to merge from");
    }
    if (read_side(&c->host, &s.host, err) < 0 || read_side(&c->after, &s.run, err) < 0)
        return err->code;

    bool all_files = s.base.kind == IS_FILE && s.host.kind == IS_FILE && s.run.kind == IS_FILE;
    if (all_files)
        ret->result.mode = s.mode;
    if (is_same(&s.host, &s.base))
        return 0;
    if (is_same(&s.run, &s.base) && (!all_files || s.mode == c->host.mode)) {
        ret->kind = VERDICT_KEEP;
        return 0;
    }
    if (all_files)
        return merge(a, &s, ret, err);
    return conflict(ret, c->after.at ? "the host and the run changed it in different ways"
                                     : "the host changed it, and the run removed it");
}

int arbiter_judge(struct arbiter *a, const struct change *c, struct verdict *ret, struct error *err)
{
    const struct committed *committed = NULL;
    struct settings_merge settings;

    /* No FIFO, socket or device arrives. */
    *ret = (struct verdict){ VERDICT_TAKE, c->after.kind == IS_SPECIAL ? (struct version){ 0 } : c->after };
    if (c->host_may_have_removed && version_has_content(&c->after) &&
        find_committed(a, c, &committed, err) < 0)
        return err->code;
    if (committed || (c->host_changed && !c->host.at && version_has_content(&c->before)))
        return conflict(ret, "the host removed it, and the run changed it");
    if (settings_merge(a->selection->setting->arena, c, &settings, err) < 0)
        return err->code;
    if (settings.is_clean)
        return merged_into(a, settings.text, c->host.mode, ret, err);
    if (!c->host_changed || !c->host.at)
        return 0;
    if (c->host.kind == IS_DIRECTORY && c->before.kind == IS_DIRECTORY) {
        ret->kind = is_review(c) ? VERDICT_KEEP : VERDICT_TAKE;
        return 0;
    }

    int r = compare_sides(a, c, ret, err);
    return r == -EMSGSIZE ? conflict(ret, "the host changed it too, and it is too large to merge") : r;
}
