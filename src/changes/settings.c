#include "changes/settings.h"

#include <fnmatch.h>

#include "base/path.h"
#include "workspace/harmless.h"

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

int settings_are_harmless(struct arena *a, const struct change *c, const char *in_git, bool *ret,
                          struct error *err)
{
    AUTO_BUF filtered = BUF_INIT(4 * GITCONFIG_BYTES_MAX);
    const char *git = arena_copy(a, slice_from(c->path, strlen(c->path) - strlen(in_git) - 1));

    *ret = false;
    if (!git)
        return error_nomem(err);
    if (!c->layer)
        return 0;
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
