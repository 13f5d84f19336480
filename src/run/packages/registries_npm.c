/* npm's registries and their tokens, from its global file, the user's file and the environment. */
#include "run/packages/survey.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/mask.h"

#define PREFIX "npm_config_"

static const char secret_keys[] = "_authToken _auth _password";

/* The rest name paths and proxies, which mean nothing inside. */
static const char carried_keys[] =
    "always-auth audit audit-level before email engine-strict fund ignore-scripts "
    "legacy-peer-deps min-release-age replace-registry-host save-exact "
    "save-prefix username";

struct choice {
    const char *key, *value;
    const char *where;     /* a file, or the variable */
    const char *reference; /* the variable, if the value was written as ${NAME} alone */
    enum { IN_SYSTEM_FILE, IN_FILE, IN_VARIABLE } source;
};

struct npm {
    struct setting *setting;
    LIST(struct choice) choices;
    bool has_registry;
};

/* A later choice replaces an earlier one. */
static int choose(struct npm *n, struct choice c, struct error *err)
{
    struct arena *a = n->setting->arena;
    struct choice *slot = NULL;

    if (!c.key || !c.where)
        return error_nomem(err);
    if (survey_expand(a, c.key, "", &c.key, &c.reference, err) < 0 ||
        survey_expand(a, c.value, "", &c.value, &c.reference, err) < 0)
        return err->code;
    if (!c.key || !c.value || !*c.value || strpbrk(c.key, "\r\n=") || strpbrk(c.value, "\r\n"))
        return 0;
    for (size_t i = 0; i < n->choices.len; i++)
        if (text_is(n->choices.items[i].key, c.key))
            slot = &n->choices.items[i];
    if (!slot && !(slot = LIST_PUSH(a, &n->choices)))
        return error_nomem(err);
    *slot = c;
    return 0;
}

static int read_file(struct npm *n, const char *path, struct error *err)
{
    struct fields all;

    if (survey_read(n->setting, path, FIELDS_INI, &all, err) < 0)
        return err->code;

    /* The sandbox shows the system's file itself. */
    bool is_shown =
        path_within(path, "/etc") || path_within(path, "/usr/etc") || path_within(path, "/usr/local/etc");
    for (size_t i = 0; i < all.all.len; i++) {
        const struct field *f = &all.all.items[i];
        if (f->kind == FIELD_VALUE && !*f->parent &&
            choose(n,
                   (struct choice){ f->key, f->value, path, .source = is_shown ? IN_SYSTEM_FILE : IN_FILE },
                   err) < 0)
            return err->code;
    }
    return 0;
}

static int read_environment(struct npm *n, struct error *err)
{
    struct arena *a = n->setting->arena;

    for (char **pair = environ; *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        if (!equals || strncasecmp(*pair, PREFIX, strlen(PREFIX)) != 0)
            continue;
        const char *name = arena_copy(a, slice_from(*pair, (size_t)(equals - *pair)));
        char *key = name ? arena_copy(a, slice_of(name + strlen(PREFIX))) : NULL;
        for (char *c = key; c && *c && *key != '/'; c++)
            *c = (char)(*c == '_' && c > key ? '-' : ascii_lower(*c));
        if (choose(n, (struct choice){ key, equals + 1, name, .source = IN_VARIABLE }, err) < 0)
            return err->code;
    }
    return 0;
}

static const char *file_named_by(const char *lower, const char *upper, const char *otherwise)
{
    const char *named = survey_is_started_by_npm() ? NULL : getenv(lower) ? getenv(lower) : getenv(upper);

    return named ? named : otherwise;
}

/* Beside npm's installation. Distributions, which install it elsewhere, use /etc. */
static const char *global_file(struct setting *s, const char *program)
{
    struct resolved r;
    struct error doubt;
    const char *modules = program && path_resolve(s->arena, program, &r, &doubt) == 0
                              ? strstr(r.path, "/lib/node_modules/")
                              : NULL;

    return modules ? arena_printf(s->arena, "%.*s/etc/npmrc", (int)(modules - r.path), r.path) : "/etc/npmrc";
}

/* The key is //HOST/PATH/:NAME. The user keeps a token for that registry, so it is one of theirs. */
static int carry_token(struct npm *n, const struct choice *c, const char **ret, struct error *err)
{
    struct setting *s = n->setting;
    const char *url = arena_printf(s->arena, "https:%.*s", (int)(strrchr(c->key, ':') - c->key), c->key);
    struct binding how = { .name = arena_printf(s->arena, "%s in %s", c->key, c->where),
                           .origin = { LAYER_DEFAULT, c->where } };
    struct registry r = { .is_npm = true, .is_chosen = true, .where = c->where };

    if (!url)
        return error_nomem(err);
    if ((registry_url_parse(slice_of(url), &r.url) &&
         preset_add_registry(&s->policy, &r, &how.hosts, err) < 0) ||
        mask_value(s->bindings, how, c->key, slice_of(c->value), ret, err) < 0)
        return err->code;

    /* The repository's own .npmrc often refers to the same variable. */
    return c->reference ? survey_point_variable(s, c->reference, *ret, err) : 0;
}

/* *ret is the value for inside, or NULL if the setting stays outside. */
static int carry(struct npm *n, const struct choice *c, const char **ret, struct error *err)
{
    const char *colon = strrchr(c->key, ':'), *word = colon ? colon + 1 : c->key;

    *ret = text_among(word, carried_keys) ? c->value : NULL;
    if (colon && text_starts(c->key, "//") && text_among(word, secret_keys))
        return carry_token(n, c, ret, err);
    if (!text_is(word, "registry"))
        return 0;
    n->has_registry |= !colon;
    return survey_allow(n->setting, slice_of(c->value),
                        (struct registry){ .is_npm = true, .is_chosen = true, .where = c->where }, NULL, ret,
                        err);
}

static int carry_all(struct npm *n, struct error *err)
{
    AUTO_BUF file = BUF_INIT(16 * MIB);

    for (size_t i = 0; i < n->choices.len; i++) {
        const struct choice *c = &n->choices.items[i];
        const char *value;
        if (carry(n, c, &value, err) < 0 || (value && c->source == IN_VARIABLE &&
                                             survey_point_variable(n->setting, c->where, value, err) < 0))
            return err->code;
        if (value && c->source == IN_FILE)
            buf_printf(&file, "%s=%s\n", c->key, value);
    }
    return survey_point_file(n->setting, ".npmrc", &file, err);
}

int registries_add_npm(struct setting *s, struct error *err)
{
    /* Beneath /dev/null nothing can be read or written. */
    static const char *const question[] = {
        "npm",
        "config",
        "get",
        "registry",
        "--userconfig=/dev/null/user",
        "--globalconfig=/dev/null/global",
        "--cache=/dev/null/cache",
        "--logs-max=0",
        "--no-update-notifier",
        NULL,
    };
    const char *program = survey_find_program(s, "npm"),
               *users = path_join(s->arena, s->places.home, ".npmrc");
    struct npm n = { s };
    struct slice answer;

    if (read_file(&n,
                  file_named_by(PREFIX "globalconfig", "NPM_CONFIG_GLOBALCONFIG", global_file(s, program)),
                  err) < 0 ||
        read_file(&n, file_named_by(PREFIX "userconfig", "NPM_CONFIG_USERCONFIG", users), err) < 0 ||
        (!survey_is_started_by_npm() && read_environment(&n, err) < 0) || carry_all(&n, err) < 0)
        return err->code;
    if (n.has_registry || !program || policy_choice(&s->policy, KEY_PRESET)->number != NET_BALANCED)
        return 0;
    if (survey_ask(s, program, question, &answer, err) < 0)
        return err->code;
    return survey_allow_urls(s, answer, (struct registry){ .is_npm = true, .where = "npm's own default" },
                             err);
}
