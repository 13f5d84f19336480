/* The workspace, and the paths that the policy grants. */
#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/text.h"

static const enum key grant_keys[] = { KEY_WRITE, KEY_READ, KEY_SOCKETS };

struct grant {
    enum key key;
    const struct entry *entry;
    struct resolved resolved;
};

static const char *describe(struct draft *d, enum key key, const struct entry *e)
{
    char origin[ORIGIN_TEXT_MAX];

    return arena_printf(d->arena, "%s: %s (%s)", policy_keys[key].name, e->text,
                        origin_text(e->origin, origin));
}

/* The shell's own spelling of the current directory, which may run through links, stays valid. */
static int keep_logical_cwd(struct draft *d, struct error *err)
{
    const char *logical = getenv("PWD");
    struct resolved r;

    d->plan.cwd = d->request->workspace->cwd;
    if (!logical || logical[0] != '/' || text_is(logical, d->plan.cwd))
        return 0;
    if (draft_resolve(d, logical, &r, err) < 0)
        return err->code;
    if (r.missing || r.links.len == 0 || !text_is(r.path, d->plan.cwd) || strstr(logical, "/.."))
        return 0;
    d->plan.cwd = logical;
    return draft_links(d, &r, err);
}

static int check_drive(const struct draft *d, const char *path, struct error *err)
{
    const char *drive = path ? draft_windows_drive(d, path) : NULL;

    if (!drive)
        return 0;
    return error_set(
        err, -ENOTSUP,
        "%s cannot be the workspace: %s is a Windows drive, where a file has many spellings, and so "
        "none can be hidden or guarded. Clone the project into your Linux home",
        path, drive);
}

static int mount_workspace(struct draft *d, struct mount m, struct error *err)
{
    const struct origin *by = managed_forbids_workspace(d->plan.managed, m.path);

    return by ? managed_refuse(by, err, "%s as a workspace", m.path) : draft_mount(d, m, err);
}

static int add_workspace(struct draft *d, struct error *err)
{
    const struct workspace *w = d->request->workspace;
    const struct entry *mode = policy_choice(d->request->policy, KEY_WORKSPACE);
    struct mount m = { MOUNT_HOST, w->root, .writable = mode->number > WORKSPACE_READ, .asked_for = true,
                       .rule = describe(d, KEY_WORKSPACE, mode) };

    if (mode->number == WORKSPACE_NONE) {
        d->plan.cwd = d->request->places->home;
        return 0;
    }
    if (path_within(d->request->places->real_home, w->root) || draft_is_reserved(w->root))
        return error_set(
            err, -EINVAL,
            "%s cannot be the workspace: it would give away %s. Change to a project's directory", w->root,
            path_within(d->request->places->real_home, w->root) ? "your whole home directory" : "the system");
    if (check_drive(d, w->root, err) < 0 || check_drive(d, w->git_common, err) < 0)
        return err->code;
    m.layered = mode->number == WORKSPACE_REVIEW  ? LAYERED_REVIEW
                : mode->number == WORKSPACE_CLONE ? LAYERED_CLONE
                                                  : NOT_LAYERED;
    if (mount_workspace(d, m, err) < 0)
        return err->code;

    /* A clone has a git directory of its own. */
    m.path = w->git_common;
    if (w->git_common && !path_within(w->git_common, w->root) && m.layered != LAYERED_CLONE &&
        mount_workspace(d, m, err) < 0)
        return err->code;
    return keep_logical_cwd(d, err);
}

static int check_grant(const struct grant *g, struct error *err)
{
    const struct resolved *r = &g->resolved;

    if (r->missing) {
        errno = r->missing;
        return error_sys(err, "cannot grant %s", g->entry->text) < 0
                   ? error_advise(err, "Check the path, or create it first")
                   : 0;
    }
    if (draft_is_reserved(r->path))
        return error_set(
            err, -EINVAL,
            "%s cannot be granted: the sandbox has its own /, /proc and /dev. Name what is needed beneath /",
            r->path);
    if (g->key == KEY_SOCKETS && !S_ISSOCK(r->st.st_mode) && !S_ISDIR(r->st.st_mode))
        return error_set(err, -EINVAL, "%s is not a socket. Grant a file under \"read\"", r->path);
    if (g->key != KEY_SOCKETS && S_ISSOCK(r->st.st_mode))
        return error_set(err, -EINVAL, "%s is a socket. Grant it in a policy, with files: {sockets: [%s]}",
                         r->path, r->path);
    return 0;
}

static int add_grant(struct draft *d, struct grant *g, struct error *err)
{
    const struct request *r = d->request;

    if (path_resolve(d->arena, path_expand(d->arena, g->entry->text, r->workspace->root, r->places->home),
                     &g->resolved, err) < 0)
        return err->code;

    /* One file serves many machines, so it may name what is not there. On a command line that is a slip. */
    if (g->resolved.missing && g->entry->origin.file)
        return 0;

    const struct origin *by = managed_forbids_path(d->plan.managed, g->key, g->resolved.path);
    if ((by ? managed_refuse(by, err, "%s", g->resolved.path) : check_grant(g, err)) < 0)
        return policy_blame(g->entry, err);
    if (g->key == KEY_SOCKETS && strings_add(d->arena, &d->plan.sockets, g->resolved.path, err) < 0)
        return err->code;

    struct mount m = { MOUNT_HOST, g->resolved.path, .writable = g->key == KEY_WRITE, .asked_for = true,
                       .rule = describe(d, g->key, g->entry) };
    return draft_links(d, &g->resolved, err) < 0 ? err->code : draft_mount(d, m, err);
}

static int check_route(const struct draft *d, const struct grant *g, struct error *err)
{
    const struct link *planted = g->resolved.missing ? NULL : draft_tainted_link(d, &g->resolved);

    if (planted && error_set(err, -EPERM,
                             "cannot grant %s: it passes through the link %s, which a sandboxed command "
                             "could have made. If you mean %s, name that instead",
                             g->entry->text, planted->path, g->resolved.path) < 0)
        return policy_blame(g->entry, err);
    return 0;
}

int draft_grants(struct draft *d, struct error *err)
{
    LIST(struct grant) grants = { 0 };

    if (add_workspace(d, err) < 0)
        return err->code;
    for (size_t k = 0; k < COUNT(grant_keys); k++) {
        const struct entries *entries = &d->request->policy->keys[grant_keys[k]];
        for (size_t i = 0; i < entries->len; i++) {
            struct grant *g = LIST_PUSH(d->arena, &grants);
            if (!g)
                return error_nomem(err);
            *g = (struct grant){ grant_keys[k], &entries->items[i] };
            if (add_grant(d, g, err) < 0)
                return err->code;
        }
    }
    /* Only now is everything writable known. */
    for (size_t i = 0; i < grants.len; i++)
        if (check_route(d, &grants.items[i], err) < 0)
            return err->code;
    return 0;
}
