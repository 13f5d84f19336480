/* Grants, and the patterns that take away from them. */
#include "policy/compare/pass.h"

#include "base/path.h"
#include "policy/pattern.h"

enum { LOOKUP_STEPS = 50 };

/* The policy will be used on other machines, where the workspace and the home lie elsewhere. */
static const char any_workspace[] = "/\n.", any_home[] = "/\n~";

struct place {
    const char *spelt; /* clean, wherever the workspace and the home are; empty if that cannot be said */
    const char *real;  /* on this machine */
};

static struct place place_of(struct pass *p, const char *text)
{
    struct arena *a = p->arena;
    const char *spelt =
        strstr(text, "..") ? "" : path_clean(a, path_expand(a, text, any_workspace, any_home));
    struct resolved r = { .path = "" };
    struct error err;

    if (pass_step(p, LOOKUP_STEPS) &&
        path_resolve(a, path_expand(a, text, p->workspace, p->home), &r, &err) < 0)
        p->failure = err.code;
    return (struct place){ pass_text(p, spelt), p->failure ? "" : r.path };
}

/* A link within a grant leads out of it, and the workspace keeps its mode beneath one. */
static bool holds(const struct pass *p, struct place wide, struct place inner)
{
    return *wide.spelt && *inner.spelt && path_within(inner.spelt, wide.spelt) &&
           path_within(inner.real, wide.real) &&
           path_within(inner.real, p->workspace) == path_within(wide.real, p->workspace);
}

static bool is_granted(struct pass *p, const struct entries *grants, const char *text)
{
    for (size_t i = 0; i < grants->len && pass_step(p, 1); i++)
        if (text_is(grants->items[i].text, text))
            return true;

    struct place inner = place_of(p, text);
    for (size_t i = 0; i < grants->len && !p->failure; i++) {
        const char *wide = grants->items[i].text;
        if (strstr(text, path_name(wide)) || text_among(path_name(wide), ". ~") || text_ends(wide, "/"))
            if (holds(p, place_of(p, wide), inner))
                return true;
    }
    return false;
}

void compare_grants(struct pass *p, enum key key)
{
    for (size_t i = 0; i < p->to->keys[key].len; i++) {
        const struct entry *e = &p->to->keys[key].items[i];
        if (!is_granted(p, &p->from->keys[key], e->text) &&
            !(key == KEY_READ && is_granted(p, &p->from->keys[KEY_WRITE], e->text)))
            pass_gain(p, key, e->origin, "%s", e->text);
    }
}

static bool compile(struct pass *p, const char *text, struct pattern *ret)
{
    struct error err;

    if (pass_step(p, LOOKUP_STEPS) && pattern_compile(p->arena, text, any_workspace, any_home, ret, &err) < 0)
        p->failure = err.code;
    return !p->failure;
}

/* Whether a name that `name` matches at any depth is matched by `wide` too. */
static bool covers_name(struct pass *p, const struct pattern *wide, const struct pattern *name)
{
    const char *const *globs = name->globs.items;

    return name->globs.len == 2 && text_is(globs[0], "**") && !strpbrk(globs[1], "*?[\\") &&
           wide->globs.len == 2 && text_is(wide->globs.items[0], "**") &&
           pattern_matches(wide, pass_text(p, path_join(p->arena, name->root, globs[1])),
                           name->directories_only);
}

/* A link's target is covered only where the pattern matches the link itself. */
static bool covers_path(struct pass *p, const struct pattern *wide, const struct pattern *plain,
                        const char *text)
{
    if (pattern_matches(wide, plain->root, plain->directories_only))
        return true;
    for (const char *dir = plain->root; strrchr(dir, '/') > dir;) {
        dir = pass_text(p, path_parent(p->arena, dir));
        if (*dir && pattern_matches(wide, dir, true)) {
            const char *base = *text == '~' ? p->home : p->workspace;
            return text_is(place_of(p, text).real,
                           pass_text(p, path_clean(p->arena, path_expand(p->arena, text, base, base))));
        }
    }
    return false;
}

static bool covers(struct pass *p, const char *wide_text, const char *text)
{
    struct pattern wide, inner;

    /* One that starts with a slash is anchored in two places. */
    if (*text == '/' || strstr(text, "..") || strstr(wide_text, "..") || !compile(p, wide_text, &wide) ||
        !compile(p, text, &inner))
        return false;
    return inner.globs.len == 0 ? covers_path(p, &wide, &inner, text) : covers_name(p, &wide, &inner);
}

/* An exception undoes only the earlier patterns of its own file. */
static bool is_exception_to(const struct entry *e, const struct entry *pattern)
{
    return *e->text == '!' && e->origin.file == pattern->origin.file;
}

static bool has_exception(const struct entries *all, size_t pattern, const char *text)
{
    for (size_t i = pattern + 1; i < all->len; i++)
        if (is_exception_to(&all->items[i], &all->items[pattern]) && text_is(all->items[i].text, text))
            return true;
    return false;
}

/* The first exception to the pattern at `now` that the one at `old` did not have, or NULL. */
static const struct entry *new_exception(struct pass *p, enum key key, size_t old, size_t now)
{
    const struct entries *all = &p->to->keys[key];

    for (size_t i = now + 1; i < all->len && pass_step(p, 1); i++)
        if (is_exception_to(&all->items[i], &all->items[now]) && pass_step(p, p->from->keys[key].len) &&
            !has_exception(&p->from->keys[key], old, all->items[i].text))
            return &all->items[i];
    return NULL;
}

static bool has_exceptions(const struct entries *all)
{
    for (size_t i = 0; i < all->len; i++)
        if (*all->items[i].text == '!')
            return true;
    return false;
}

static void compare_pattern(struct pass *p, enum key key, size_t old)
{
    const struct entry *e = &p->from->keys[key].items[old], *exception = NULL;
    const struct entries *all = &p->to->keys[key];

    for (size_t i = 0; i < all->len && pass_step(p, 1); i++)
        if (text_is(all->items[i].text, e->text) && !(exception = new_exception(p, key, old, i)))
            return;
    for (size_t i = 0; i < all->len && !p->failure; i++)
        if (*all->items[i].text != '!' && covers(p, all->items[i].text, e->text) && !has_exceptions(all))
            return;
    if (exception)
        pass_gain(p, key, exception->origin, "the exception %s", exception->text);
    else
        pass_gain(p, key, e->origin, "%s is not %s", e->text, key == KEY_HIDE ? "hidden" : "guarded");
}

void compare_patterns(struct pass *p, enum key key)
{
    for (size_t i = 0; i < p->from->keys[key].len; i++)
        if (*p->from->keys[key].items[i].text != '!')
            compare_pattern(p, key, i);
}
