/* The user's global git configuration, carried over without its credentials.
 *
 * It arrives as git's system configuration. That leaves the private home's own ~/.gitconfig free for
 * `git config --global`. Each included file is carried over too, and git inside judges the conditions. */
#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/code_host.h"
#include "policy/hiding.h"
#include "workspace/git/gitconfig.h"

enum { INCLUDE_DEPTH_MAX = 10, INCLUDES_MAX = 256 }; /* the first as in git */

static const char rule[] = "part of git's global configuration";

struct carry {
    struct draft *draft;
    const char *excludes;
    unsigned includes, depth;
    bool conditional;
};

static int carry_file(struct carry *c, const char *path, struct buf *out, struct error *err);

/* https://user:password@host, or a token in place of the user. Not ssh://git@host. */
static bool has_login(const char *text)
{
    const char *scheme = text ? strstr(text, "://") : NULL;

    if (!scheme)
        return false;
    const char *authority = scheme + 3, *at = memchr(authority, '@', strcspn(authority, "/"));
    return at && (!text_starts(text, "ssh://") || memchr(authority, ':', (size_t)(at - authority)));
}

static bool is_credential(const struct git_setting *s)
{
    static const char *const signs[] = { "token",   "pass",  "secret", "apikey",
                                         "api-key", "auth-", "oauth",  "cookie" };

    if (text_among(s->section, "credential sendemail imap") || has_login(s->subsection) ||
        has_login(s->value))
        return true;
    /* The proxy is no credential, but it is not the way out either. */
    if (text_is(s->section, "http") &&
        text_among(s->name, "extraheader proxy sslkey sslcert proxysslkey proxysslcert"))
        return true;
    for (size_t i = 0; i < COUNT(signs); i++)
        if (strstr(s->name, signs[i]))
            return true;
    return false;
}

static int carry_include(struct carry *c, const char *from, struct git_setting *s, struct error *err)
{
    struct draft *d = c->draft;
    AUTO_BUF text = BUF_INIT(4 * GITCONFIG_BYTES_MAX);
    const char *path = path_expand(d->arena, s->value, path_parent(d->arena, from), d->request->places->home);
    const char *name = arena_printf(d->arena, "gitconfig.%u", ++c->includes);
    bool was_conditional = c->conditional;

    if (c->depth == INCLUDE_DEPTH_MAX || c->includes > INCLUDES_MAX)
        return error_set(err, -ELOOP, "%s: git's configuration includes too many files. Break the cycle",
                         from);
    c->depth++;
    c->conditional |= s->subsection != NULL;
    if (carry_file(c, path, &text, err) < 0 || draft_generate(d, name, &text, err) < 0)
        return err->code;
    c->depth--;
    c->conditional = was_conditional;
    s->value = name;
    return 0;
}

static int carry_setting(struct carry *c, const char *from, struct git_setting s, struct buf *out,
                         struct error *err)
{
    struct draft *d = c->draft;
    bool hooks = git_setting_is(&s, "core", "hookspath"),
         excludes = git_setting_is(&s, "core", "excludesfile");

    if (is_credential(&s))
        return 0;
    if (draft_signing_setting(d, &s, err) < 0 ||
        (git_setting_includes(&s) && carry_include(c, from, &s, err) < 0))
        return err->code;
    if (hooks || excludes || git_setting_is(&s, "core", "attributesfile") ||
        git_setting_is(&s, "commit", "template") || git_setting_is(&s, "init", "templatedir")) {
        const char *path =
            path_expand(d->arena, s.value, d->request->workspace->root, d->request->places->home);
        if (*s.value && !excludes && draft_cover_later(d, COVER_GUARD, path, rule, err) < 0)
            return err->code;
        if (excludes && !c->conditional) {
            c->excludes = path;
            return 0;
        }
        if ((s.value[0] == '/' || s.value[0] == '~') && draft_offer(d, path, rule, err) < 0)
            return err->code;
    }
    git_setting_write(&s, out);
    return 0;
}

/* Like git, passes over a file that is not there. */
static int read_if_there(struct draft *d, const char *path, struct buf *out, struct error *err)
{
    const struct request *q = d->request;
    struct resolved r;

    if (draft_cover_later(d, COVER_GUARD, path, rule, err) < 0 || draft_resolve(d, path, &r, err) < 0)
        return err->code;
    return r.missing || !S_ISREG(r.st.st_mode) || access(r.path, R_OK) < 0 ||
                   hiding_is_forced(q->policy, q->workspace->root, q->places->real_home, &r)
               ? 0
               : file_read(AT_FDCWD, r.path, out, err);
}

static int carry_file(struct carry *c, const char *path, struct buf *out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };

    if (read_if_there(c->draft, path, &text, err) < 0)
        return err->code;
    if (gitconfig_parse(c->draft->arena, buf_slice(&text), &config, err) < 0)
        return error_wrap(err, "cannot carry over git's configuration: %s", path);
    for (size_t i = 0; i < config.len; i++)
        if (carry_setting(c, path, config.items[i], out, err) < 0)
            return err->code;
    return 0;
}

int draft_git_settings(struct draft *d, struct error *err)
{
    const struct places *places = d->request->places;
    const char *chosen = getenv("GIT_CONFIG_GLOBAL"), *xdg = path_join(d->arena, places->xdg_config, "git");
    struct carry c = { .draft = d, .excludes = path_join(d->arena, xdg, "ignore") };
    AUTO_BUF text = BUF_INIT(4 * GITCONFIG_BYTES_MAX);
    AUTO_BUF attributes = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF ignored = BUF_INIT(GITCONFIG_BYTES_MAX);

    code_host_git_settings(d->request->policy, &text);

    /* The repository's other worktrees are absent inside, and gc must not take them for deleted. */
    buf_add_text(&text, "[include] path = /etc/gitconfig\n"
                        "[gc] worktreePruneExpire = never\n"
                        "[core] excludesFile = " INSIDE_DIR "/gitignore\n"
                        "[core] attributesFile = " INSIDE_DIR "/gitattributes\n");
    if (chosen && chosen[0] == '/') {
        if (carry_file(&c, chosen, &text, err) < 0)
            return err->code;
    } else if (carry_file(&c, path_join(d->arena, xdg, "config"), &text, err) < 0 ||
               carry_file(&c, path_join(d->arena, places->home, ".gitconfig"), &text, err) < 0) {
        return err->code;
    }
    if (read_if_there(d, c.excludes, &ignored, err) < 0 ||
        read_if_there(d, path_join(d->arena, xdg, "attributes"), &attributes, err) < 0 ||
        draft_generate(d, "gitattributes", &attributes, err) < 0)
        return err->code;
    d->ignored = arena_copy(d->arena, buf_slice(&ignored));
    return d->ignored ? draft_generate(d, "gitconfig", &text, err) : error_nomem(err);
}

/* git cannot read a hidden file, so `git add -A` would fail on it unless it is ignored.
 * A masked one it would commit. */
int draft_git_ignore(struct draft *d, struct error *err)
{
    const char *root = d->request->workspace->root;
    AUTO_BUF ignored = BUF_INIT(16 * GITCONFIG_BYTES_MAX);

    buf_add_text(&ignored, d->ignored);
    for (size_t i = 0; i < d->plan.covers.len; i++) {
        const struct cover *c = &d->plan.covers.items[i];
        if ((c->kind != COVER_HIDE && !c->stand_in) || !path_within(c->path, root))
            continue;
        buf_add_text(&ignored, "\n");
        for (const char *p = c->path + strlen(root); *p; p++) {
            if (strchr("*?[\\ ", *p))
                buf_add_text(&ignored, "\\");
            buf_add(&ignored, slice_from(*p == '\n' ? "?" : p, 1));
        }
    }
    buf_add_text(&ignored, "\n");
    return draft_generate(d, "gitignore", &ignored, err);
}
