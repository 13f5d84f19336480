#include "workspace/layer_guards.h"

#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"

static const char *file_of(struct arena *a, const struct layer *first, size_t n)
{
    return arena_printf(a, "%s/guards.%zu", first->dir, n);
}

int layer_guards_store(struct arena *a, const struct layer *first, const struct outset *o, struct error *err)
{
    const char *draft = path_join(a, first->dir, "guards.new"), *file;

    for (size_t n = 0; (file = file_of(a, first, n)) && file_exists(AT_FDCWD, file);)
        n++;
    return draft && file ? outset_write(o, draft, file, err) : error_nomem(err);
}

static int add(struct arena *a, const struct outset *o, struct layer_guards *g, struct error *err)
{
    struct matchers *patterns = LIST_PUSH(a, &g->patterns);

    if (!patterns)
        return error_nomem(err);
    *patterns = o->guards;
    for (size_t i = 0; i < o->awaited.len; i++) {
        struct awaited *slot = LIST_PUSH(a, &g->paths);
        if (!slot)
            return error_nomem(err);
        *slot = o->awaited.items[i];
    }
    return 0;
}

static int by_path(const void *left, const void *right)
{
    return path_compare(((const struct awaited *)left)->path, ((const struct awaited *)right)->path);
}

int layer_guards_load(struct arena *a, const struct layers_of_run *layers, struct layer_guards *ret,
                      struct error *err)
{
    *ret = (struct layer_guards){ 0 };
    while (layers->len > 0) {
        const char *file = file_of(a, layers->items, ret->patterns.len);
        struct outset o;

        if (!file)
            return error_nomem(err);
        AUTO_FD fd = shortage_note(open(file, O_RDONLY | O_CLOEXEC));
        if (fd < 0 && errno == ENOENT)
            break;
        if (fd < 0)
            return error_sys(err, "cannot read %s", file);
        if (outset_read(a, fd, &o, err) < 0 || add(a, &o, ret, err) < 0)
            return error_wrap(err, "%s", file);
    }
    if (ret->paths.len > 0)
        qsort(ret->paths.items, ret->paths.len, sizeof *ret->paths.items, by_path);
    return 0;
}

/* Takes the last component off. False at the top. */
static bool ascend(char *path)
{
    char *slash = strrchr(path, '/');

    if (slash)
        *slash = '\0';
    return slash && *path;
}

static const char *match(struct matchers all, const char *path, unsigned char type, bool hides)
{
    const struct matcher *m;
    char dir[PATH_MAX];

    for (; !hides && all.len > 0 && all.items->hides; all.len--)
        all.items++;
    if (all.len == 0)
        return NULL;

    /* A link may stand for a directory, and so for all that a pattern names in there. */
    if ((m = finder_match(&all, path, type == DT_DIR)) ||
        (type == DT_LNK && (m = finder_match(&all, path, true))))
        return m->rule;
    for (m = all.items; type == DT_LNK && m < all.items + all.len; m++)
        if (!m->pattern.negated && path_within(m->pattern.root, path))
            return m->rule;
    for (text_format(dir, sizeof dir, "%s", path); ascend(dir);)
        if ((m = finder_match(&all, dir, true)))
            return m->rule;
    return NULL;
}

const char *layer_guards_by_pattern(const struct layer_guards *g, const char *path, unsigned char type,
                                    bool hides)
{
    const char *rule = NULL;

    for (size_t i = 0; !rule && i < g->patterns.len; i++)
        rule = match(g->patterns.items[i], path, type, hides);
    return rule;
}

static const char *look_up(const struct layer_guards *g, const char *path, bool or_beneath,
                           const char *except)
{
    size_t low = 0, high = g->paths.len;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (path_compare(g->paths.items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < g->paths.len; low++) {
        const struct awaited *found = &g->paths.items[low];
        if (!(or_beneath ? path_within(found->path, path) : text_is(found->path, path)))
            break;
        if (!except || !text_is(found->rule, except))
            return found->rule;
    }
    return NULL;
}

const char *layer_guards_by_path(const struct layer_guards *g, const char *path, unsigned char type,
                                 const char *except)
{
    const char *rule = look_up(g, path, type == DT_LNK, except);
    char dir[PATH_MAX];

    for (text_format(dir, sizeof dir, "%s", path); !rule && ascend(dir);)
        rule = look_up(g, dir, false, except);
    return rule;
}
