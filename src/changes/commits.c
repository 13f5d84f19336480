/* Which refs the run moved, and where each can arrive. */
#include "changes/commits_parts.h"

#include <limits.h>
#include <sys/xattr.h>

#include "workspace/changes.h"
#include "workspace/git/base_refs.h"

bool commits_stand_for(const struct workspace *w, const char *path, bool host_has_it)
{
    const char *rest = path + strlen(w->git_common);

    if (path_within(rest, "/modules") || text_is(rest, "/info/exclude") ||
        text_is(rest, "/info/sparse-checkout"))
        return false;
    if (path_within(rest, "/lfs/objects"))
        return host_has_it;
    if (path_within(rest, "/worktrees"))
        return !text_is(w->git_dir, w->git_common) && path_within(path, w->git_dir);
    return true;
}

/* Whether the layer has a say about `path` in it, so that the lower directory does not show through. */
static bool is_shadowed(const struct layer *l, const char *path)
{
    char part[PATH_MAX], mark;
    struct stat st;

    for (const char *end = path + strlen(l->upper); *end;) {
        end = strchrnul(end + 1, '/');
        if (!slice_to_text(slice_from(path, (size_t)(end - path)), part, sizeof part) || lstat(part, &st) < 0)
            return false;
        if (!*end || !S_ISDIR(st.st_mode) ||
            (lgetxattr(part, "user.overlay.opaque", &mark, 1) == 1 && mark == 'y'))
            return true;
    }
    return false;
}

/* The refs as the workload left them. Where it has no say, a loose one is as the two last agreed.
 * The lower side is the one that it began with, not the host's of today.
 */
static int read_after(struct commits *c, const struct repository_refs *base, struct error *err)
{
    struct arena *a = c->setting->arena;
    const char *packed_file = path_join(a, c->git_common, "packed-refs");
    struct repository_refs upper;

    if (!packed_file)
        return error_nomem(err);
    if (refs_read(a, c->git_dir, c->git_common, &upper, err) < 0)
        return err->code;

    const struct refs *packed = is_shadowed(c->layer, packed_file) ? &upper.packed : &base->packed;
    if (refs_add_all(a, &c->after, packed, err) < 0)
        return err->code;
    for (size_t i = 0; i < base->loose.len; i++) {
        const struct ref *r = &base->loose.items[i];
        const char *file = path_join(a, text_is(r->name, "HEAD") ? c->git_dir : c->git_common, r->name);
        const char *now_packed = refs_value(packed, r->name);
        if (!file)
            return error_nomem(err);

        /* If the host packed it first, the workload's packing left no whiteout. */
        bool repacked = *now_packed && !text_is(now_packed, refs_value(&base->packed, r->name));
        if (!repacked && !is_shadowed(c->layer, file) &&
            refs_add(a, &c->after, r->name, refs_value(&base->all, r->name), err) < 0)
            return err->code;
    }
    if (refs_add_all(a, &c->after, &upper.loose, err) < 0)
        return err->code;
    refs_settle(&c->after);
    return 0;
}

/* Not refs/replace, which would change what the host's own commits appear to hold. */
static bool is_carried(const char *name, const char *value)
{
    if (text_is(name, "HEAD"))
        return ref_is_id(slice_of(value)) || text_starts(value, REF_SYMBOLIC BRANCHES);
    if (text_starts(value, REF_SYMBOLIC))
        return text_starts(name, "refs/remotes/") && text_starts(value, REF_SYMBOLIC "refs/remotes/");
    return text_starts(name, BRANCHES) || text_starts(name, "refs/tags/") ||
           text_starts(name, "refs/remotes/") || text_starts(name, "refs/notes/") || text_is(name, STASH);
}

static int add_move(struct commits *c, const char *name, struct error *err)
{
    struct move m = { name, refs_value(&c->base, name), refs_value(&c->after, name), name };

    if (text_is(m.from, m.to) || text_is(m.to, refs_value(&c->host, name)) || !is_carried(name, m.to))
        return 0;

    struct move *slot = LIST_PUSH(c->setting->arena, &c->moves);
    if (!slot)
        return error_nomem(err);
    *slot = m;
    return 0;
}

/* Deletions first, since a name may take the place of a directory; HEAD last. */
static int find_moves(struct commits *c, struct error *err)
{
    for (size_t i = 0; i < c->base.len; i++)
        if (!*refs_value(&c->after, c->base.items[i].name) && add_move(c, c->base.items[i].name, err) < 0)
            return err->code;
    for (size_t i = 0; i < c->after.len; i++)
        if (!text_is(c->after.items[i].name, "HEAD") && add_move(c, c->after.items[i].name, err) < 0)
            return err->code;
    return add_move(c, "HEAD", err);
}

bool commits_name_clashes(const struct refs *all, const char *name)
{
    for (size_t i = 0; i < all->len; i++) {
        const char *other = all->items[i].name;
        if (!text_is(other, name) && (path_within(other, name) || path_within(name, other)))
            return true;
    }
    return false;
}

/* The name is flat, so that it clashes with no directory. */
static int divert(const struct commits *c, struct move *m, struct error *err)
{
    const char *space = text_starts(m->name, "refs/tags/") ? "refs/tags/" : BRANCHES;
    bool is_head = text_is(m->name, "HEAD");

    m->arrives = NULL;
    if (!ref_is_id(slice_of(m->to)) || text_starts(m->name, "refs/remotes/"))
        return 0;

    char *name =
        arena_printf(c->setting->arena, "%spaddock-%s-%.200s", space, path_name(c->run),
                     is_head ? "detached" : m->name + strlen(text_starts(m->name, space) ? space : "refs/"));
    if (!name)
        return error_nomem(err);
    for (char *slash = name + strlen(space); (slash = strchr(slash, '/'));)
        *slash = '-';
    m->arrives = name;
    return 0;
}

static bool heads_agree(const struct refs *a, const struct refs *b)
{
    return text_is(refs_value(a, "HEAD"), refs_value(b, "HEAD")) &&
           text_is(refs_resolve(a, "HEAD"), refs_resolve(b, "HEAD"));
}

static int choose_arrivals(struct commits *c, struct error *err)
{
    struct arena *a = c->setting->arena;
    const char *checked_out = refs_value(&c->host, "HEAD");
    struct refs kept = { 0 }, result = { 0 };
    struct move *m, *end = c->moves.len > 0 ? c->moves.items + c->moves.len : NULL;

    if (refs_add_all(a, &kept, &c->host, err) < 0 || refs_add_all(a, &result, &c->host, err) < 0)
        return err->code;
    for (m = c->moves.items; m != end; m++)
        if (!*m->to && text_is(m->from, refs_value(&c->host, m->name)) &&
            refs_add(a, &kept, m->name, "", err) < 0)
            return err->code;
    refs_settle(&kept);

    for (m = c->moves.items; m != end; m++) {
        bool is_free = text_is(m->name, STASH) || (text_is(m->from, refs_value(&c->host, m->name)) &&
                                                   (*m->from || !commits_name_clashes(&kept, m->name)));
        if ((is_free ? refs_add(a, &result, m->name, m->to, err) : divert(c, m, err)) < 0)
            return err->code;
    }
    refs_settle(&result);
    c->head_follows = heads_agree(&result, &c->after) &&
                      (heads_agree(&c->host, &c->base) || heads_agree(&c->host, &c->after));

    /* Otherwise the host's index stays, and so must the commit that it stands on. */
    for (m = c->moves.items; !c->head_follows && m != end; m++)
        if ((text_is(m->name, "HEAD") || (text_starts(checked_out, REF_SYMBOLIC) &&
                                          text_is(m->name, checked_out + strlen(REF_SYMBOLIC)))) &&
            divert(c, m, err) < 0)
            return err->code;
    return 0;
}

static int note_if_there(struct commits *c, const char *dir, const char *name, const char *note,
                         struct error *err)
{
    struct version v;

    if (version_at(path_join(c->setting->arena, dir, name), &v, err) < 0)
        return err->code;
    return v.kind == IS_FILE || v.kind == IS_DIRECTORY ? strings_add(c->setting->arena, &c->notes, note, err)
                                                       : 0;
}

static int add_notes(struct commits *c, struct error *err)
{
    static const char *const unfinished[] = { "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge",
                                              "rebase-apply" };

    for (size_t i = 0; i < COUNT(unfinished) && c->notes.len == 0; i++)
        if (note_if_there(c, c->git_dir, unfinished[i],
                          "a merge or rebase is unfinished, and cannot be continued on the host. Finish it "
                          "with --resume",
                          err) < 0)
            return err->code;
    return note_if_there(
        c, c->git_common, "reftable",
        "commits cannot be brought over from a reftable. Use --resume, and `git bundle` or `git push` there",
        err);
}

/* A clone has its own git directory. Otherwise the innermost layer that holds the host's is the one. */
static int find_layer(struct commits *c, const struct layers_of_run *layers, struct error *err)
{
    const struct workspace *w = c->workspace;
    struct arena *a = c->setting->arena;

    for (size_t i = 0; w->git_common && i < layers->len; i++)
        if (layers->items[i].lower || path_within(w->git_common, layers->items[i].path))
            c->layer = &layers->items[i];
    if (!c->layer)
        return 0;

    const struct layer *l = c->layer;
    c->git_common = arena_printf(a, "%s%s", l->upper, l->lower ? "/.git" : w->git_common + strlen(l->path));
    c->git_dir = l->lower ? c->git_common : arena_printf(a, "%s%s", l->upper, w->git_dir + strlen(l->path));
    return c->git_common && c->git_dir ? 0 : error_nomem(err);
}

int commits_find(const struct setting *s, const struct workspace *w, const char *run,
                 const struct layers_of_run *layers, struct commits *ret, struct error *err)
{
    struct repository_refs base, host;
    struct version dir = { IS_ABSENT };

    *ret = (struct commits){ s, w, run };
    if (find_layer(ret, layers, err) < 0 || (ret->layer && version_at(ret->git_common, &dir, err) < 0))
        return err->code;

    /* Whoever removes the repository, or leaves it alone, moves none of the host's branches. */
    int loaded = dir.kind == IS_DIRECTORY ? base_refs_load(s->arena, run, &base, err) : -ENOENT;
    if (loaded < 0) {
        ret->layer = NULL;
        return loaded == -ENOENT ? 0 : loaded;
    }
    if (refs_read(s->arena, w->git_dir, w->git_common, &host, err) < 0 || read_after(ret, &base, err) < 0)
        return err->code;
    ret->base = base.all;
    ret->host = host.all;
    if (!*refs_value(&ret->after, "HEAD") || refs_are_unreadable(w->git_common))
        return add_notes(ret, err);
    return find_moves(ret, err) < 0 || choose_arrivals(ret, err) < 0 ? err->code : add_notes(ret, err);
}

int commits_open_unverified(const struct commits *c, struct host_git *ret, struct error *err)
{
    const char *checkout = path_join(c->setting->arena, c->layer->lower, ".git");

    if (host_git_open(c->setting, c->run, c->workspace->git_common, ret, err) < 0 ||
        host_git_share(ret, c->workspace->git_common, err) < 0 ||
        (checkout && host_git_borrow(ret, checkout, err) < 0))
        return err->code;
    return host_git_borrow(ret, c->git_common, err);
}

int commits_exclude_host(const struct commits *c, const struct host_git *g, struct buf *out,
                         struct error *err)
{
    AUTO_BUF ids = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF found = BUF_INIT(REFS_BYTES_MAX);
    struct slice line;

    for (size_t i = 0; i < c->host.len; i++)
        if (ref_is_id(slice_of(c->host.items[i].value)))
            buf_printf(&ids, "%s\n", c->host.items[i].value);
    if (buf_check(&ids, err) < 0 || host_git_run(g, GIT_WORDS("cat-file", "--batch-check=%(objectname)"),
                                                 buf_slice(&ids), &found, NULL, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&found); slice_next_field(&rest, '\n', &line);)
        if (ref_is_id(line))
            buf_printf(out, "^%.*s\n", SLICE_ARGS(line));
    return buf_check(out, err);
}
