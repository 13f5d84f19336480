/* agent.show: the agent's skills, commands and plugins, read-only, at their usual place in the private home.
 *
 * The links that lead to them on the host are not recreated: ~/.agent must stay a directory of the private
 * home. Each is shown at its canonical path, and a link of our own leads there. */
#include "sandbox/covers.h"

#include "base/file.h"
#include "base/text.h"
#include "policy/agent.h"
#include "workspace/guarded.h"
#include "workspace/search/walk.h"

struct showing {
    struct draft *draft;
    const struct sieve *sieve;
    const char *inside, *rule;
};

/* Installers of skills and dotfile managers fill such directories with links to elsewhere. */
static int follow(const struct showing *s, const char *link, const char **ret, struct error *err)
{
    struct resolved r;
    size_t kept = 0;

    if (draft_resolve(s->draft, link, &r, err) < 0)
        return err->code;
    *ret = r.missing ? NULL : r.path;
    for (size_t i = 0; i < r.links.len; i++)
        if (!path_within(s->inside, r.links.items[i].path))
            r.links.items[kept++] = r.links.items[i];
    r.links.len = kept;
    if (r.missing)
        return 0;
    return draft_links(s->draft, &r, err) < 0 ? err->code : draft_offer(s->draft, r.path, s->rule, err);
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct draft *d = context;
    bool is_env = text_is(v->name, ".env") || text_starts(v->name, ".env.");

    v->descend =
        v->dir == AT_FDCWD || !(text_is(v->name, ".git") || text_among(v->name, guarded_not_searched));
    if (v->type == DT_DIR || !(is_env ? !text_among(strrchr(v->name, '.'), ".example .sample .template .dist")
                                      : text_among(v->name, ".netrc .git-credentials")))
        return 0;
    return draft_cover_later(d, COVER_HIDE, arena_copy(d->arena, slice_of(v->path)),
                             "a file of keys among the agent's skills and plugins", err);
}

static int hide_unlistable(void *context, const char *path, struct error *err)
{
    struct draft *d = context;

    return draft_cover_later(d, COVER_HIDE, arena_copy(d->arena, slice_of(path)), cover_unsearchable, err);
}

/* A skill that calls a service often keeps its key beside its scripts. The workspace has its masks. */
static int hide_key_files(const struct showing *s, const char *path, struct error *err)
{
    struct draft *d = s->draft;
    struct walker w = { visit, hide_unlistable, d, s->sieve };

    if (path_within(path, d->request->workspace->root) || draft_is_too_wide(d, path))
        return 0;
    if (!(w.listings = listings_new(d->arena, d->request->places->state, path, w.sieve)))
        return error_nomem(err);
    if (walk(&w, path, 0, err) < 0)
        return err->code;
    listings_save(w.listings);
    return 0;
}

static int look_inside(const struct showing *s, const char *dir, struct error *err)
{
    AUTO_DIR listing = dir_open(AT_FDCWD, dir);

    if (!listing)
        return 0;
    if (hide_key_files(s, dir, err) < 0)
        return err->code;
    for (struct dirent *e; (e = dir_next(listing));) {
        if (e->d_type != DT_LNK)
            continue;

        const char *path = path_join(s->draft->arena, dir, e->d_name);
        if (!path)
            return error_nomem(err);
        if (follow(s, path, &path, err) < 0 || (path && hide_key_files(s, path, err) < 0))
            return err->code;
    }
    return 0;
}

static int show(struct draft *d, const struct sieve *sieve, const char *path, const char *rule,
                struct error *err)
{
    const struct request *q = d->request;
    struct showing s = { d, sieve, path_expand(d->arena, path, "/", q->places->real_home), rule };
    struct resolved r;

    if (!s.inside)
        return error_nomem(err);
    if (draft_resolve(d, agent_source(q->policy, q->places, path), &r, err) < 0)
        return err->code;
    if (r.missing)
        return 0;
    if (!text_is(r.path, s.inside) &&
        draft_mount(d, (struct mount){ MOUNT_LINK, s.inside, r.path, .rule = rule }, err) < 0)
        return err->code;
    return draft_offer(d, r.path, rule, err) < 0 ? err->code : look_inside(&s, r.path, err);
}

int draft_agent_files(struct draft *d, struct error *err)
{
    const struct policy *p = d->request->policy;
    struct sieve sieve = { 0 };

    if (p->keys[KEY_AGENT_SHOW].len > 0 &&
        sieve_add_each(d->arena, &sieve, ".env* .netrc .git-credentials", err) < 0)
        return err->code;
    for (size_t i = 0; i < p->keys[KEY_AGENT_SHOW].len; i++) {
        const struct entry *e = &p->keys[KEY_AGENT_SHOW].items[i];
        char origin[ORIGIN_TEXT_MAX];
        const char *rule = arena_printf(d->arena, "show: %s (%s)", e->text, origin_text(e->origin, origin));
        struct strings paths = { 0 };

        if (agent_expand(p, d->request->places, e->text, &paths, err) < 0)
            return err->code;
        for (size_t k = 0; k < paths.len; k++)
            if (!agent_is_copied(p, paths.items[k]) && show(d, &sieve, paths.items[k], rule, err) < 0)
                return err->code;
    }
    return 0;
}
