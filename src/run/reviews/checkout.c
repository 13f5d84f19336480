#include "run/reviews/checkout.h"

#include <stdio.h>

#include "base/tree.h"
#include "run/reviews/host_git.h"
#include "workspace/git/gitconfig.h"

void checkout_choose(struct refs *r)
{
    for (struct ref *ref = r->items; ref && ref < r->items + r->len; ref++)
        if (!text_is(ref->name, "HEAD") && !text_starts(ref->name, "refs/heads/") &&
            !text_starts(ref->name, "refs/tags/") && !text_starts(ref->name, "refs/remotes/"))
            ref->value = "";
    refs_settle(r);
}

bool checkout_packs(const struct ref *r)
{
    return ref_is_id(slice_of(r->value)) && !text_is(r->name, "HEAD");
}

/* A login is dropped, but for the user of an ssh URL; and so is a query, which may be a token. */
static const char *without_credentials(struct arena *a, const char *url)
{
    const char *scheme_end = strstr(url, "://");

    if (!scheme_end)
        return url;

    const char *authority = scheme_end + 3, *at = memrchr(authority, '@', strcspn(authority, "/"));
    bool is_user = at && text_starts(url, "ssh://") && !memchr(authority, ':', (size_t)(at - authority));
    const char *rest = at && !is_user ? at + 1 : authority;
    return arena_printf(a, "%.*s%.*s", (int)(authority - url), url, (int)strcspn(rest, "?"), rest);
}

static bool is_needed(const struct git_setting *s)
{
    if (!s->value || (s->subsection && strstr(s->subsection, "://")))
        return false;
    if (!s->subsection)
        return text_is(s->section, "user") && text_among(s->name, "name email");
    return (text_is(s->section, "remote") &&
            text_among(s->name, "url pushurl fetch promisor partialclonefilter")) ||
           (text_is(s->section, "branch") && text_among(s->name, "remote merge"));
}

/* *ret_partial: the repository lacks objects on purpose, and a remote has them. */
static int choose_settings(const struct host_git *g, struct buf *out, bool *ret_partial, struct error *err)
{
    struct arena *a = g->setting->arena;
    const char *file = path_join(a, g->setting->workspace.git_common, "config");
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };
    struct stat st;

    if (!file)
        return error_nomem(err);
    if ((file_read_direct(file, &text, &st, err) < 0 ||
         gitconfig_parse(a, buf_slice(&text), &config, err) < 0) &&
        err->code == -ENOMEM)
        return err->code;

    buf_printf(out,
               "[core]\n\trepositoryformatversion = %d\n\tfilemode = true\n\tbare = "
               "false\n\tlogallrefupdates = true\n",
               !text_is(g->format, "sha1"));
    if (!text_is(g->format, "sha1"))
        buf_printf(out, "[extensions]\n\tobjectformat = %s\n", g->format);
    for (size_t i = 0; i < config.len; i++) {
        struct git_setting s = config.items[i];
        if (!is_needed(&s))
            continue;
        if (!(s.value = without_credentials(a, s.value)))
            return error_nomem(err);
        *ret_partial |= text_is(s.name, "promisor") && text_is(s.value, "true");
        git_setting_write(&s, out);
    }
    return buf_check(out, err);
}

/* Into one new pack, so that what no ref leads to stays behind. Deltas are reused, and none is looked for. */
static int copy_history(struct host_git *g, const struct refs *refs, bool partial, struct error *err)
{
    AUTO_BUF tips = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF pack = BUF_INIT(KIB);

    for (size_t i = 0; i < refs->len; i++)
        if (ref_is_id(slice_of(refs->items[i].value)))
            buf_printf(&tips, "%s\n", refs->items[i].value);
    if (tips.len == 0)
        return buf_check(&tips, err);
    if (buf_check(&tips, err) < 0 || host_git_borrow(g, g->setting->workspace.git_common, err) < 0 ||
        host_git_run(g,
                     GIT_WORDS("pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset",
                               partial ? "--missing=allow-any" : "--missing=error", ".git/objects/pack/pack"),
                     buf_slice(&tips), &pack, NULL, err) < 0)
        return err->code;

    const char *marker = arena_printf(g->setting->arena, ".git/objects/pack/pack-%.*s.promisor",
                                      SLICE_ARGS(slice_trim(buf_slice(&pack))));
    return partial ? host_git_put(g, marker, slice_of(""), err) : 0;
}

static int write_refs(const struct host_git *g, int top, const struct refs *refs, struct error *err)
{
    struct arena *a = g->setting->arena;
    AUTO_BUF packed = BUF_INIT(REFS_BYTES_MAX);

    for (const struct ref *r = refs->items; r && r < refs->items + refs->len; r++) {
        if (checkout_packs(r)) {
            buf_printf(&packed, "%s %s\n", r->value, r->name);
            continue;
        }
        const char *file = path_join(a, ".git", r->name), *line = arena_printf(a, "%s\n", r->value);
        if (!file || !line)
            return error_nomem(err);
        AUTO_FD dir = tree_make_directories(top, slice_from(file, (size_t)(path_name(file) - file)));
        if (dir < 0)
            return error_sys(err, "cannot create %s", file);
        if (host_git_put(g, file, slice_of(line), err) < 0)
            return err->code;
    }
    return buf_check(&packed, err) < 0 ? err->code
                                       : host_git_put(g, ".git/packed-refs", buf_slice(&packed), err);
}

static int furnish(const struct host_git *g, int lower, const struct refs *refs, struct slice config,
                   struct error *err)
{
    static const char *const usual[] = { ".git/hooks", ".git/info", ".git/refs/heads", ".git/refs/tags" };
    AUTO_FD top = open(g->dir, O_PATH | O_CLOEXEC);

    for (size_t i = 0; i < COUNT(usual); i++)
        if (top < 0 || mkdirat(top, usual[i], 0777) < 0)
            return error_sys(err, "cannot create %s", usual[i]);
    if (tree_remove(top, ".git/objects/info/alternates", err) < 0 || write_refs(g, top, refs, err) < 0 ||
        host_git_put(g, ".git/config", config, err) < 0)
        return err->code;
    return renameat(top, ".git", lower, ".git") < 0 ? error_sys(err, "cannot create its .git") : 0;
}

static int mention_gaps(struct setting *s, int lower, struct error *err)
{
    AUTO_BUF attributes = BUF_INIT(MIB);
    struct error absent;

    if (file_exists(lower, ".gitmodules") &&
        strings_add(s->arena, &s->notes,
                    "the clone's submodules are empty. Fetch them inside: git submodule update --init",
                    err) < 0)
        return err->code;
    if (tree_read(lower, ".gitattributes", &attributes, &absent) == 0 &&
        slice_contains(buf_slice(&attributes), slice_of("filter=lfs")))
        return strings_add(s->arena, &s->notes,
                           "the clone has pointers for its LFS files. Fetch them inside: git lfs pull", err);
    return 0;
}

static int check_out(struct setting *s, const struct layer *l, const struct refs *refs, struct error *err)
{
    const struct workspace *w = &s->workspace;
    AUTO_PROGRESS progress = progress_begin("Seconds spent cloning", 0);
    AUTO_BUF config = BUF_INIT(2 * GITCONFIG_BYTES_MAX);
    AUTO_FD lower = open(l->lower, O_PATH | O_CLOEXEC);
    AUTO_HOST_GIT g = { 0 };
    bool partial = false;

    if (lower < 0)
        return error_sys(err, "cannot open %s", l->lower);
    if (host_git_open(s, l->dir, w->git_common, &g, err) < 0)
        return err->code;
    g.progress = &progress;
    if (choose_settings(&g, &config, &partial, err) < 0 || copy_history(&g, refs, partial, err) < 0 ||
        (*l->head &&
         host_git_run(&g, GIT_WORDS("--work-tree=../lower", "read-tree", "--reset", "-u", l->head),
                      slice_of(""), NULL, NULL, err) < 0) ||
        furnish(&g, lower, refs, buf_slice(&config), err) < 0)
        return err->code;

    /* The command starts there, though nothing in it may be committed. */
    AUTO_FD cwd =
        tree_make_directories(lower, slice_of(text_is(w->cwd, w->root) ? "" : w->cwd + strlen(w->root) + 1));
    if (cwd < 0)
        return error_set(err, -ENOTDIR, "%s is no directory in the last commit. Start somewhere else",
                         w->cwd);
    return mention_gaps(s, lower, err);
}

int checkout_make(struct setting *s, const struct layer *l, const struct refs *refs, struct error *err)
{
    if (check_out(s, l, refs, err) == 0)
        return 0;
    if (error_wrap(err, "cannot clone %s", l->path) != -EBADMSG)
        return err->code;

    const char *alternates = path_join(s->arena, s->workspace.git_common, "objects/info/alternates");
    if (alternates && file_exists(AT_FDCWD, alternates))
        return error_advise(err,
                            "It borrows objects from elsewhere, and that is not followed. If you trust %s, "
                            "copy them in: git repack -a -d",
                            alternates);
    return error_advise(err, "Use --review, which needs no checkout");
}
