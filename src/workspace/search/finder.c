#include "workspace/search/finder.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"
#include "workspace/guarded.h"
#include "workspace/workspace.h"

static const char git_names[] = ".git commondir modules worktrees";
static const char git_stores[] = "objects refs logs lfs"; /* large, and git obeys nothing in them */

struct guarded_name {
    const char *text, *reason;
};

static int add_names(struct arena *a, struct finder *f, const struct guarded *g, struct error *err)
{
    struct slice text;

    for (struct slice rest = slice_of(g->names); slice_next_field(&rest, ' ', &text);) {
        struct guarded_name *n = LIST_PUSH(a, &f->names);
        if (!n)
            return error_nomem(err);
        *n = (struct guarded_name){ arena_copy(a, text), g->reason };
        if (sieve_add(a, &f->sieve, n->text, err) < 0)
            return err->code;
    }
    return 0;
}

int finder_init(struct arena *a, struct finder *f, struct matchers matchers, const char *workspace,
                struct error *err)
{
    *f = (struct finder){ matchers, workspace };
    for (size_t i = 0; i < n_guarded; i++)
        if (guarded[i].where == GUARDED_ANYWHERE && add_names(a, f, &guarded[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < matchers.len; i++) {
        const struct pattern *p = &matchers.items[i].pattern;
        const char *last = p->globs.len > 0 ? p->globs.items[p->globs.len - 1] : path_name(p->root);
        if (!p->negated && sieve_add(a, &f->sieve, last, err) < 0)
            return err->code;
    }
    if (sieve_add_each(a, &f->sieve, git_names, err) < 0 || sieve_add_each(a, &f->sieve, git_stores, err) < 0)
        return err->code;
    return sieve_add_each(a, &f->sieve, guarded_not_searched, err);
}

/* So no layer can reveal what another hides. */
static bool is_undone(const struct matchers *all, const struct matcher *m, const char *path,
                      bool is_directory)
{
    for (const struct matcher *later = m + 1; later < all->items + all->len; later++)
        if (later->pattern.negated && later->hides == m->hides && later->layer == m->layer &&
            pattern_matches(&later->pattern, path, is_directory))
            return true;
    return false;
}

const struct matcher *finder_match(const struct matchers *all, const char *path, bool is_directory)
{
    for (size_t i = 0; i < all->len; i++) {
        const struct matcher *m = &all->items[i];
        if (!m->pattern.negated && pattern_matches(&m->pattern, path, is_directory) &&
            !is_undone(all, m, path, is_directory))
            return m;
    }
    return NULL;
}

static bool patterns_reach_into(const struct hunt *h, const char *dir)
{
    for (size_t i = 0; i < h->finder->matchers.len; i++) {
        const struct matcher *m = &h->finder->matchers.items[i];
        if (!m->pattern.negated && (m->hides || h->writable) && pattern_reaches_into(&m->pattern, dir))
            return true;
    }
    return false;
}

static int report(const struct hunt *h, unsigned kind, const char *path, struct error *err)
{
    static const char rule[] = "guarded: it leads git to the repository";

    return h->found(h->context, &(struct finding){ kind, path, DT_UNKNOWN, rule }, err);
}

static int look_for_repository(const struct hunt *h, struct visit *v, struct error *err)
{
    char parent[PATH_MAX];

    if (text_is(v->name, ".git")) {
        if (v->type != DT_DIR)
            return report(h, v->type == DT_LNK ? FOUND_GIT_LINK : FOUND_GIT_POINTER, v->path, err);
        /* One that is in shape is found by its objects. */
        return workspace_is_git_directory(AT_FDCWD, v->path) ? 0
                                                             : report(h, FOUND_GIT_DIRECTORY, v->path, err);
    }
    if (!text_among(v->name, git_names) && !text_among(v->name, git_stores))
        return 0;
    text_format(parent, sizeof parent, "%.*s", (int)(path_name(v->path) - v->path) - 1, v->path);
    if (text_is(v->name, "commondir"))
        return workspace_is_linked_directory(parent) ? report(h, FOUND_GIT_DIRECTORY, parent, err) : 0;
    if (text_among(v->name, git_stores)) {
        if (!workspace_is_git_directory(AT_FDCWD, parent))
            return 0;
        v->descend &= ~(unsigned)FOR_NAMES;
        return text_is(v->name, "objects") ? report(h, FOUND_GIT_DIRECTORY, parent, err) : 0;
    }
    if (!workspace_is_git_directory(AT_FDCWD, parent) && !workspace_is_linked_directory(parent))
        return 0;
    v->descend |= FOR_GIT_LINKS;
    return v->type == DT_LNK ? report(h, FOUND_GIT_LINK, v->path, err) : 0;
}

/* git makes such a link for a moment, to learn whether it can. It leads to a sibling, which is searched too.
 */
static bool is_gits_probe(const struct visit *v)
{
    char target[16];
    ssize_t n = v->name[0] == 't' && strlen(v->name) == strlen("tXXXXXX")
                    ? readlink(v->path, target, sizeof target)
                    : 0;

    return n < 0 ? errno == ENOENT : slice_is(slice_from(target, (size_t)n), "testing");
}

static int look_for_names(const struct hunt *h, struct visit *v, struct error *err)
{
    const struct finder *f = h->finder;

    if (v->type == DT_LNK && (v->inherited & FOR_GIT_LINKS) && !is_gits_probe(v) &&
        report(h, FOUND_GIT_LINK, v->path, err) < 0)
        return err->code;
    if (!sieve_passes(&f->sieve, v->name))
        return 0;
    for (size_t i = 0; i < f->names.len; i++) {
        const struct guarded_name *n = &f->names.items[i];
        if (text_is(n->text, v->name) && !text_is(v->path, f->workspace)) {
            v->descend &= ~(unsigned)FOR_NAMES;
            return h->found(h->context, &(struct finding){ FOUND_GUARDED, v->path, v->type, n->reason }, err);
        }
    }
    if (v->inherited & FOR_ROOT)
        return text_is(v->name, ".git") ? look_for_repository(h, v, err) : 0;

    /* A submodule or a worktree may have any name. */
    if (!(v->inherited & FOR_GIT_LINKS) && text_among(v->name, guarded_not_searched))
        v->descend &= ~(unsigned)FOR_NAMES;
    return look_for_repository(h, v, err);
}

int finder_visit(const struct hunt *h, struct visit *v, struct error *err)
{
    const struct matchers *all = &h->finder->matchers;
    bool is_directory = v->type == DT_DIR;

    /* A pattern for directories takes in a link, which may stand for one. */
    const struct matcher *m = finder_match(all, v->path, is_directory || v->type == DT_LNK);
    if (m && v->type == DT_LNK && !file_is_directory(AT_FDCWD, v->path))
        m = finder_match(all, v->path, false);
    if (m && h->found(h->context,
                      &(struct finding){ m->hides ? FOUND_HIDDEN : FOUND_GUARDED, v->path, v->type, m->rule,
                                         true },
                      err) < 0)
        return err->code;
    if (m && m->hides) {
        /* Hiding `objects` must not keep its repository from being recognised, and guarded. */
        int r = v->inherited & FOR_NAMES ? look_for_repository(h, v, err) : 0;
        v->descend = 0;
        return r;
    }

    v->descend = v->inherited & ~(unsigned)(FOR_PATTERNS | FOR_ROOT);
    if (is_directory && patterns_reach_into(h, v->path))
        v->descend |= FOR_PATTERNS;
    return v->inherited & FOR_NAMES ? look_for_names(h, v, err) : 0;
}

bool finder_reaches(const char *root, const char *path)
{
    char dir[PATH_MAX];
    bool in_git = false;

    if (!slice_to_text(slice_of(path), dir, sizeof dir))
        return false;
    for (char *slash = dir + strlen(root), *end; *slash && (end = strchr(slash + 1, '/')); slash = end) {
        const char *name = slash + 1;
        *slash = *end = '\0';
        bool under_git = (text_among(name, git_stores) || text_among(name, "modules worktrees")) &&
                         workspace_is_git_directory(AT_FDCWD, dir);
        if (under_git ? text_among(name, git_stores) : !in_git && text_among(name, guarded_not_searched))
            return false;
        in_git |= under_git;
        *slash = *end = '/';
    }
    return true;
}
