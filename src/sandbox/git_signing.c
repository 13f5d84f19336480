/* Where the user signs commits, git inside signs through the filtering agent, or fails and says what to do.
 *
 * Whether to sign is never changed, only how. The format becomes ssh even for a user of OpenPGP, whose key
 * is out of reach either way: git before 2.40 prints what the signing program said only in that format. */
#include "sandbox/draft.h"

#include "base/file.h"
#include "base/text.h"
#include "workspace/git/gitconfig.h"

enum { INCLUDES_MAX = 16 };

/* As by `git -c`, so that it also overrules the repository's own configuration. */
static const char parameters[] = "'gpg.format=ssh' 'gpg.ssh.program=" INSIDE_SIGNER "'";
static const char no_key[] = " 'gpg.ssh.defaultkeycommand=" INSIDE_SIGNER "'";

static bool is_on(const char *value)
{
    static const char *const offs[] = { "false", "no", "off", "0", "" };

    for (size_t i = 0; value && i < COUNT(offs); i++)
        if (slice_is_nocase(slice_of(value), offs[i]))
            return false;
    return true;
}

static void note(struct draft *d, const struct git_setting *s)
{
    d->git_signs |= git_setting_is(s, "user", "signingkey") || git_setting_is(s, "gpg", "format") ||
                    (text_among(s->name, "gpgsign forcesignannotated") && is_on(s->value));
    d->git_finds_key |= text_is(s->name, "defaultkeycommand");
}

int draft_signing_setting(struct draft *d, const struct git_setting *s, struct error *err)
{
    const char *fingerprint;

    note(d, s);
    if (!d->plan.agent || !git_setting_is(s, "user", "signingkey") ||
        (s->value[0] != '/' && s->value[0] != '~'))
        return 0;

    /* The policy may name the key only by its fingerprint. If the file is of no use, git will say so. */
    return draft_public_key(d, s->value, &fingerprint, err) == -ENOMEM ? err->code : 0;
}

/* Settings that git inside may not find, as the repository's configuration includes them from elsewhere. */
struct included {
    bool commits, tags;
    unsigned files;
};

/* A workload may have written it. All that it can learn or bring about is that git inside wants to sign. */
static int note_file(struct draft *d, const char *path, bool outside, struct included *in, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };
    struct resolved r;

    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (!r.missing && S_ISREG(r.st.st_mode) &&
        (file_read(AT_FDCWD, r.path, &text, err) < 0 ||
         gitconfig_parse(d->arena, buf_slice(&text), &config, err) < 0))
        return err->code == -ENOMEM ? err->code : 0;
    for (size_t i = 0; i < config.len; i++) {
        const struct git_setting *s = &config.items[i];

        note(d, s);
        if (text_is(s->name, "gpgsign") && text_among(s->section, "commit tag"))
            *(text_is(s->section, "tag") ? &in->tags : &in->commits) = outside && is_on(s->value);
        if (git_setting_is(s, "include", "path") && in->files++ < INCLUDES_MAX &&
            note_file(d,
                      path_expand(d->arena, s->value, path_parent(d->arena, path), d->request->places->home),
                      true, in, err) < 0)
            return err->code;
    }
    return 0;
}

int draft_git_signing(struct draft *d, struct error *err)
{
    const char *repository = d->request->workspace->git_common;
    const char *given = draft_getenv(d, "GIT_CONFIG_PARAMETERS");
    struct included system = { 0 }, in = { 0 };

    if (note_file(d, "/etc/gitconfig", false, &system, err) < 0 ||
        (repository && note_file(d, path_join(d->arena, repository, "config"), false, &in, err) < 0))
        return err->code;
    if (!d->git_signs)
        return 0;
    if (draft_mount(d, (struct mount){ MOUNT_LINK, INSIDE_SIGNER, "paddock", .rule = "" }, err) < 0)
        return err->code;
    return draft_setenv(d, "GIT_CONFIG_PARAMETERS",
                        arena_printf(d->arena, "%s%s%s%s%s%s", parameters, d->git_finds_key ? "" : no_key,
                                     in.commits ? " 'commit.gpgsign=true'" : "",
                                     in.tags ? " 'tag.gpgsign=true'" : "", given && *given ? " " : "",
                                     given ? given : ""),
                        err);
}
