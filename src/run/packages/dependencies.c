/* The workspace's installed dependencies serve both sides. This tells the user where they cannot.
 *
 * Trust:     a workload has shaped them. Their links are resolved only to be described, and one file is read.
 * Invariant: it only advises, so it looks at a bounded sample, and at the end only at what has changed. */
#include "run/state.h"

#include <limits.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/managed/managed.h"
#include "run/say.h"
#include "sandbox/explain.h"

enum { SAMPLE_MAX = 48, ENTRIES_MAX = 4096 };

static const char *const environments[] = { ".venv", "venv" };

/* A place to look, and what to say of it. */
struct place {
    const char *dir;
    const char *reinstall; /* the cure */
    enum { HOLDS_ANYTHING, HOLDS_MODULES, HOLDS_WHEELS } holds;
};

static DIR *open_listing(const char *dir)
{
    int fd = dir ? file_open_direct(AT_FDCWD, dir, O_RDONLY | O_DIRECTORY) : -1;
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);

    if (!listing)
        fd_close(&fd);
    return listing;
}

static const char *site_packages(struct arena *a, const char *environment)
{
    AUTO_DIR lib = open_listing(path_join(a, environment, "lib"));

    for (struct dirent *e; lib && (e = dir_next(lib));)
        if (text_starts(e->d_name, "py"))
            return arena_printf(a, "%s/lib/%s/site-packages", environment, e->d_name);
    return NULL;
}

static const char *shown(const struct run *r, const char *path)
{
    const char *root = r->setting->workspace.root;

    return path_within(path, root) && !text_is(path, root) ? path + strlen(root) + 1 : path;
}

static const char *quoted(struct arena *a, const char *text)
{
    AUTO_BUF word = BUF_INIT(MIB);

    escape_shell(&word, text);
    const char *copy = arena_copy(a, buf_slice(&word));
    return copy ? copy : "PATH";
}

/* The link is in the workspace, so it grants nothing by itself, and only a Python is worth suggesting. */
static void mention_absent_interpreter(const struct run *r, const char *environment)
{
    struct arena *a = r->setting->arena;
    const char *link = path_join(a, environment, "bin/python");
    struct resolved to;
    struct error doubt;

    if (!link || !file_exists(AT_FDCWD, link) || path_resolve(a, link, &to, &doubt) < 0 || to.missing ||
        !S_ISREG(to.st.st_mode) || !(to.st.st_mode & 0111) || !text_starts(path_name(to.path), "python"))
        return;

    const struct mount *m = plan_mount_at(&r->plan, to.path);
    const char *bin = path_parent(a, to.path), *prefix = path_parent(a, bin);
    if (!prefix || (m && m->kind == MOUNT_HOST) || !text_is(path_name(bin), "bin") ||
        path_within(r->setting->places.real_home, prefix) || text_ends(prefix, "/.local"))
        return;

    const struct origin *by = managed_forbids_path(r->plan.managed, KEY_READ, prefix);
    if (by)
        say("%s needs %s, which the managed policy does not let be shown (%s:%u)", shown(r, environment),
            to.path, by->file, by->line);
    else
        say("%s needs %s, which is not shown inside. Put it on PATH, or add --read %s", shown(r, environment),
            to.path, quoted(a, prefix));
}

static void check_before(const struct run *r, const char *project)
{
    for (size_t i = 0; i < COUNT(environments); i++)
        mention_absent_interpreter(r, path_join(r->setting->arena, project, environments[i]));
}

static bool has_changed(const struct run *r, const char *path)
{
    struct stat st;

    return path && lstat(path, &st) == 0 &&
           (st.st_ctim.tv_sec != r->began.tv_sec ? st.st_ctim.tv_sec > r->began.tv_sec
                                                 : st.st_ctim.tv_nsec >= r->began.tv_nsec);
}

static bool mention_link(const struct run *r, const char *link, const char *cure)
{
    struct resolved to;
    struct error doubt;

    if (!link || path_resolve(r->setting->arena, link, &to, &doubt) < 0 || to.missing != ENOENT ||
        to.links.len == 0)
        return false;

    const struct mount *m = plan_mount_at(&r->plan, to.path);
    if (!m || m->kind == MOUNT_HOST)
        return false;
    say("%s leads to %s, which is in %s and not on the host. To use it outside, %s", shown(r, link), to.path,
        m->rule, cure);
    return true;
}

static bool mention_links(const struct run *r, const struct place *p)
{
    AUTO_DIR listing = has_changed(r, p->dir) ? open_listing(p->dir) : NULL;
    struct arena *a = r->setting->arena;
    size_t seen = 0, sampled = 0;
    char file[PATH_MAX];

    for (struct dirent *e; listing && seen++ < ENTRIES_MAX && (e = dir_next(listing));) {
        const char *name = e->d_type == DT_LNK ? e->d_name : NULL;
        if (e->d_type == DT_DIR && p->holds == HOLDS_WHEELS && text_ends(e->d_name, ".dist-info") &&
            text_format(file, sizeof file, "%s/METADATA", e->d_name) && sampled++ < SAMPLE_MAX)
            name = file;
        if (name && has_changed(r, path_join(a, p->dir, name)) &&
            mention_link(r, path_join(a, p->dir, name), p->reinstall))
            return true;
        if (e->d_type == DT_DIR && e->d_name[0] == '@' && p->holds == HOLDS_MODULES &&
            mention_links(r, &(struct place){ path_join(a, p->dir, e->d_name), .reinstall = p->reinstall }))
            return true;
    }
    return false;
}

/* Plug'n'Play has no links: its map names archives in Yarn's cache. */
static void mention_yarn_cache(const struct run *r, const char *map)
{
    AUTO_BUF text = BUF_INIT(64 * MIB);
    struct error unreadable;
    struct stat st;

    if (has_changed(r, map) && file_read_direct(map, &text, &st, &unreadable) == 0 &&
        slice_contains(buf_slice(&text), slice_of("/berry/cache/")))
        say("%s names packages in Yarn's cache, which is in the private home. To use it outside, run yarn "
            "install there",
            shown(r, map));
}

static void check_after(const struct run *r, const char *project)
{
    struct arena *a = r->setting->arena;

    mention_links(r, &(struct place){ path_join(a, project, "node_modules"),
                                      "remove node_modules and install again outside", HOLDS_MODULES });
    for (size_t i = 0; i < COUNT(environments); i++) {
        const char *environment = path_join(a, project, environments[i]);
        const char *python = path_join(a, environment, "bin/python");
        mention_links(r, &(struct place){ site_packages(a, environment),
                                          "install again with uv's --link-mode=copy", HOLDS_WHEELS });
        if (has_changed(r, python))
            mention_link(r, python, "install that Python there too, or make the environment again outside");
    }
    mention_links(r, &(struct place){ project, .reinstall = "copy what it leads to into the workspace" });
    mention_yarn_cache(r, path_join(a, project, ".pnp.cjs"));
}

static void for_each_project(const struct run *r, void (*check)(const struct run *r, const char *project))
{
    const struct workspace *w = &r->setting->workspace;
    const struct mount *m = plan_mount_at(&r->plan, w->root);

    if (r->options->quiet || !m || m->kind != MOUNT_HOST)
        return;
    check(r, w->root);
    if (!text_is(w->cwd, w->root))
        check(r, w->cwd);
}

void run_dependencies_before(struct run *r)
{
    (void)clock_gettime(CLOCK_REALTIME_COARSE, &r->began); /* the clock that files are stamped by */
    for_each_project(r, check_before);
}

void run_dependencies_after(const struct run *r)
{
    if (r->began.tv_sec != 0)
        for_each_project(r, check_after);
}
