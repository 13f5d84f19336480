/* Yarn's registries. Version 1 has ~/.yarnrc, and takes its tokens from npm. Later ones have ~/.yarnrc.yml.
 */
#include "run/packages/survey.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/path.h"

#define SERVER "npmRegistryServer"

static const char secret_keys[] = "npmAuthToken npmAuthIdent";
static const char carried_keys[] = "npmAlwaysAuth enableScripts enableTelemetry nodeLinker npmMinimalAgeGate";

static int allow(struct setting *s, const char *url, const char *where, const char **ret, struct error *err)
{
    return survey_allow(s, slice_of(url),
                        (struct registry){ .is_npm = true, .is_chosen = true, .where = where }, NULL, ret,
                        err);
}

static struct slice unquoted(struct slice s)
{
    s = slice_trim(s);
    return s.len >= 2 && s.ptr[0] == '"' && s.ptr[s.len - 1] == '"' ? slice_from(s.ptr + 1, s.len - 2) : s;
}

/* *ret says whether it names the registry for all packages. */
static int add_classic(struct setting *s, bool *ret, struct error *err)
{
    const char *path = path_join(s->arena, s->places.home, ".yarnrc");
    AUTO_BUF text = BUF_INIT(MIB);
    AUTO_BUF inside = BUF_INIT(16 * MIB);
    struct slice line, word;

    if (survey_read_text(s, path, &text, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&text); slice_next_field(&rest, '\n', &line);) {
        if (!slice_cut(&line, ' ', &word))
            continue;
        const char *key = arena_copy(s->arena, unquoted(word)), *value = arena_copy(s->arena, unquoted(line));
        if (!key || !value)
            return error_nomem(err);
        *ret |= text_is(key, "registry");
        if (!text_is(key, "registry") && !(key[0] == '@' && text_ends(key, ":registry")))
            value = text_is(key, "ignore-scripts") ? value : NULL;
        else if (allow(s, value, path, &value, err) < 0)
            return err->code;
        if (value && !strpbrk(key, "\"\\") && !strpbrk(value, "\"\\"))
            buf_printf(&inside, text_among(value, "true false") ? "\"%s\" %s\n" : "\"%s\" \"%s\"\n", key,
                       value);
    }
    return survey_point_file(s, path, &inside, err);
}

/* The registry that the token in `parent` is for. *ret is NULL if the file does not say. */
static int owner_of(struct setting *s, const struct fields *all, const char *parent, const char **ret,
                    struct error *err)
{
    struct slice url = slice_of(parent);
    const char *name = arena_printf(s->arena, "%s." SERVER, parent), *variable;
    const char *chosen = survey_is_started_by_npm() ? NULL : getenv("YARN_NPM_REGISTRY_SERVER");

    if (slice_skip(&url, "npmRegistries.")) {
        name = arena_printf(s->arena, "%s%.*s", url.len > 0 && url.ptr[0] == '/' ? "https:" : "",
                            SLICE_ARGS(url));
        return name ? survey_expand(s->arena, name, "", ret, &variable, err) : error_nomem(err);
    }
    if (!name)
        return error_nomem(err);

    const struct field *own = fields_find(all, name), *general = fields_find(all, SERVER);
    const char *text = own ? own->value : chosen ? chosen : general ? general->value : NULL;
    *ret = NULL;
    return text ? survey_expand(s->arena, text, "", ret, &variable, err) : 0;
}

/* An ident is USER:PASSWORD, or that in base64. */
static int bind_secret(struct setting *s, const char *url, const char *key, const char *value,
                       const char *where, const char **ret, struct error *err)
{
    bool is_ident = text_is(key, "npmAuthIdent");
    const char *colon = is_ident ? strchr(value, ':') : NULL, *inside;
    const char *secret = colon ? colon + 1 : is_ident ? arena_printf(s->arena, "Basic %s", value) : value;

    if (!secret)
        return error_nomem(err);
    if (allow(s, url, where, &inside, err) < 0 ||
        survey_bind(s, &(struct strings){ &url, 1 }, secret, where, ret, err) < 0)
        return err->code;
    if (colon)
        *ret = arena_printf(s->arena, "%.*s%s", (int)(secret - value), value, *ret);
    else if (is_ident)
        *ret += strlen("Basic ");
    return *ret ? 0 : error_nomem(err);
}

/* *ret is the value for inside, or NULL if the setting stays outside. */
static int carry(struct setting *s, const struct fields *all, const struct field *f, const char *where,
                 const char **ret, struct error *err)
{
    const char *value, *variable, *url;

    *ret = NULL;
    if (survey_expand(s->arena, f->value, "", &value, &variable, err) < 0)
        return err->code;
    if (!value || !*value)
        return 0;
    if (text_is(f->key, SERVER))
        return allow(s, value, where, ret, err);
    if (text_among(f->key, carried_keys))
        *ret = value;
    if (!text_among(f->key, secret_keys))
        return 0;
    if (owner_of(s, all, f->parent, &url, err) < 0 ||
        (url && bind_secret(s, url, f->key, value, where, ret, err) < 0))
        return err->code;
    return *ret && variable ? survey_point_variable(s, variable, *ret, err) : 0;
}

/* `last` is the parent of the setting before. */
static void write_setting(const struct field *f, const char *value, const char **last, struct buf *out)
{
    const char *dot = strchr(f->parent, '.');
    int len = dot ? (int)(dot - f->parent) : 0;

    if (dot && strncmp(*last, f->parent, (size_t)len + 1) != 0)
        buf_printf(out, "%.*s:\n", len, f->parent);
    if (dot && !text_is(*last, f->parent)) {
        buf_add_text(out, "  ");
        escape_yaml_quoted(out, dot + 1);
        buf_add_text(out, ":\n");
    }
    buf_printf(out, "%s%s: ", dot ? "    " : "", f->key);
    escape_yaml_quoted(out, value);
    buf_add_text(out, "\n");
    *last = f->parent;
}

static int add_variables(struct setting *s, const struct fields *all, struct error *err)
{
    static const struct {
        const char *name, *key;
    } variables[] = {
        { "YARN_REGISTRY", SERVER },
        { "YARN_NPM_REGISTRY_SERVER", SERVER },
        { "YARN_NPM_AUTH_TOKEN", "npmAuthToken" },
        { "YARN_NPM_AUTH_IDENT", "npmAuthIdent" },
    };

    for (size_t i = 0; i < COUNT(variables) && !survey_is_started_by_npm(); i++) {
        struct field f = { .parent = "", .key = variables[i].key, .value = getenv(variables[i].name) };
        const char *inside = NULL;
        if (f.value && (carry(s, all, &f, variables[i].name, &inside, err) < 0 ||
                        (inside && survey_point_variable(s, variables[i].name, inside, err) < 0)))
            return err->code;
    }
    return 0;
}

/* Its default is not npm's. Corepack's yarn is not asked, since it would first download one. */
static int add_default(struct setting *s, struct error *err)
{
    static const char *const question[] = { "yarn", "--no-default-rc", "config", "get", "registry", NULL };
    const char *lock = path_join(s->arena, s->workspace.root, "yarn.lock");
    const char *program = lock && access(lock, F_OK) == 0 ? survey_find_program(s, "yarn") : NULL;
    struct resolved r;
    struct slice answer;

    if (!program || policy_choice(&s->policy, KEY_PRESET)->number != NET_BALANCED)
        return 0;
    if (path_resolve(s->arena, program, &r, err) < 0)
        return err->code;
    if (strstr(r.path, "/corepack/"))
        return 0;
    if (survey_ask(s, program, question, &answer, err) < 0)
        return err->code;
    return survey_allow_urls(s, answer, (struct registry){ .is_npm = true, .where = "Yarn's own default" },
                             err);
}

int registries_add_yarn(struct setting *s, struct error *err)
{
    const char *path = path_join(s->arena, s->places.home, ".yarnrc.yml"), *last = "";
    AUTO_BUF inside = BUF_INIT(16 * MIB);
    bool names_one = getenv("YARN_REGISTRY") || getenv("YARN_NPM_REGISTRY_SERVER");
    struct fields all;

    if (add_classic(s, &names_one, err) < 0 || survey_read(s, path, FIELDS_YAML, &all, err) < 0 ||
        add_variables(s, &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.all.len; i++) {
        const struct field *f = &all.all.items[i];
        const char *value = NULL;
        if ((!*f->parent || text_starts(f->parent, "npmScopes.") ||
             text_starts(f->parent, "npmRegistries.")) &&
            carry(s, &all, f, path, &value, err) < 0)
            return err->code;
        if (value)
            write_setting(f, value, &last, &inside);
    }
    if (!fields_find(&all, SERVER) && !names_one && add_default(s, err) < 0)
        return err->code;
    return survey_point_file(s, path, &inside, err);
}
