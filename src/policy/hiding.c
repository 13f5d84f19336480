#include "policy/hiding.h"

#include "base/text.h"
#include "policy/pattern.h"

/* Where the patterns are anchored. */
struct anchor {
    struct arena *arena;
    const char *base, *home;
};

static bool compile(const struct anchor *at, const struct entry *e, struct pattern *ret)
{
    struct resolved root;
    struct error doubt;

    if (pattern_compile(at->arena, e->text, at->base, at->home, ret, &doubt) < 0 ||
        path_resolve(at->arena, ret->root, &root, &doubt) < 0)
        return false;
    ret->root = root.path;
    return true;
}

/* "!" undoes only the earlier patterns of its own file. */
static bool is_undone(const struct anchor *at, const struct entries *all, const struct entry *e,
                      const char *path, bool is_directory)
{
    struct pattern p;

    for (const struct entry *later = e + 1; later < all->items + all->len; later++)
        if (later->text[0] == '!' && later->origin.file == e->origin.file && compile(at, later, &p) &&
            pattern_matches(&p, path, is_directory))
            return true;
    return false;
}

static bool hides(const struct anchor *at, const struct entries *all, const struct entry *e,
                  const struct resolved *file)
{
    struct pattern p;

    if (!compile(at, e, &p))
        return true;
    for (size_t i = 0; !p.negated && i <= file->links.len; i++) {
        const char *path = i < file->links.len ? file->links.items[i].path : file->path;

        for (bool is_directory = false; !text_is(path, "/"); is_directory = true)
            if ((pattern_matches(&p, path, is_directory) && !is_undone(at, all, e, path, is_directory)) ||
                !(path = path_parent(at->arena, path)))
                return true;
    }
    return false;
}

const struct entry *hiding_entry(const struct policy *p, const char *workspace, const char *home,
                                 const struct resolved *file)
{
    const struct entries *all = &p->keys[KEY_HIDE];

    for (size_t i = 0; i < all->len; i++) {
        const struct entry *e = &all->items[i];
        const char *const bases[] = { workspace, e->base, e->text[0] == '/' ? "/" : NULL };

        for (size_t k = 0; k < COUNT(bases); k++)
            if (bases[k] && hides(&(struct anchor){ p->arena, bases[k], home }, all, e, file))
                return e;
    }
    return NULL;
}

/* Its entries come first. */
bool hiding_is_forced(const struct policy *p, const char *workspace, const char *home,
                      const struct resolved *file)
{
    const struct entry *e = p->managed ? hiding_entry(p, workspace, home, file) : NULL;

    return e && e->origin.layer == LAYER_MANAGED;
}
