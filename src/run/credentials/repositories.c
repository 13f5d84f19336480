#include "run/credentials/repositories.h"

#include <strings.h>
#include <time.h>

#include "base/digest.h"
#include "base/file.h"
#include "policy/code_host.h"
#include "proto/git.h"
#include "run/credentials/sources.h"
#include "workspace/git/harmless.h"
#include "workspace/git/remotes.h"

enum { ANSWER_LASTS_S = 24 * 60 * 60, REF_MAX = 1000 };

/* The token comes on standard input, so that it is in no argument. */
static const char ask_for_head[] =
    "IFS= read -r password; export password user=\"$2\" GIT_TERMINAL_PROMPT=0\n"
    "exec git -c \"url.$1.insteadOf=$1\" -c credential.helper= "
    "-c 'credential.helper=!f() { echo \"username=$user\"; echo \"password=$password\"; }; f' "
    "ls-remote --symref \"$1\" HEAD";

struct candidate {
    const struct entry *host;
    struct repository_name name;
    const char *text; /* HOST/OWNER/NAME */
};

/* *ret stays NULL for an empty repository. */
static int ask_host(struct setting *s, const struct candidate *c, const char **ret, struct error *err)
{
    const struct entry *secret = policy_secret_named(&s->policy, node_child(c->host->node, "secret")->text);
    const char *argv[] = { "sh",
                           "-c",
                           ask_for_head,
                           "sh",
                           arena_printf(s->arena, "https://%s.git", c->text),
                           node_child(c->host->node, "user")->text };
    AUTO_BUF token = BUF_INIT(BINDING_VALUE_MAX);
    AUTO_BUF refs = BUF_INIT(MIB);
    struct host h = { s };
    struct slice ref;

    if (!argv[4])
        return error_nomem(err);
    if (secret && source_fetch(&h, secret->detail, &token, err) < 0)
        return err->code;

    struct host_call call = { { argv, COUNT(argv) }, slice_trim(buf_slice(&token)), &refs };
    if (host_program_run(&h, &call, err) < 0)
        return err->code;
    if (call.status != 0)
        return error_set(err, -EIO, "git ls-remote ended with status %d", call.status);

    struct slice rest = buf_slice(&refs);
    if (slice_skip(&rest, "ref: ") && slice_cut(&rest, '\t', &ref) && ref.len < REF_MAX &&
        git_ref_is_valid(ref) && slice_skip(&ref, "refs/heads/") && !(*ret = arena_copy(s->arena, ref)))
        return error_nomem(err);
    return 0;
}

/* Where the host cannot be asked, its last answer stands. */
static int find_default_branch(struct setting *s, const struct candidate *c, const char **ret,
                               struct error *err)
{
    const char *dir = path_join(s->arena, s->places.state, "default-branches.1"), *answer = NULL;
    const char *file = path_join(s->arena, dir, digest_of(slice_of(c->text)).hex);
    AUTO_BUF kept = BUF_INIT(REF_MAX);
    struct error why;
    struct stat st;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &kept, &why) == 0 && kept.len > 0 &&
        !(*ret = arena_copy(s->arena, buf_slice(&kept))))
        return error_nomem(err);
    if (!s->starts_run || (*ret && stat(file, &st) == 0 && time(NULL) - st.st_mtime < ANSWER_LASTS_S))
        return 0;
    if (ask_host(s, c, &answer, &why) < 0 && !*ret)
        return strings_add(
            s->arena, &s->notes,
            arena_printf(s->arena,
                         "cannot ask %s for its default branch (%s), so only main and master are guarded",
                         c->text, why.text),
            err);
    if (!answer)
        return 0;
    *ret = answer;
    return file_make_directories(dir, err) < 0 ? err->code
                                               : file_replace(AT_FDCWD, file, slice_of(answer), err);
}

static int grant(struct setting *s, const struct candidate *c, struct error *err)
{
    struct strings branches = { 0 };
    const char *branch = NULL;

    if (strings_add(s->arena, &branches, "main", err) < 0 ||
        strings_add(s->arena, &branches, "master", err) < 0 ||
        (!policy_choice(&s->policy, KEY_PUSH_DEFAULT)->number &&
         find_default_branch(s, c, &branch, err) < 0) ||
        (branch && !strings_have(&branches, branch) && strings_add(s->arena, &branches, branch, err) < 0))
        return err->code;
    return code_host_grant(&s->policy, c->host, &c->name, &branches, err);
}

/* c->host is NULL unless the address is that of a repository on one of the policy's hosts. */
static int recognise(const struct setting *s, const char *address, struct candidate *c, struct error *err)
{
    const struct entries *hosts = &s->policy.keys[KEY_GIT_HOSTS];

    *c = (struct candidate){ 0 };
    if (repository_name_parse(s->arena, address, &c->name, err) < 0)
        return err->code == -EINVAL ? 0 : err->code;
    for (size_t i = 0; i < hosts->len; i++)
        if (strcasecmp(hosts->items[i].text, c->name.host) == 0)
            c->host = &hosts->items[i];
    if (c->host &&
        !(c->text = arena_printf(s->arena, "%s/%s/%s", c->host->text, c->name.owner, c->name.name)))
        return error_nomem(err);
    return 0;
}

static int grant_once(struct setting *s, const struct candidate *c, struct strings *granted,
                      struct error *err)
{
    if (strings_have(granted, c->text))
        return 0;
    return strings_add(s->arena, granted, c->text, err) < 0 ? err->code : grant(s, c, err);
}

static int grant_remotes(struct setting *s, struct strings *granted, struct error *err)
{
    const char *git_dir = s->workspace.git_common, *file = path_join(s->arena, git_dir, "config");
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };
    struct candidate c;
    struct stat st;

    if (!git_dir)
        return 0;
    if (!file)
        return error_nomem(err);
    if (file_read_direct(file, &text, &st, err) < 0 ||
        gitconfig_parse(s->arena, buf_slice(&text), &config, err) < 0)
        return err->code == -ENOENT ? 0 : error_wrap(err, "cannot read the remotes in %s", file);
    for (size_t i = 0; i < config.len; i++) {
        const struct git_setting *a = &config.items[i];

        /* Only what would be on record if a workload had set it. Without a colon, it is a directory. */
        if (!text_is(a->section, "remote") || !harmless_is_address(a) || !a->value || !strchr(a->value, ':'))
            continue;
        if (recognise(s, a->value, &c, err) < 0)
            return err->code;
        if (!c.host || strings_have(granted, c.text))
            continue;
        if (!remotes_is_workloads(s->arena, &s->places, git_dir, a)
                ? grant_once(s, &c, granted, err) < 0
                : strings_add(s->arena, &s->notes,
                              arena_printf(s->arena,
                                           "a sandboxed command set up the remote %s, so your token is not "
                                           "for it. If it should be: --repo %s",
                                           c.text, c.text),
                              err) < 0)
            return err->code;
    }
    return 0;
}

int repositories_grant(struct setting *s, struct error *err)
{
    const struct entries *named = &s->policy.keys[KEY_GIT_REPOS];
    struct strings granted = { 0 };
    struct candidate c;

    if (policy_choice(&s->policy, KEY_PRESET)->number == NET_NONE)
        return 0;
    for (size_t i = 0; i < named->len; i++) {
        if (recognise(s, named->items[i].text, &c, err) < 0)
            return err->code;
        if (!c.host && named->items[i].origin.layer == LAYER_FLAGS)
            return error_set(
                err, -EINVAL,
                "--repo %s: no profile has rules for that host. For GitHub, add --profile github",
                named->items[i].text);
        if (c.host && grant_once(s, &c, &granted, err) < 0)
            return err->code;
    }
    if (s->policy.keys[KEY_GIT_HOSTS].len == 0)
        return 0;
    if (grant_remotes(s, &granted, err) < 0)
        return err->code;
    if (granted.len > 0)
        return 0;
    return strings_add(
        s->arena, &s->notes,
        arena_printf(
            s->arena,
            "this workspace has no remote of yours on %s. To name a repository: --repo %s/OWNER/NAME",
            s->policy.keys[KEY_GIT_HOSTS].items[0].text, s->policy.keys[KEY_GIT_HOSTS].items[0].text),
        err);
}
