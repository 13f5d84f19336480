/* Whether a change that was not held is to something that the host runs or obeys unasked. */
#include "changes/selection.h"

#include <dirent.h>

#include "base/path.h"
#include "changes/settings.h"
#include "workspace/guarded.h"

/* A live run may leave these, for what they hold is judged as it ends. */
static const struct guarded steering[] = {
    { GUARDED_IN_GIT, "rebase-merge/git-rebase-todo", "git rebase --continue runs its exec lines" },
    { GUARDED_IN_GIT, "objects/info/alternates objects/info/http-alternates",
      "it has git read another repository's objects" },
};

/* Whether the host has it, or would once the layer is applied. In doubt, it has. */
static bool would_have(struct arena *a, const struct layer *l, const char *dir, const char *name)
{
    const char *host = path_join(a, dir, name);
    const char *upper = l && host ? arena_printf(a, "%s%s", l->upper, host + strlen(l->path)) : host;
    struct version v;
    struct error doubt;

    return version_at(host, &v, &doubt) < 0 || v.at || version_at(upper, &v, &doubt) < 0 || v.at;
}

static bool would_be_git_directory(const struct selection *s, const struct layer *l, const char *dir)
{
    const struct workspace *w = &s->workspace;
    struct arena *a = s->setting->arena;

    if (text_is(path_name(dir), ".git") || (w->git_common && text_is(dir, w->git_common)))
        return true;
    return (would_have(a, l, dir, "objects") && would_have(a, l, dir, "refs")) ||
           (would_have(a, l, dir, "commondir") && would_have(a, l, dir, "HEAD"));
}

/* A directory that already holds a configuration or hooks needs only its shape for git to obey them. */
static bool completes_repository(const struct selection *s, const struct change *change, const char *dir)
{
    static const char *const obeyed[] = { "config", "hooks", "commondir" };

    if (!change->after.at || change->host.kind == change->after.kind ||
        !text_among(path_name(change->path), "HEAD objects refs"))
        return false;
    for (size_t i = 0; i < COUNT(obeyed); i++)
        if (would_have(s->setting->arena, NULL, dir, obeyed[i]))
            return would_be_git_directory(s, change->layer, dir);
    return false;
}

/* `rest` is a path from some directory on. */
static const char *reason_in(const struct guarded *table, size_t len, const char *rest, int where)
{
    struct slice name;

    for (size_t i = 0; i < len; i++)
        for (struct slice names = slice_of(table[i].names);
             (int)table[i].where == where && slice_next_field(&names, ' ', &name);)
            if (strncmp(rest, (const char *)name.ptr, name.len) == 0 &&
                (!rest[name.len] || rest[name.len] == '/'))
                return table[i].reason;
    return NULL;
}

/* Looks at the components of `path` that begin from `from` and before `to`. */
static const char *reason_by_name(const char *path, size_t from, size_t to)
{
    const char *reason = NULL;

    for (const char *slash = path + from; !reason && slash && slash < path + to;
         slash = strchr(slash + 1, '/'))
        reason = reason_in(guarded, n_guarded, slash + 1, GUARDED_ANYWHERE);
    return reason;
}

/* `dir` holds the change at `inner`. Sets *ret_waived to the rule that a harmless change is excused from. */
static int judge_in(const struct selection *s, struct item *item, const char *dir, const char *inner,
                    const char **ret_waived, struct error *err)
{
    const struct change *change = item->change;
    const char *listed = reason_in(guarded, n_guarded, inner, GUARDED_IN_GIT);
    const char *steers = reason_in(steering, COUNT(steering), inner, GUARDED_IN_GIT);
    bool is_last = !strchr(inner, '/'), arrives = item->class != CLASS_GIT, harmless;

    if (listed && would_be_git_directory(s, change->layer, dir)) {
        if (settings_are_harmless(s->setting->arena, change, inner, &harmless, err) < 0)
            return err->code;
        *(harmless ? ret_waived : &item->reason) = listed;
    } else if (text_is(inner, ".git") && change->after.at && change->after.kind != IS_DIRECTORY) {
        item->reason = "it leads git to the repository";
    } else if (change->after.kind == IS_LINK && (is_last || arrives) &&
               would_be_git_directory(s, change->layer, dir)) {
        item->reason = "git would follow this link";
    } else if (steers && arrives && change->after.at && would_be_git_directory(s, change->layer, dir)) {
        item->reason = steers;
    } else if (is_last && completes_repository(s, change, dir)) {
        item->reason = "it makes a repository of a directory that has hooks or a configuration";
    }
    return 0;
}

static int judge_as_gits(const struct selection *s, struct item *item, size_t top, const char **ret_waived,
                         struct error *err)
{
    const char *path = item->change->path;
    char *dir = arena_copy(s->setting->arena, slice_of(path));

    if (!dir)
        return error_nomem(err);
    for (char *slash = dir + top; slash && *slash && !item->reason; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (judge_in(s, item, dir, path + (slash - dir) + 1, ret_waived, err) < 0)
            return err->code;
        *slash = '/';
    }
    return 0;
}

static unsigned char type_of(const struct change *c)
{
    if (c->after.kind == IS_LINK)
        return DT_LNK;
    return c->after.kind == IS_DIRECTORY || c->before.kind == IS_DIRECTORY ? DT_DIR : DT_REG;
}

int selection_find_guard(const struct selection *s, struct item *item, struct error *err)
{
    const struct change *change = item->change;
    const char *path = change->path, *root = s->workspace.root, *waived = NULL;
    size_t top = strlen(change->layer ? change->layer->path : path_within(path, root) ? root : "");

    /* Installed packages are full of their authors' editor settings and test keys. As in live mode, those
     * pass. A repository does not: git enters one that the index names. */
    bool in_packages =
        item->class == CLASS_IGNORED && text_among(path_name(item->group), guarded_not_searched);

    item->reason = reason_by_name(path, top, strlen(in_packages ? item->group : path));
    if (judge_as_gits(s, item, top, &waived, err) < 0)
        return err->code;
    if (!item->reason && waived && item->class == CLASS_GIT)
        *item = (struct item){ change, item->name, CLASS_ORDINARY };
    if (!item->reason && item->class != CLASS_GIT)
        item->reason = layer_guards_by_pattern(&s->guards, path, type_of(change), !in_packages);
    if (!item->reason && item->class != CLASS_GIT)
        item->reason = layer_guards_by_path(&s->guards, path, type_of(change), waived);
    return 0;
}

bool selection_guards_file(const struct selection *s, const char *path, bool is_link)
{
    unsigned char type = is_link ? DT_LNK : DT_REG;

    /* git takes a directory that has a HEAD for a repository, also one that came in a commit. */
    return reason_by_name(path, strlen(s->workspace.root), strlen(path)) ||
           text_is(path_name(path), "HEAD") || layer_guards_by_pattern(&s->guards, path, type, true) ||
           layer_guards_by_path(&s->guards, path, type, NULL);
}
