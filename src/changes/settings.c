#include "changes/settings.h"

#include <fnmatch.h>

#include "base/path.h"
#include "workspace/git/config_merge.h"
#include "workspace/git/harmless.h"

static bool host_lacks(const char *path)
{
    struct version v;
    struct error doubt;

    return version_at(path, &v, &doubt) == 0 && !v.at;
}

static bool is_new_config(struct arena *a, const struct change *c)
{
    return c->layer && c->after.kind == IS_FILE && text_is(path_name(c->path), "config") &&
           host_lacks(path_parent(a, c->path));
}

bool settings_are_of_new_repository(struct arena *a, const struct change *c)
{
    return text_ends(c->path, "/.git/config") && is_new_config(a, c);
}

int settings_filter(struct arena *a, const struct change *c, struct buf *out, bool *ret_whole,
                    struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);

    *ret_whole = false;
    if (version_read(&c->after, &text, err) < 0)
        return err->code == -EMSGSIZE ? 0 : err->code;
    return harmless_filter(a, buf_slice(&text), out, ret_whole, err);
}

static int parse(struct arena *a, const struct version *v, struct gitconfig *ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);

    return version_read(v, &text, err) < 0 ? err->code : gitconfig_parse(a, buf_slice(&text), ret, err);
}

/* A remote that the user has must keep leading where it does. */
static bool readdresses(const struct git_setting *s, const struct gitconfig *host)
{
    for (size_t i = 0; harmless_is_address(s) && i < host->len; i++) {
        const struct git_setting *old = &host->items[i];
        if (harmless_is_address(old) && text_is(old->section, s->section) && old->subsection &&
            s->subsection && text_is(old->subsection, s->subsection))
            return true;
    }
    return false;
}

static void write_harmful(const struct gitconfig *config, const struct gitconfig *host, struct buf *out)
{
    for (size_t i = 0; i < config->len; i++)
        if (harmless_setting(&config->items[i], config) != HARMLESS || readdresses(&config->items[i], host))
            git_setting_write(&config->items[i], out);
}

/* In the same order, since the last of a name wins. */
static int compare_harmful(struct arena *a, const struct change *c, bool *ret, struct error *err)
{
    AUTO_BUF old = BUF_INIT(4 * GITCONFIG_BYTES_MAX);
    AUTO_BUF new = BUF_INIT(4 * GITCONFIG_BYTES_MAX);
    struct gitconfig host = { 0 }, after = { 0 };

    if (parse(a, &c->host, &host, err) < 0 || parse(a, &c->after, &after, err) < 0)
        return err->code == -EINVAL || err->code == -EMSGSIZE ? 0 : err->code;
    write_harmful(&host, &host, &old);
    write_harmful(&after, &host, &new);
    *ret = !old.failure && !new.failure &&old.len == new.len &&text_is(buf_text(&old), buf_text(&new));
    return 0;
}

static bool is_never_workloads(const void *context, const struct git_setting *address)
{
    (void)context, (void)address;
    return false;
}

static int read_text(struct arena *a, const struct version *v, struct slice *ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);

    if (version_read(v, &text, err) < 0)
        return err->code;
    *ret = slice_from(arena_copy(a, buf_slice(&text)), text.len);
    return ret->ptr ? 0 : error_nomem(err);
}

int settings_merge(struct arena *a, const struct change *c, struct settings_merge *ret, struct error *err)
{
    struct config_merge m = { .is_workloads = is_never_workloads };

    *ret = (struct settings_merge){ 0 };
    if (!c->layer || !c->layer->lower || !text_is(c->path + strlen(c->layer->path), "/.git/config") ||
        c->before.kind != IS_FILE || c->after.kind != IS_FILE || c->host.kind != IS_FILE)
        return 0;
    if (read_text(a, &c->before, &m.base, err) < 0 || read_text(a, &c->after, &m.copy, err) < 0 ||
        read_text(a, &c->host, &m.host, err) < 0 || config_merge(a, &m, err) < 0)
        return err->code == -EMSGSIZE ? 0 : err->code;
    if (!slice_equal(m.base, m.host))
        return 0;
    ret->is_clean = true;
    ret->is_harmless = config_same(a, m.copy, m.host);
    ret->text = ret->is_harmless ? m.host : m.copy;
    return 0;
}

int settings_are_harmless(struct arena *a, const struct change *c, const char *in_git, bool *ret,
                          struct error *err)
{
    AUTO_BUF filtered = BUF_INIT(4 * GITCONFIG_BYTES_MAX);
    const char *git = arena_copy(a, slice_from(c->path, strlen(c->path) - strlen(in_git) - 1));
    struct settings_merge merge;

    *ret = false;
    if (!git)
        return error_nomem(err);
    if (!c->layer)
        return 0;
    if (settings_merge(a, c, &merge, err) < 0)
        return err->code;
    if (merge.is_clean) {
        *ret = merge.is_harmless;
        return 0;
    }
    if (text_is(in_git, "config") && is_new_config(a, c))
        return settings_filter(a, c, &filtered, ret, err);
    if (text_is(in_git, "config") && c->after.kind == IS_FILE && c->host.kind == IS_FILE &&
        !c->host_changed && c->after.mode == c->host.mode)
        return compare_harmful(a, c, ret, err);
    if ((text_is(in_git, "hooks") && c->after.kind == IS_DIRECTORY) ||
        (fnmatch("hooks/*.sample", in_git, FNM_PATHNAME) == 0 && c->after.kind == IS_FILE))
        *ret = host_lacks(git);
    return 0;
}
