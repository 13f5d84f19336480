/* Cargo's registries and replaced sources, and their tokens, from its home and the environment.
 *
 * The token for crates.io stays outside: it is only for publishing. */
#include "run/packages/survey.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/path.h"

#define PREFIX "CARGO_REGISTRIES_"

static const char *const urls[] = { "registries.*.index", "source.*.registry" };
static const char *const carried[] = { "registry.default", "source.*.replace-with", "source.*.directory",
                                       "source.*.local-registry" };

struct choice {
    const char *key, *value;
    const char *where;
};

struct cargo {
    struct setting *setting;
    LIST(struct choice) choices;
};

static bool matches(const char *key, const char *const *patterns, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (fnmatch(patterns[i], key, 0) == 0)
            return true;
    return false;
}

/* Cargo's own rule, by which a variable and a key are the same setting. */
static const char *variable_of(struct arena *a, const char *key)
{
    char *name = key ? arena_printf(a, "CARGO_%s", key) : NULL;

    for (char *c = name; c && *c; c++)
        *c = (char)(*c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : ascii_is_alnum(*c) ? *c : '_');
    return name;
}

static struct choice *find(struct cargo *c, const char *key)
{
    for (size_t i = 0; i < c->choices.len; i++)
        if (text_is(c->choices.items[i].key, key))
            return &c->choices.items[i];
    return NULL;
}

/* A later choice replaces an earlier one. Names need no quotes, so those go. */
static int choose(struct cargo *c, const char *name, const char *value, const char *where, struct error *err)
{
    char *key = name ? arena_copy(c->setting->arena, slice_of(name)) : NULL, *end = key;

    if (!key || !value)
        return error_nomem(err);
    for (; *name; name++) {
        if (ascii_is_alnum(*name) || strchr("-_.", *name))
            *end++ = *name;
        else if (!strchr("\"' \t", *name))
            return 0;
    }
    *end = '\0';
    if (strstr(key, "..")) /* an empty name would need its quotes */
        return 0;

    struct choice *slot = find(c, key);
    if (!slot && !(slot = LIST_PUSH(c->setting->arena, &c->choices)))
        return error_nomem(err);
    *slot = (struct choice){ key, value, where };
    return 0;
}

/* NAME = { KEY = "VALUE", ... } */
static int read_inline_table(struct cargo *c, const struct field *f, const char *where, struct error *err)
{
    struct arena *a = c->setting->arena;
    struct slice rest = slice_from(f->value + 1, strlen(f->value) - 2), pair;

    while (slice_next_field(&rest, ',', &pair)) {
        struct fields one;
        if (fields_parse(a, FIELDS_INI, slice_trim(pair), &one, err) == 0 && one.all.len > 0 &&
            choose(c, arena_printf(a, "%s.%s", f->name, one.all.items[0].key), one.all.items[0].value, where,
                   err) < 0)
            return err->code;
    }
    return 0;
}

/* Cargo prefers the name without .toml. */
static int read_file(struct cargo *c, const char *home, const char *name, struct error *err)
{
    const char *old = path_join(c->setting->arena, home, name);
    const char *path = !old || access(old, F_OK) == 0 ? old : arena_printf(c->setting->arena, "%s.toml", old);
    struct fields all;

    if (survey_read(c->setting, path, FIELDS_INI, &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.all.len; i++) {
        const struct field *f = &all.all.items[i];
        bool is_table = !f->quote && text_starts(f->value, "{") && text_ends(f->value, "}");
        if (f->kind == FIELD_VALUE &&
            (is_table ? read_inline_table(c, f, path, err) : choose(c, f->name, f->value, path, err)) < 0)
            return err->code;
    }
    return 0;
}

/* `stem` is the registry's variable less INDEX. *ret is the index for inside, or NULL. */
static int add_index(struct cargo *c, const char *index, const char *where, const char *stem,
                     const char *token, const char **ret, struct error *err)
{
    struct setting *s = c->setting;
    struct slice url = slice_of(index);
    bool is_sparse = slice_skip(&url, "sparse+");
    struct registry r = { .is_git = !is_sparse, .is_chosen = true, .where = where };
    const char *variable = arena_printf(s->arena, "%sTOKEN", stem), *plain = (const char *)url.ptr,
               *placeholder;

    if (!variable)
        return error_nomem(err);
    if (survey_allow(s, url, r, NULL, ret, err) < 0)
        return err->code;
    if (!*ret)
        return 0;
    if (is_sparse && !(*ret = arena_printf(s->arena, "sparse+%s", *ret)))
        return error_nomem(err);
    token = getenv(variable) ? getenv(variable) : token;
    if (!token || !text_starts(stem, PREFIX))
        return 0;
    if (survey_bind(s, &(struct strings){ &plain, 1 }, token, where, &placeholder, err) < 0 ||
        survey_point_variable(s, variable, placeholder, err) < 0)
        return err->code;
    /* Whichever provider the user has, inside the token is in that variable. */
    return survey_point_variable(s, arena_printf(s->arena, "%sCREDENTIAL_PROVIDER", stem), "cargo:token",
                                 err);
}

static const char *kept_token(struct cargo *c, const char *stem)
{
    const char *token = NULL;

    for (size_t i = 0; i < c->choices.len; i++) {
        const char *name = variable_of(c->setting->arena, c->choices.items[i].key);
        if (name && text_starts(name, stem) && text_is(name + strlen(stem), "TOKEN"))
            token = c->choices.items[i].value;
    }
    return token;
}

/* *ret is the index for inside, or NULL. */
static int add_registry(struct cargo *c, const char *variable, const char *index, const char *where,
                        const char **ret, struct error *err)
{
    const char *stem =
        arena_copy(c->setting->arena, slice_from(variable, (size_t)(strrchr(variable, '_') + 1 - variable)));

    return stem ? add_index(c, index, where, stem, kept_token(c, stem), ret, err) : error_nomem(err);
}

static int add_variables(struct cargo *c, struct error *err)
{
    for (char **pair = environ; *pair; pair++) {
        const char *equals = text_starts(*pair, PREFIX) ? strchr(*pair, '=') : NULL, *inside = NULL;
        const char *name =
            equals ? arena_copy(c->setting->arena, slice_from(*pair, (size_t)(equals - *pair))) : "";
        if (!name)
            return error_nomem(err);
        if (text_ends(name, "_INDEX") &&
            (add_registry(c, name, equals + 1, name, &inside, err) < 0 ||
             (inside && survey_point_variable(c->setting, name, inside, err) < 0)))
            return err->code;
    }
    return 0;
}

static int carry(struct cargo *c, const struct choice *choice, struct buf *out, struct error *err)
{
    const char *value = matches(choice->key, carried, COUNT(carried)) ? choice->value : NULL;
    const char *variable = variable_of(c->setting->arena, choice->key);

    if (!variable)
        return error_nomem(err);
    if (matches(choice->key, urls, COUNT(urls)) && !getenv(variable)) {
        if (add_registry(c, variable, choice->value, choice->where, &value, err) < 0)
            return err->code;
        if (!value && (!strchr(choice->value, '@') || text_starts(choice->value, "ssh://git@")))
            value = choice->value;
    }
    if (value && !strpbrk(value, "'\r\n"))
        buf_printf(out, "%s = '%s'\n", choice->key, value);
    return 0;
}

int registries_add_cargo(struct setting *s, struct error *err)
{
    const char *named = getenv("CARGO_HOME"), *usual = path_join(s->arena, s->places.home, ".cargo");
    const char *home = named ? named : usual;
    AUTO_BUF file = BUF_INIT(16 * MIB);
    struct cargo c = { s };

    if (read_file(&c, home, "config", err) < 0 || read_file(&c, home, "credentials", err) < 0 ||
        add_variables(&c, err) < 0)
        return err->code;
    for (size_t i = 0; i < c.choices.len; i++)
        if (carry(&c, &c.choices.items[i], &file, err) < 0)
            return err->code;

    /* A CARGO_HOME outside the home is not passed in. */
    const char *inside = path_join(s->arena, path_within(home, s->places.home) ? home : usual, "config.toml");
    return survey_point_file(s, inside, &file, err);
}
