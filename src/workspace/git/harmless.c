#include "workspace/git/harmless.h"

#include "base/text.h"

enum value {
    WORD,    /* a boolean, a number or a keyword */
    TEXT,    /* shown, and never obeyed */
    REF,     /* a full name */
    REMOTE,  /* one that has a URL, or a URL, or this repository */
    URL,     /* of a server */
    REFSPEC, /* that writes remote-tracking refs alone */
};

/* A row with a subsection fits any, and one without fits none. The first row that fits the value decides. */
static const struct row {
    const char *section;
    bool has_subsection;
    const char *names;
    enum value value;
    enum harmless verdict;
} rows[] = {
    { "user", false, "name email", TEXT, HARMLESS },
    { "branch", true, "remote pushremote", REMOTE, HARMLESS },
    { "branch", true, "merge", REF, HARMLESS },
    { "branch", true, "rebase", WORD, HARMLESS },
    { "branch", true, "description vscode-merge-base gh-merge-base", TEXT, HARMLESS },
    { "remote", true, "url pushurl", URL, HARMLESS },
    { "remote", true, "fetch", REFSPEC, HARMLESS },
    { "remote", true, "tagopt gh-resolved", TEXT, HARMLESS },
    { "submodule", true, "url", URL, HARMLESS },
    { "submodule", true, "active", WORD, HARMLESS },
    { "pull", false, "rebase ff", WORD, HARMLESS },
    { "push", false, "autosetupremote", WORD, HARMLESS },
    { "init", false, "defaultbranch", WORD, HARMLESS },
    { "lfs", false, "repositoryformatversion", WORD, HARMLESS },

    { "core", false,
      "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks", WORD,
      HARMLESS_IF_NEW },
    { "extensions", false, "objectformat refstorage", WORD, HARMLESS_IF_NEW },
    { "remote", true, "mirror promisor", WORD, HARMLESS_IF_NEW },
    { "remote", true, "fetch partialclonefilter", TEXT, HARMLESS_IF_NEW },
    { "submodule", false, "active", TEXT, HARMLESS_IF_NEW },
    { "receive", false, "denynonfastforwards", WORD, HARMLESS_IF_NEW },
};

/* No control character, which a terminal or a credential helper would obey. */
static bool is_text(const char *text)
{
    for (const char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            return false;
    return true;
}

/* Letters, digits and `others`, and nothing that a program could take for an option. */
static bool is_made_of(struct slice text, const char *others)
{
    for (size_t i = 0; i < text.len; i++)
        if (!ascii_is_alnum((char)text.ptr[i]) && !strchr(others, text.ptr[i]))
            return false;
    return text.len > 0 && text.ptr[0] != '-';
}

/* Any other scheme, and `helper::address`, runs a program. Pushing to a path runs the hooks that are there.
 */
static bool is_server_url(const char *text)
{
    struct slice rest = slice_of(text), host, user;
    bool has_scheme = slice_skip(&rest, "https://") || slice_skip(&rest, "http://") ||
                      slice_skip(&rest, "ssh://") || slice_skip(&rest, "git://");

    if (!slice_cut(&rest, has_scheme ? '/' : ':', &host) || (!has_scheme && strstr(text, "://")))
        return false;
    if (slice_cut(&host, '@', &user) && !is_made_of(user, has_scheme ? "._-:" : "._-"))
        return false;
    return is_made_of(host, has_scheme ? "._-:" : "._-") && is_made_of(rest, "._-/~+@=");
}

static bool is_tracking_refspec(const char *text)
{
    struct slice rest = slice_of(text), source;

    slice_skip(&rest, "+");
    return slice_cut(&rest, ':', &source) && slice_skip(&source, "refs/") &&
           slice_skip(&rest, "refs/remotes/") && !strstr(text, "..");
}

static bool has_url(const struct gitconfig *config, const char *remote)
{
    for (size_t i = 0; i < config->len; i++) {
        const struct git_setting *s = &config->items[i];
        if (s->subsection && s->value && text_is(s->section, "remote") && text_is(s->name, "url") &&
            text_is(s->subsection, remote))
            return true;
    }
    return false;
}

static bool fits(enum value kind, const char *value, const struct gitconfig *host)
{
    if (!value)
        return kind == WORD;
    if (!is_text(value))
        return false;
    switch (kind) {
    case WORD:
        return is_made_of(slice_of(value), "-");
    case TEXT:
        return true;
    case REF:
        return text_starts(value, "refs/");
    case REMOTE:
        return text_is(value, ".") || is_server_url(value) || (value[0] != '-' && has_url(host, value));
    case URL:
        return is_server_url(value);
    case REFSPEC:
        return is_tracking_refspec(value);
    }
    return false;
}

bool harmless_is_address(const struct git_setting *s)
{
    return s->subsection && text_among(s->section, "remote submodule") && text_among(s->name, "url pushurl");
}

enum harmless harmless_setting(const struct git_setting *s, const struct gitconfig *host)
{
    if (s->subsection && (!is_text(s->subsection) || s->subsection[0] == '-'))
        return HARMFUL;

    /* A remote that is named like a path or a URL would be used in its place. */
    if (s->subsection && text_is(s->section, "remote") &&
        !(text_is(s->name, "url") ? is_made_of(slice_of(s->subsection), "._-") && s->subsection[0] != '.'
                                  : has_url(host, s->subsection)))
        return HARMFUL;
    for (const struct row *r = rows; r < rows + COUNT(rows); r++)
        if (text_is(s->section, r->section) && r->has_subsection == (s->subsection != NULL) &&
            text_among(s->name, r->names) && fits(r->value, s->value, host))
            return r->verdict;
    return HARMFUL;
}

int harmless_filter(struct arena *a, struct slice text, struct buf *out, bool *ret_whole, struct error *err)
{
    struct gitconfig all = { 0 }, addresses = { 0 };
    const struct git_setting *previous = NULL;

    *ret_whole = false;
    if (gitconfig_parse(a, text, &all, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    for (size_t i = 0; i < all.len; i++) {
        if (!harmless_is_address(&all.items[i]) || !harmless_setting(&all.items[i], &addresses))
            continue;
        struct git_setting *slot = LIST_PUSH(a, &addresses);
        if (!slot)
            return error_nomem(err);
        *slot = all.items[i];
    }

    *ret_whole = !slice_has(text, '\0');
    for (const struct git_setting *s = all.items; s && s < all.items + all.len; s++) {
        if (!harmless_setting(s, &addresses)) {
            *ret_whole = false;
            continue;
        }
        if (!previous || !git_setting_same_section(previous, s))
            git_setting_write_header(s, out);
        buf_add_text(out, "\t");
        git_setting_write_assignment(s, out);
        buf_add_text(out, "\n");
        previous = s;
    }
    return buf_check(out, err);
}
