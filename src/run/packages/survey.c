#include "run/packages/survey.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/hiding.h"
#include "policy/mask.h"
#include "proto/url.h"
#include "run/host_program.h"

#define ANSWER_HEADER "paddock registries 1\n" /* then a URL a line */

enum { ANSWER_BYTES_MAX = 64 * 1024, RETRY_SECONDS = 3600 };

int survey_pass_over(struct setting *s, const char *path, struct error *err)
{
    return strings_add(s->arena, &s->notes,
                       arena_printf(s->arena, "no registry is taken from %s: %s", path, err->text), err);
}

int survey_read_text(struct setting *s, const char *path, struct buf *out, struct error *err)
{
    struct resolved r;

    if (!path)
        return error_nomem(err);
    if (path[0] != '/' || access(path, F_OK) < 0)
        return 0;
    if (host_resolve_trusted(&(struct host){ s }, path, &r, err) == 0 &&
        (!S_ISREG(r.st.st_mode) || hiding_is_forced(&s->policy, s->workspace.root, s->places.real_home, &r) ||
         file_read_direct(r.path, out, &r.st, err) == 0))
        return 0;
    buf_free(out);
    return survey_pass_over(s, path, err);
}

int survey_read(struct setting *s, const char *path, enum fields_format format, struct fields *ret,
                struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);

    *ret = (struct fields){ format };
    if (survey_read_text(s, path, &text, err) < 0)
        return err->code;
    if (text.len > 0 && fields_parse(s->arena, format, buf_slice(&text), ret, err) < 0)
        return survey_pass_over(s, path, err);
    ret->text = slice_of("");
    return 0;
}

bool survey_is_started_by_npm(void)
{
    return getenv("npm_execpath") || getenv("npm_command") || getenv("npm_lifecycle_event");
}

int survey_expand(struct arena *a, const char *text, const char *prefix, const char **ret,
                  const char **ret_whole, struct error *err)
{
    AUTO_BUF out = BUF_INIT(MIB);
    const char *rest = text, *open, *close;

    *ret = *ret_whole = NULL;
    for (; (open = strstr(rest, "${")) && (close = strchr(open, '}')); rest = close + 1) {
        struct slice tail = slice_from(open + 2, (size_t)(close - open - 2)), spelt;
        if (!slice_skip(&tail, prefix) || !slice_take(&tail, strcspn((const char *)tail.ptr, "?:-}"), &spelt))
            return 0;
        const char *name = arena_copy(a, spelt);
        if (!name)
            return error_nomem(err);
        const char *value = getenv(name);
        if (!value && !slice_skip(&tail, "?") && !slice_skip(&tail, ":-") && !slice_skip(&tail, "-"))
            return 0;
        buf_printf(&out, "%.*s%.*s", (int)(open - rest), rest, SLICE_ARGS(value ? slice_of(value) : tail));
        if (open == text && !close[1])
            *ret_whole = name;
    }
    buf_add_text(&out, rest);
    *ret = arena_copy(a, slice_trim(buf_slice(&out)));
    return *ret ? buf_check(&out, err) : error_nomem(err);
}

const char *survey_find_program(struct setting *s, const char *name)
{
    const char *search = getenv("PATH");
    char path[PATH_MAX];
    struct slice dir;

    for (struct slice rest = slice_of(search ? search : ""); slice_next_field(&rest, ':', &dir);)
        if (text_format(path, sizeof path, "%.*s/%s", SLICE_ARGS(dir), name) && dir.len > 0 &&
            path[0] == '/' && !path_within(path, s->workspace.root) && access(path, X_OK) == 0)
            return arena_copy(s->arena, slice_of(path));
    return NULL;
}

static bool next_url(struct slice *text, struct registry_url *ret)
{
    while (text->len > 0) {
        size_t n = 0;
        while (n < text->len && !strchr(" \t\r\n\"',|", text->ptr[n]))
            n++;
        struct slice word;
        if (slice_take(text, n > 0 ? n : 1, &word) && registry_url_parse(word, ret))
            return true;
    }
    return false;
}

/* Only the hosts are kept: the rest of what a tool prints may hold a token. */
static int ask_tool(struct setting *s, const char *const *argv, struct buf *answer, struct error *err)
{
    AUTO_BUF printed = BUF_INIT(ANSWER_BYTES_MAX);
    struct host_call call = { .output = &printed, .bare_environment = true };
    struct registry_url u;

    for (; *argv; argv++)
        if (strings_add(s->arena, &call.argv, *argv, err) < 0)
            return err->code;
    buf_truncate(answer, 0);
    buf_add_text(answer, ANSWER_HEADER);
    if (host_program_run(&(struct host){ s }, &call, err) < 0)
        return strings_add(s->arena, &s->notes,
                           arena_printf(s->arena, "cannot ask %s for its registry: %s. Name it with --allow",
                                        call.argv.items[0], err->text),
                           err);
    for (struct slice rest = buf_slice(&printed); call.status == 0 && next_url(&rest, &u);)
        buf_printf(answer, "%.*s://%.*s\n", SLICE_ARGS(u.scheme), SLICE_ARGS(u.host));
    return buf_check(answer, err);
}

static bool is_usable(const struct buf *answer, const struct stat *st)
{
    return text_starts(buf_text(answer), ANSWER_HEADER) &&
           (answer->len > strlen(ANSWER_HEADER) || st->st_mtime > time(NULL) - RETRY_SECONDS);
}

/* If it cannot be kept, the tool is only asked again. */
static void keep(const char *dir, const char *name, const struct buf *answer)
{
    struct error ignored;
    AUTO_FD fd =
        file_make_directories(dir, &ignored) < 0 ? -1 : open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || file_replace(fd, name, buf_slice(answer), &ignored) < 0)
        return;
}

int survey_ask(struct setting *s, const char *program, const char *const *argv, struct slice *ret,
               struct error *err)
{
    AUTO_BUF answer = BUF_INIT(ANSWER_BYTES_MAX);
    struct stat st = { 0 };

    (void)stat(program, &st);
    const char *version = arena_printf(s->arena, "%s %ju %jd %jd", program, (uintmax_t)st.st_ino,
                                       (intmax_t)st.st_size, (intmax_t)st.st_mtime);
    const char *dir = path_join(s->arena, s->places.state, "registries");
    const char *file =
        version && dir ? arena_printf(s->arena, "%s/%s-%.32s", dir, argv[0], digest_of(slice_of(version)).hex)
                       : NULL;
    if (!file)
        return error_nomem(err);
    if (stat(file, &st) < 0 || file_read(AT_FDCWD, file, &answer, err) < 0 || !is_usable(&answer, &st)) {
        buf_free(&answer);
        if (ask_tool(s, argv, &answer, err) < 0)
            return err->code;
        keep(dir, path_name(file), &answer);
    }

    const char *copy = arena_copy(s->arena, buf_slice(&answer));
    if (!copy)
        return error_nomem(err);
    *ret = slice_of(copy + strlen(ANSWER_HEADER));
    return 0;
}

int survey_allow_urls(struct setting *s, struct slice text, struct registry r, struct error *err)
{
    struct net_rules host;

    while (next_url(&text, &r.url))
        if (preset_add_registry(&s->policy, &r, &host, err) < 0)
            return err->code;
    return 0;
}

/* Appends USER:PASSWORD@ with a placeholder. A user alone is a token. */
static int add_login(struct setting *s, const struct registry *r, const struct net_rules *host,
                     struct slice user, struct slice secret, struct buf *out, struct error *err)
{
    struct binding how = { .hosts = *host, .origin = { LAYER_DEFAULT, r->where } };
    const char *placeholder;

    how.name = arena_printf(s->arena, "the login for %.*s in %s", SLICE_ARGS(r->url.host), r->where);
    if (mask_value(s->bindings, how, "", secret, &placeholder, err) < 0)
        return err->code;
    url_encode(user, "%", out);
    buf_printf(out, "%s%s@", user.len > 0 ? ":" : "", placeholder);
    return 0;
}

static const char *netrc_value(struct setting *s, const struct fields *netrc, struct slice host,
                               const char *key)
{
    struct slice name;
    const char *wanted =
        slice_next_field(&host, ':', &name) ? arena_printf(s->arena, "%.*s.%s", SLICE_ARGS(name), key) : NULL;
    const struct field *f = netrc && wanted ? fields_find(netrc, wanted) : NULL;

    return f ? f->value : "";
}

int survey_allow(struct setting *s, struct slice url, struct registry r, const struct fields *netrc,
                 const char **ret, struct error *err)
{
    AUTO_BUF secret = BUF_INIT(MIB);
    AUTO_BUF inside = BUF_INIT(MIB);
    struct slice user = { 0 };
    struct net_rules host;

    *ret = NULL;
    if (!registry_url_parse(url, &r.url))
        return 0;
    if (preset_add_registry(&s->policy, &r, &host, err) < 0)
        return err->code;

    struct slice login = r.url.login;
    if (login.len == 0) {
        user = slice_of(netrc_value(s, netrc, r.url.host, "login"));
        buf_add_text(&secret, netrc_value(s, netrc, r.url.host, "password"));
    } else if (slice_cut(&login, ':', &user) && login.len == 0) {
        url_decode(user, URL_PATH, &secret);
        user.len = 0;
    } else {
        url_decode(login, URL_PATH, &secret);
    }
    buf_printf(&inside, "%.*s://%s", SLICE_ARGS(r.url.scheme),
               r.url.login.len > 0 && r.url.login.ptr[0] == ':' ? ":" : "");
    if (secret.len > 0 && add_login(s, &r, &host, user, buf_slice(&secret), &inside, err) < 0)
        return err->code;
    buf_add(&inside, slice_from(r.url.host.ptr, url.len - (size_t)(r.url.host.ptr - url.ptr)));
    *ret = arena_copy(s->arena, buf_slice(&inside));
    return *ret ? buf_check(&inside, err) : error_nomem(err);
}

int survey_bind(struct setting *s, const struct strings *urls, const char *secret, const char *where,
                const char **ret, struct error *err)
{
    struct binding how = { .origin = { LAYER_DEFAULT, where } };
    struct slice value = slice_of(secret);
    struct registry_url u = { .host = slice_of("a registry") };
    bool is_basic = slice_skip(&value, "Basic ");

    for (size_t i = 0; i < urls->len; i++) {
        struct net_rule host;
        if (!registry_url_parse(slice_of(urls->items[i]), &u) || !preset_registry_host(s->arena, &u, &host))
            continue;
        struct net_rule *slot = LIST_PUSH(s->arena, &how.hosts);
        if (!slot)
            return error_nomem(err);
        *slot = host;
    }
    if (!is_basic)
        slice_skip(&value, "Bearer ");
    how.name = arena_printf(s->arena, "the token for %.*s in %s", SLICE_ARGS(u.host), where);
    *ret = "";
    if (value.len > 0 && mask_value(s->bindings, how, is_basic ? "_auth" : "", value, ret, err) < 0)
        return err->code;
    *ret = arena_printf(s->arena, "%.*s%s", (int)(strlen(secret) - value.len), secret, *ret);
    return *ret ? 0 : error_nomem(err);
}

static int point(struct setting *s, struct pointer p, struct error *err)
{
    struct pointer *slot = (p.variable || p.file) && p.text ? LIST_PUSH(s->arena, &s->pointers) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = p;
    return 0;
}

int survey_point_variable(struct setting *s, const char *name, const char *value, struct error *err)
{
    return point(s, (struct pointer){ .variable = name, .text = value }, err);
}

int survey_point_file(struct setting *s, const char *name, const struct buf *text, struct error *err)
{
    if (text->len == 0 || text->failure)
        return buf_check(text, err);
    return point(s,
                 (struct pointer){ .file = path_expand(s->arena, name, s->places.home, s->places.home),
                                   .text = arena_copy(s->arena, buf_slice(text)) },
                 err);
}
