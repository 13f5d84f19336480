/* Where the user signs commits, git inside signs through the filtering agent, or fails and says what to do.
 *
 * Whether to sign is never changed, only how. The format becomes ssh even for a user of OpenPGP, whose key
 * is out of reach either way: git before 2.40 prints what the signing program said only in that format. */
#include "sandbox/draft.h"

#include "base/file.h"
#include "base/text.h"
#include "workspace/gitconfig.h"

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

/* A workload may have written it. All that it can bring about is a different error inside. */
static int note_file(struct draft *d, const char *path, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };
    struct resolved r;

    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (!r.missing && (file_read(AT_FDCWD, r.path, &text, err) < 0 ||
                       gitconfig_parse(d->arena, buf_slice(&text), &config, err) < 0))
        return err->code == -ENOMEM ? err->code : 0;
    for (size_t i = 0; i < config.len; i++)
        note(d, &config.items[i]);
    return 0;
}

int draft_git_signing(struct draft *d, struct error *err)
{
    const char *repository = d->request->workspace->git_common;
    const char *given = draft_getenv(d, "GIT_CONFIG_PARAMETERS");

    if (note_file(d, "/etc/gitconfig", err) < 0 ||
        (repository && note_file(d, path_join(d->arena, repository, "config"), err) < 0))
        return err->code;
    if (!d->git_signs)
        return 0;
    if (draft_mount(d, (struct mount){ MOUNT_LINK, INSIDE_SIGNER, "paddock", .rule = "" }, err) < 0)
        return err->code;
    return draft_setenv(d, "GIT_CONFIG_PARAMETERS",
                        arena_printf(d->arena, "%s%s%s%s", parameters, d->git_finds_key ? "" : no_key,
                                     given && *given ? " " : "", given ? given : ""),
                        err);
}
