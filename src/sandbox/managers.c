/* Lays out the version managers that are in use, as their rows say. */
#include "sandbox/managers.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/shortage.h"
#include "policy/pattern.h"

enum {
    SEED_BYTES_MAX = 64 * 1024, /* a larger file is a program, and is mounted */
    MOUNTS_MAX = 48,            /* for one directory; beyond that they would slow the start */
};

struct layout {
    struct draft *draft;
    const struct manager *manager;
    bool is_private; /* the root lies in the private home */
    bool copying;    /* these are the copied parts */
};

bool draft_is_managed(const struct draft *d, const char *path)
{
    for (size_t i = 0; i < d->plan.seeds.len; i++)
        if (path_within(path, d->plan.seeds.items[i].path))
            return true;
    return strings_have(&d->manager_roots, path);
}

/* A copy is no mount, so the search for covers would miss it. In doubt it is hidden. */
static bool is_hidden(struct draft *d, const char *path)
{
    const struct entries *all = &d->request->policy->keys[KEY_HIDE];
    struct error doubt;

    for (size_t i = 0; i < all->len * 2; i++) {
        struct pattern p;
        struct resolved root;
        if (i % 2 == 1 && all->items[i / 2].text[0] != '/')
            continue;
        if (pattern_compile(d->arena, all->items[i / 2].text, i % 2 ? "/" : d->request->workspace->root,
                            d->request->places->home, &p, &doubt) < 0 ||
            path_resolve(d->arena, p.root, &root, &doubt) < 0)
            return true;
        p.root = root.path;
        if (!p.negated && (pattern_reaches_into(&p, path) || path_within(p.root, path)))
            return true;
        for (const char *at = path; !p.negated && (!at || !text_is(at, "/")); at = path_parent(d->arena, at))
            if (!at || pattern_matches(&p, at, true))
                return true;
    }
    return false;
}

int draft_seed(struct draft *d, const char *path, const char *text, struct error *err)
{
    struct resolved r = { 0 };

    if (!path)
        return error_nomem(err);
    if (draft_is_managed(d, path) || toolchain_is_shown(d, path))
        return 0;
    if (!text && draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (r.missing || (!text && managed_forbids_path(d->plan.managed, KEY_READ, r.path)))
        return 0;
    if (!text && is_hidden(d, r.path))
        return draft_offer(d, path, toolchain_rule, err); /* where covers reach it */

    struct seed *s = LIST_PUSH(d->arena, &d->plan.seeds);
    if (!s)
        return error_nomem(err);
    *s = (struct seed){ path, r.path, text };
    return 0;
}

/* The rest of mise's file sets variables, often to secrets. */
static int seed_tools_section(struct draft *d, const char *path, struct error *err)
{
    AUTO_BUF all = BUF_INIT(MIB);
    AUTO_BUF kept = BUF_INIT(2 * MIB);
    bool keeping = false;
    struct resolved r;
    struct slice line;

    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (r.missing || is_hidden(d, r.path) || managed_forbids_path(d->plan.managed, KEY_READ, r.path) ||
        file_read_direct(r.path, &all, &r.st, err) < 0)
        return 0;
    for (struct slice rest = buf_slice(&all); slice_next_field(&rest, '\n', &line);) {
        struct slice start = slice_trim(line);
        if (slice_skip(&start, "["))
            keeping = slice_skip(&start, "tools]") || slice_skip(&start, "tools.");
        if (keeping)
            buf_printf(&kept, "%.*s\n", SLICE_ARGS(line));
    }

    const char *text = arena_copy(d->arena, buf_slice(&kept));
    return text && !kept.failure ? draft_seed(d, path, text, err) : error_nomem(err);
}

static int add_part(const struct layout *l, const char *path, bool by_wildcard, struct error *err)
{
    struct draft *d = l->draft;
    struct stat st;

    if (shortage_note(lstat(path, &st)) < 0)
        return 0;
    if (l->is_private && (l->copying || (by_wildcard && S_ISREG(st.st_mode) && st.st_size <= SEED_BYTES_MAX)))
        return draft_seed(d, path, NULL, err);
    if (by_wildcard && toolchain_hide_credentials(d, path, err) < 0)
        return err->code;
    return draft_offer(d, path, toolchain_rule, err);
}

/* Follows what is left of a part's pattern from `dir`. */
static int add_matches(const struct layout *l, const char *dir, struct slice pattern, struct error *err)
{
    struct arena *a = l->draft->arena;
    struct strings found = { 0 };
    struct slice first;

    if (!slice_next_field(&pattern, '/', &first))
        return add_part(l, dir, false, err);

    const char *glob = arena_copy(a, first), *path = path_join(a, dir, glob);
    if (!path)
        return error_nomem(err);
    if (!strchr(glob, '*'))
        return add_matches(l, path, pattern, err);

    AUTO_DIR listing = dir_open(AT_FDCWD, path_join(a, dir, "."));
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (fnmatch(glob, e->d_name, FNM_PERIOD) == 0 &&
            !(l->manager->except && text_among(e->d_name, l->manager->except)) &&
            strings_add(a, &found, path_join(a, dir, e->d_name), err) < 0)
            return err->code;

    /* One mount serves where nothing could be written beside them anyway. */
    if (!l->copying && !l->manager->except && found.len > 0 && (!l->is_private || found.len > MOUNTS_MAX) &&
        draft_offer(l->draft, dir, toolchain_rule, err) < 0)
        return err->code;
    for (size_t i = 0; i < found.len; i++)
        if ((pattern.len > 0 ? add_matches(l, found.items[i], pattern, err)
                             : add_part(l, found.items[i], true, err)) < 0)
            return err->code;
    return 0;
}

static int add_parts(const struct layout *l, const char *root, const char *patterns, struct error *err)
{
    struct slice pattern;

    for (struct slice rest = slice_of(patterns ? patterns : ""); slice_next_field(&rest, ' ', &pattern);)
        if (add_matches(l, root, pattern, err) < 0)
            return err->code;
    return 0;
}

static int add_defaults(struct draft *d, const char *files, struct error *err)
{
    struct slice file;

    for (struct slice rest = slice_of(files ? files : ""); slice_next_field(&rest, ' ', &file);) {
        const char *path =
            path_expand(d->arena, arena_copy(d->arena, file), "/", d->request->places->real_home);
        if (!path)
            return error_nomem(err);
        if ((text_ends(path, ".toml") ? seed_tools_section(d, path, err) : draft_seed(d, path, NULL, err)) <
            0)
            return err->code;
    }
    return 0;
}

/* *ret is NULL if the manager is not installed. */
static int find_root(struct draft *d, const struct manager *m, const char **ret, struct error *err)
{
    const char *named = m->variable ? draft_getenv(d, m->variable) : NULL, *data = getenv("XDG_DATA_HOME");
    struct slice root;

    *ret = named && named[0] == '/' && file_exists(AT_FDCWD, named) ? named : NULL;
    for (struct slice rest = slice_of(m->roots && !named ? m->roots : "");
         slice_next_field(&rest, ' ', &root);) {
        bool in_data = slice_skip(&root, "%"), is_moved = in_data && data && data[0] == '/';
        const char *spelt = arena_printf(d->arena, "%s%.*s",
                                         is_moved  ? data
                                         : in_data ? "~/.local/share"
                                                   : "",
                                         SLICE_ARGS(root));
        const char *path = path_expand(d->arena, spelt, "/", d->request->places->home);
        if (!path)
            return error_nomem(err);
        if (file_exists(AT_FDCWD, path)) {
            *ret = path;
            return is_moved ? draft_setenv(d, m->variable, path, err) : 0; /* XDG_DATA_HOME stays outside */
        }
    }
    return 0;
}

static int is_in_use(struct draft *d, const struct manager *m, const char *root, bool *ret, struct error *err)
{
    const char *found = NULL;
    struct slice entry;

    *ret = (m->variable && draft_getenv(d, m->variable)) || (m->program && text_is(m->program, "*"));
    for (struct slice rest = slice_of(draft_getenv(d, "PATH")); slice_next_field(&rest, ':', &entry);)
        *ret |= slice_skip(&entry, root) && (entry.len == 0 || entry.ptr[0] == '/');
    if (!*ret && m->program && toolchain_look_up(d, m->program, &found, err) < 0)
        return err->code;
    *ret |= found != NULL;
    return 0;
}

static int add_manager(struct draft *d, const struct manager *m, struct error *err)
{
    const struct request *request = d->request;
    struct layout l = { d, m };
    struct resolved r;
    const char *root;
    bool used = false;

    if (find_root(d, m, &root, err) < 0 || (root && is_in_use(d, m, root, &used, err) < 0))
        return err->code;
    if (!used)
        return 0;
    if (draft_resolve(d, root, &r, err) < 0)
        return err->code;
    if (r.missing || !S_ISDIR(r.st.st_mode) || path_within(request->places->real_home, r.path) ||
        path_within(r.path, request->workspace->root) || path_within(request->workspace->root, r.path) ||
        draft_windows_drive(d, r.path))
        return 0;
    l.is_private = path_within(r.path, request->places->real_home) && !toolchain_is_shown(d, r.path);
    if (draft_links(d, &r, err) < 0 || toolchain_hide_credentials(d, r.path, err) < 0 ||
        add_parts(&l, r.path, m->shown, err) < 0)
        return err->code;
    l.copying = true;
    if (add_parts(&l, r.path, m->copied, err) < 0 || add_defaults(d, m->defaults, err) < 0)
        return err->code;

    /* mise's record of the projects that it may obey stays outside. In here, obeying can do no harm. */
    if (m->program && text_is(m->program, "mise") && !draft_getenv(d, "MISE_TRUSTED_CONFIG_PATHS") &&
        draft_setenv(d, "MISE_TRUSTED_CONFIG_PATHS", request->workspace->root, err) < 0)
        return err->code;
    return strings_add(d->arena, &d->manager_roots, r.path, err);
}

int draft_managers(struct draft *d, struct error *err)
{
    for (size_t i = 0; i < n_managers; i++)
        if (add_manager(d, &managers[i], err) < 0)
            return err->code;
    return 0;
}
