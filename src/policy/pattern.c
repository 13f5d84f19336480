#include "policy/pattern.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/path.h"
#include "base/text.h"

enum { COMPONENTS_MAX = 60 }; /* the matcher keeps its states in one word */

static const char wildcards[] = "*?[\\";

int pattern_check(const char *text, struct error *err)
{
    struct slice rest = slice_of(text + (text[0] == '!')), part;
    size_t components = 0;
    bool wild = false;

    if (rest.len == 0 || slice_is(rest, "/"))
        return error_set(err, -EINVAL, "the pattern \"%s\" names nothing. Write a name such as secrets/",
                         text);
    while (slice_next_field(&rest, '/', &part)) {
        if (wild && slice_is(part, ".."))
            return error_set(err, -EINVAL,
                             "\"..\" cannot follow a wildcard in \"%s\". Write the path without it", text);
        wild |= slice_has(part, '*') || slice_has(part, '?') || slice_has(part, '[') || slice_has(part, '\\');
        if (++components > COMPONENTS_MAX)
            return error_set(err, -EINVAL, "a pattern has more than %d components", COMPONENTS_MAX);
    }
    const char *brace = strchr(text, '{');
    if (brace && (brace == text || brace[-1] != '\\') && strchr(brace, ',') && strchr(brace, '}'))
        return error_set(
            err, -EINVAL,
            "\"%s\": patterns have no {a,b} form. Write one pattern for each, or \\{ for a brace", text);
    return 0;
}

static int add_component(struct arena *a, struct pattern *p, struct slice part, struct error *err)
{
    const char *glob = arena_copy(a, part);

    if (!glob)
        return error_nomem(err);
    if (p->globs.len > 0 || strpbrk(glob, wildcards))
        return strings_add(a, &p->globs, glob, err);
    p->root = path_join(a, p->root, glob);
    return p->root ? 0 : error_nomem(err);
}

int pattern_compile(struct arena *a, const char *text, const char *base, const char *home,
                    struct pattern *ret, struct error *err)
{
    struct slice rest = slice_of(text), part;

    *ret = (struct pattern){ .root = base, .negated = slice_skip(&rest, "!") };
    for (; rest.len > 0 && rest.ptr[rest.len - 1] == '/'; rest.len--)
        ret->directories_only = true;

    if (slice_skip(&rest, "~/") || (slice_is(rest, "~") && slice_skip(&rest, "~")))
        ret->root = home;
    else if (!slice_has(rest, '/') && !slice_is(rest, ".") && !slice_is(rest, "..") &&
             strings_add(a, &ret->globs, "**", err) < 0)
        return err->code;

    while (slice_next_field(&rest, '/', &part))
        if (part.len > 0 && !slice_is(part, ".") && add_component(a, ret, part, err) < 0)
            return err->code;
    return 0;
}

/* A name also matches its own spelling, so that `[id].tsx` does what its writer meant. */
static bool glob_matches(const char *glob, const char *name)
{
    if (*glob != *name && !strchr(wildcards, *glob))
        return false;
    return text_is(glob, name) || (strpbrk(glob, wildcards) && fnmatch(glob, name, 0) == 0);
}

/* Bit i of a state set says that globs[i] is next. A "**" may be skipped, unless it is the last. */
static uint64_t skip_stars(const struct strings *globs, uint64_t states)
{
    for (size_t i = 0; i + 1 < globs->len; i++)
        if ((states >> i & 1) && text_is(globs->items[i], "**"))
            states |= UINT64_C(2) << i;
    return states;
}

/* The states after the components of `path` that follow the root, within which it lies. */
static uint64_t run(const struct pattern *p, const char *path)
{
    struct slice rest = slice_of(path + strlen(p->root)), part;
    uint64_t states = skip_stars(&p->globs, 1);
    char name[NAME_MAX + 1];

    slice_skip(&rest, "/");
    while (states && slice_next_field(&rest, '/', &part)) {
        uint64_t next = 0;
        if (!slice_to_text(part, name, sizeof name))
            return 0;
        for (size_t i = 0; i < p->globs.len; i++) {
            if (!(states >> i & 1))
                continue;
            if (text_is(p->globs.items[i], "**"))
                next |= UINT64_C(3) << i;
            else if (glob_matches(p->globs.items[i], name))
                next |= UINT64_C(2) << i;
        }
        states = skip_stars(&p->globs, next);
    }
    return states;
}

bool pattern_matches(const struct pattern *p, const char *path, bool is_directory)
{
    if (p->directories_only && !is_directory)
        return false;
    if (p->globs.len == 0)
        return text_is(path, p->root);
    return glob_matches(p->globs.items[p->globs.len - 1], path_name(path)) && path_within(path, p->root) &&
           (run(p, path) >> p->globs.len & 1);
}

bool pattern_reaches_into(const struct pattern *p, const char *dir)
{
    if (!path_within(dir, p->root))
        return path_within(p->root, dir);
    return (run(p, dir) & ((UINT64_C(1) << p->globs.len) - 1)) != 0;
}
