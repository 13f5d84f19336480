#include "run/packages/registries.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "run/packages/survey.h"

/* Variables that hold a list of registries. pip also takes its two from files. */
static const struct listing {
    const char *variable, *pip_key;
    const char *separators;
} listings[] = {
    { "PIP_INDEX_URL", "index-url", " \t\r\n" }, { "PIP_EXTRA_INDEX_URL", "extra-index-url", " \t\r\n" },
    { "UV_DEFAULT_INDEX", NULL, " " },           { "UV_INDEX_URL", NULL, " " },
    { "UV_EXTRA_INDEX_URL", NULL, " " },         { "GOPROXY", NULL, ",|" },
    { "CONDA_CHANNEL_ALIAS", NULL, " " },
};

struct chosen {
    const char *text, *where;
};

static bool is_balanced(const struct setting *s)
{
    return policy_choice(&s->policy, KEY_PRESET)->number == NET_BALANCED;
}

static const char *user_file(struct setting *s, const char *path)
{
    return path_expand(s->arena, path, s->places.xdg_config, s->places.home);
}

/* A list that runs over several lines is several fields of one name. */
static int take_pip_setting(struct setting *s, const struct fields *all, const char *name, const char *where,
                            struct chosen *out, struct error *err)
{
    const char *joined = "";

    for (size_t i = 0; name && joined && i < all->all.len; i++)
        if (all->all.items[i].kind == FIELD_VALUE && text_is(all->all.items[i].name, name))
            joined = arena_printf(s->arena, "%s%s%s", joined, *joined ? " " : "", all->all.items[i].value);
    if (!name || !joined)
        return error_nomem(err);
    if (*joined)
        *out = (struct chosen){ joined, where };
    return 0;
}

static int read_pip_files(struct setting *s, struct chosen out[COUNT(listings)], struct error *err)
{
    static const char *const sections[] = { "global", "install" };
    const char *named = getenv("PIP_CONFIG_FILE");
    const char *files[] = { "/etc/xdg/pip/pip.conf", "/etc/pip.conf", user_file(s, "~/.pip/pip.conf"),
                            user_file(s, "pip/pip.conf"), named ? named : "" };

    for (size_t f = 0; f < COUNT(files); f++) {
        struct fields all;
        if (survey_read(s, files[f], FIELDS_INI, &all, err) < 0)
            return err->code;
        for (size_t i = 0; all.all.len > 0 && listings[i].pip_key; i++)
            for (size_t k = 0; k < COUNT(sections); k++)
                if (take_pip_setting(s, &all,
                                     arena_printf(s->arena, "%s.%s", sections[k], listings[i].pip_key),
                                     files[f], &out[i], err) < 0)
                    return err->code;
    }
    return 0;
}

/* Words that are no URL of ours, such as Go's "direct", stay unless they may hold a login. */
static int add_listing(struct setting *s, const struct listing *l, struct chosen c,
                       const struct fields *netrc, struct error *err)
{
    AUTO_BUF inside = BUF_INIT(MIB);

    for (const char *at = c.text; *at;) {
        struct slice word = slice_from(at, strcspn(at, l->separators));
        size_t gap = strspn(at + word.len, l->separators);
        const char *url;
        if (survey_allow(s, word, (struct registry){ .is_chosen = true, .where = c.where }, netrc, &url,
                         err) < 0)
            return err->code;
        if (url || !slice_has(word, '@'))
            buf_printf(&inside, "%.*s%.*s", SLICE_ARGS(url ? slice_of(url) : word), (int)gap, at + word.len);
        at += word.len + gap;
    }
    return buf_check(&inside, err) < 0
               ? err->code
               : survey_point_variable(s, l->variable, arena_copy(s->arena, buf_slice(&inside)), err);
}

/* What `go env -w` has set. The other settings say which modules are not to be asked of a public service. */
static int read_go_file(struct setting *s, struct chosen out[COUNT(listings)], struct error *err)
{
    const char *path = user_file(s, "go/env");
    struct fields all;

    if (survey_read(s, path, FIELDS_ENV, &all, err) < 0)
        return err->code;
    for (const struct field *f = all.all.items; all.all.len > 0 && f < all.all.items + all.all.len; f++) {
        for (size_t i = 0; f->kind == FIELD_VALUE && i < COUNT(listings); i++)
            if (text_is(f->key, "GOPROXY") && text_is(listings[i].variable, f->key))
                out[i] = (struct chosen){ f->value, path };
        if (f->kind == FIELD_VALUE && text_among(f->key, "GONOPROXY GONOSUMDB GOPRIVATE") &&
            survey_point_variable(s, f->key, f->value, err) < 0)
            return err->code;
    }
    return 0;
}

static int add_listings(struct setting *s, struct error *err)
{
    struct chosen chosen[COUNT(listings)] = { 0 };
    struct fields netrc = { 0 };
    bool has_netrc = false;

    if (read_pip_files(s, chosen, err) < 0 || read_go_file(s, chosen, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(listings); i++) {
        const char *value = getenv(listings[i].variable);
        if (value && *value)
            chosen[i] = (struct chosen){ value, listings[i].variable };
        if (!chosen[i].text)
            continue;
        if ((!has_netrc && survey_read(s, user_file(s, "~/.netrc"), FIELDS_NETRC, &netrc, err) < 0) ||
            add_listing(s, &listings[i], chosen[i], &netrc, err) < 0)
            return err->code;
        has_netrc = true;
    }
    return 0;
}

/* One-line and deb822 sources, and the lists of mirrors that they name. */
static int add_apt_source(struct setting *s, const char *path, bool is_mirror_list, struct error *err)
{
    static const char mirrors[] = "mirror+file:";
    AUTO_BUF text = BUF_INIT(MIB);
    struct slice line, setting;

    if (survey_read_text(s, path, &text, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&text); slice_next_field(&rest, '\n', &line);) {
        if (!slice_next_field(&line, '#', &setting))
            continue;
        const char *copy = arena_copy(s->arena, slice_trim(setting));
        if (!copy)
            return error_nomem(err);
        if (!is_mirror_list && !text_starts(copy, "deb") && strncasecmp(copy, "URIs:", strlen("URIs:")) != 0)
            continue;
        if (survey_allow_urls(s, slice_of(copy), (struct registry){ .is_chosen = true, .where = path }, err) <
            0)
            return err->code;

        const char *list = is_mirror_list ? NULL : strstr(copy, mirrors);
        list = list ? list + strlen(mirrors) : NULL;
        if (list &&
            add_apt_source(s, arena_copy(s->arena, slice_from(list, strcspn(list, " \t"))), true, err) < 0)
            return err->code;
    }
    return 0;
}

static int add_apt(struct setting *s, struct error *err)
{
    static const char parts[] = "/etc/apt/sources.list.d";
    AUTO_DIR listing = dir_open(AT_FDCWD, parts);

    for (struct dirent *e; listing && (e = dir_next(listing));)
        if ((text_ends(e->d_name, ".list") || text_ends(e->d_name, ".sources")) &&
            faccessat(dirfd(listing), e->d_name, R_OK, 0) == 0 &&
            add_apt_source(s, path_join(s->arena, parts, e->d_name), false, err) < 0)
            return err->code;
    return add_apt_source(s, "/etc/apt/sources.list", false, err);
}

/* Writes one setting of a .condarc that has only its channels. */
static int add_conda_setting(struct setting *s, const struct field *f, const char *where, const char **parent,
                             struct buf *out, struct error *err)
{
    const char *url;

    /* A token in the path could be neither bound nor shown. */
    if (!text_among(*f->parent ? f->parent : f->key,
                    "channels default_channels custom_channels channel_alias channel_priority") ||
        strstr(f->value, "/t/"))
        return 0;
    if (survey_allow(s, slice_of(f->value), (struct registry){ .is_chosen = true, .where = where }, NULL,
                     &url, err) < 0)
        return err->code;
    if (!url && strchr(f->value, '@'))
        return 0;
    if (*f->parent && !text_is(*parent, f->parent))
        buf_printf(out, "%s:\n", f->parent);
    *parent = f->parent;
    buf_add_text(out, *f->parent ? "  " : "");
    if (!*f->parent || text_is(f->parent, "custom_channels")) {
        escape_yaml(out, f->key);
        buf_add_text(out, ": ");
    } else {
        buf_add_text(out, "- ");
    }
    escape_yaml(out, url ? url : f->value);
    buf_add_text(out, "\n");
    return 0;
}

static int ask_conda(struct setting *s, struct error *err)
{
    /* Built-in defaults only: `conda config --show` would obey files that a workload could have written. */
    static const char *const questions[][9] = {
        { "micromamba", "config", "list", "--no-rc", "--no-env", "-a", "channel_alias", "default_channels" },
        { "conda", "config", "--describe", "channel_alias", "default_channels" },
    };
    struct slice answer;

    for (size_t i = 0; i < COUNT(questions); i++) {
        const char *program = survey_find_program(s, questions[i][0]);
        if (!program)
            continue;
        if (survey_ask(s, program, questions[i], &answer, err) < 0)
            return err->code;
        return survey_allow_urls(s, answer, (struct registry){ .where = "conda's own default" }, err);
    }
    return 0;
}

/* An installer leaves its default channels there. Empty if conda is not set up. */
static const char *installed_condarc(struct setting *s)
{
    const char *program = getenv("CONDA_EXE");

    return program && program[0] == '/'
               ? path_join(s->arena, path_parent(s->arena, path_parent(s->arena, program)), ".condarc")
               : "";
}

static int add_conda(struct setting *s, struct error *err)
{
    const char *files[] = { "/etc/conda/.condarc", "/etc/conda/condarc", installed_condarc(s), "~/.condarc",
                            "~/.mambarc" };
    bool has_alias = getenv("CONDA_CHANNEL_ALIAS");

    for (size_t i = 0; i < COUNT(files); i++) {
        const char *path = files[i] && files[i][0] == '~' ? user_file(s, files[i]) : files[i], *parent = "";
        AUTO_BUF inside = BUF_INIT(16 * MIB);
        struct fields all;
        if (survey_read(s, path, FIELDS_YAML, &all, err) < 0)
            return err->code;
        for (size_t k = 0; k < all.all.len; k++)
            if (add_conda_setting(s, &all.all.items[k], path, &parent, &inside, err) < 0)
                return err->code;
        if (!text_starts(path, "/etc/") && survey_point_file(s, path, &inside, err) < 0)
            return err->code;
        has_alias |= fields_find(&all, "channel_alias") != NULL;
    }
    return has_alias || !is_balanced(s) ? 0 : ask_conda(s, err);
}

int registries_add(struct setting *s, struct error *err)
{
    if (policy_choice(&s->policy, KEY_PRESET)->number < NET_BALANCED)
        return 0;
    if (registries_add_npm(s, err) < 0 || add_listings(s, err) < 0 || add_apt(s, err) < 0 ||
        add_conda(s, err) < 0 || registries_add_cargo(s, err) < 0 || registries_add_maven(s, err) < 0 ||
        registries_add_yarn(s, err) < 0)
        return err->code;
    return is_balanced(s) ? preset_add_balanced(&s->policy, err) : 0;
}
