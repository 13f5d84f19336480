/* What a permissive run may read besides its grants: the ordinary files of the user's other directories.
 *
 * A tree is lent only once all of it has been looked at, and whatever in it is not plainly ordinary is
 * hidden. What is too large to look at is not lent, so an access to it is denied and recorded like any other.
 */
#include "sandbox/draft.h"

#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/shortage.h"
#include "sandbox/personal.h"
#include "workspace/guarded.h"
#include "workspace/search/walk.h"

enum {
    TREE_ENTRIES_MAX = 50000,
    ALL_ENTRIES_MAX = 500000,
    TREE_CLOSED_MAX = 500,
    MOUNTS_MAX = 4000, /* the trees, and the covers in them */
    LINK_DEPTH = 3,    /* of the home's dotfiles, as in ~/.config/gh/hosts.yml */
};

const char plan_lent_rule[] = "lent to a permissive run";
const char plan_unlent_rule[] = "a permissive run is lent only ordinary files";

static const char *const data_directories[] = { "/srv", "/data", "/scratch", "/var/www" };

/* Each moves what is otherwise a dotfile. */
static const char *const moving_variables[] = {
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "ZDOTDIR",
    "HISTFILE",
    "GNUPGHOME",
    "PASSWORD_STORE_DIR",
    "KUBECONFIG",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "CLOUDSDK_CONFIG",
    "AZURE_CONFIG_DIR",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONFIG_FILE",
    "NETRC",
    "PGPASSFILE",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
};

struct lender {
    struct draft *draft;
    size_t granted;         /* how many mounts the plan had before */
    struct strings targets; /* of links that are closed themselves: a dotfile manager keeps keys so */
    struct strings closed;  /* in the tree in hand */
    size_t entries, entries_max, mounts;
};

/* A project with a policy of its own may hide things by it. */
static bool has_policy(const char *dir)
{
    char path[PATH_MAX];

    return !TEXT_JOIN(path, sizeof path, dir, "/paddock.yaml") || file_exists(AT_FDCWD, path);
}

/* Installed packages hold thousands of dotfiles, and a bare repository may have a token in its `config`. */
static bool is_ordinary(const char *path, const struct stat *st)
{
    bool plain = S_ISREG(st->st_mode) || S_ISLNK(st->st_mode) || (S_ISDIR(st->st_mode) && !has_policy(path));
    const char *name = path_name(path);

    return plain && (st->st_mode & S_IROTH) && name[0] != '.' && !name_is_credential(name) &&
           !text_ends(name, ".git") && !text_among(name, guarded_not_searched);
}

static int note_target(struct lender *l, const char *link, struct error *err)
{
    struct resolved r;

    if (path_resolve(l->draft->arena, link, &r, err) < 0)
        return err->code;
    if (r.missing || path_within(l->draft->request->places->real_home, r.path))
        return 0;
    return strings_add(l->draft->arena, &l->targets, r.path, err);
}

static int visit_dotfile(void *context, struct visit *v, struct error *err)
{
    if (v->inherited == 1 && v->name[0] != '.')
        return 0;
    v->descend = v->inherited < LINK_DEPTH ? v->inherited + 1 : 0;
    return v->type == DT_LNK ? note_target(context, v->path, err) : 0;
}

static int pass_over(void *context, const char *path, struct error *err)
{
    (void)context, (void)path, (void)err;
    return 0;
}

static int close_path(void *context, const char *path, struct error *err)
{
    struct lender *l = context;

    if (l->closed.len == TREE_CLOSED_MAX || l->mounts + l->closed.len >= MOUNTS_MAX)
        return error_set(err, -E2BIG, "too much would have to be hidden");
    return strings_add(l->draft->arena, &l->closed, arena_copy(l->draft->arena, slice_of(path)), err);
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct lender *l = context;
    struct stat st;

    if (++l->entries > l->entries_max)
        return error_set(err, -E2BIG, "there is too much to look at");
    if (shortage_note(lstat(v->path, &st)) < 0)
        return error_sys(err, "cannot examine %s", v->path);
    v->descend = is_ordinary(v->path, &st);
    if (v->descend)
        return 0;
    return S_ISLNK(st.st_mode) ? note_target(l, v->path, err) : close_path(l, v->path, err);
}

/* Returns 1 if it is lent, and 0 if it could not be looked at whole. */
static int lend_tree(struct lender *l, const char *path, bool is_directory, struct error *err)
{
    struct draft *d = l->draft;

    l->closed.len = 0;
    l->entries_max =
        l->entries + TREE_ENTRIES_MAX < ALL_ENTRIES_MAX ? l->entries + TREE_ENTRIES_MAX : ALL_ENTRIES_MAX;
    if (is_directory && walk(&(struct walker){ visit, close_path, l }, path, 0, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    for (size_t i = 0; i < l->closed.len; i++)
        if (draft_cover_later(d, COVER_HIDE, l->closed.items[i], plan_unlent_rule, err) < 0)
            return err->code;
    l->mounts += 1 + l->closed.len;
    return draft_mount(d, (struct mount){ MOUNT_HOST, path, .rule = plan_lent_rule, .lent = true }, err) < 0
               ? err->code
               : 1;
}

/* Hiding something in a tree must not take away what is shown there already. */
static bool holds_a_grant(const struct lender *l, const char *path)
{
    for (size_t i = 0; i < l->draft->plan.mounts.len; i++)
        if (path_within(l->draft->plan.mounts.items[i].path, path))
            return true;
    return path_within(l->draft->request->workspace->root, path);
}

static bool is_spoken_for(const struct lender *l, const char *path)
{
    const struct request *r = l->draft->request;

    for (size_t i = 0; i < l->draft->plan.mounts.len; i++) {
        const struct mount *m = &l->draft->plan.mounts.items[i];
        if (text_is(m->path, path) || (m->kind == MOUNT_HOST && path_within(path, m->path)))
            return true;
    }

    if (draft_windows_drive(l->draft, path))
        return true;

    /* Go writes to ~/go, in the private home. */
    return path_within(path, r->workspace->root) || path_is_personal(path, r->places->real_home) ||
           (text_is(path_name(path), "go") && strlen(path) == strlen(r->places->real_home) + strlen("/go"));
}

/* `splits`: how often a tree that is too large may yet be taken apart. */
static int lend_entries(struct lender *l, const char *dir, unsigned splits, struct error *err)
{
    AUTO_DIR listing = dir_open(AT_FDCWD, dir);
    struct stat st;

    for (const struct dirent *e; listing && l->mounts < MOUNTS_MAX && (e = dir_next(listing));) {
        const char *path = path_join(l->draft->arena, dir, e->d_name);
        if (!path)
            return error_nomem(err);
        if (shortage_note(lstat(path, &st)) < 0 || is_spoken_for(l, path))
            continue;

        int r = 0;
        if (S_ISLNK(st.st_mode))
            r = is_ordinary(path, &st) ? 0 : note_target(l, path, err);
        else if (!is_ordinary(path, &st))
            continue;
        else if (holds_a_grant(l, path))
            r = lend_entries(l, path, splits, err);
        else if ((r = lend_tree(l, path, S_ISDIR(st.st_mode), err)) == 0 && splits > 0)
            r = lend_entries(l, path, splits - 1, err);
        if (r < 0)
            return r;
    }
    return 0;
}

static int close_targets(const struct lender *l, struct error *err)
{
    struct draft *d = l->draft;

    for (size_t i = l->granted; i < d->plan.mounts.len; i++) {
        const char *tree = d->plan.mounts.items[i].path;
        for (size_t t = 0; t < l->targets.len; t++) {
            const char *target = l->targets.items[t];
            const char *closed = path_within(target, tree) ? target : path_within(tree, target) ? tree : NULL;
            if (closed && draft_cover_later(d, COVER_HIDE, closed, plan_unlent_rule, err) < 0)
                return err->code;
        }
    }
    return 0;
}

int draft_lending(struct draft *d, struct error *err)
{
    const char *home = d->request->places->real_home;
    const char *beside = path_parent(d->arena, d->request->workspace->root);
    struct lender l = { d, d->plan.mounts.len };

    if (!beside)
        return error_nomem(err);
    if (walk(&(struct walker){ visit_dotfile, pass_over, &l }, home, 0, err) < 0)
        return error_wrap(err, "cannot tell where the home's dotfiles lead");

    for (size_t i = 0; i < COUNT(moving_variables); i++) {
        const char *path = getenv(moving_variables[i]);
        if (path && path[0] == '/' && note_target(&l, path, err) < 0)
            return err->code;
    }

    /* The workspace's neighbours come first, being the likeliest to be needed. */
    bool neighbours = !path_within(home, beside) && !path_is_dotfile(beside, home) &&
                      !path_is_credential(beside) && !path_is_personal(beside, home) && !has_policy(beside) &&
                      !text_among(beside, "/tmp /var /var/tmp /run /mnt /media");
    if ((neighbours && lend_entries(&l, beside, 1, err) < 0) || lend_entries(&l, home, 1, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(data_directories); i++)
        if (lend_entries(&l, data_directories[i], 1, err) < 0)
            return err->code;
    return close_targets(&l, err);
}
