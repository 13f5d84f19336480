/* From the files that were denied to a few grants. The host's files are listed and never opened. */
#include "learn/lesson.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/explain.h"
#include "sandbox/personal.h"
#include "workspace/guarded.h"
#include "workspace/search/walk.h"
#include "workspace/written.h"

enum { SURVEY_ENTRIES_MAX = 100000, ALL_ENTRIES_MAX = 2000000, SIBLINGS_MAX = 7 };

static const char project_marks[] = ".git package.json pyproject.toml Cargo.toml go.mod pom.xml pyvenv.cfg";
static const char installation_marks[] = "bin include lib";
static const char shared_directories[] =
    "/var/tmp /var/lib /var/run /var/cache /var/log /run/user /run/media /dev/shm";
static const char shared_dotfiles[] = ".config .cache .local .var";

struct grant {
    enum key key;
    const char *path;
    struct tally tally;
    const char *note;
    bool withheld;
    bool is_passage; /* a directory that was only looked at, perhaps on the way to something in it */
};

struct surveyed {
    const char *dir;
    bool is_clean;
};

struct study {
    struct lesson *lesson;
    struct arena *arena;
    const char *home, *workspace;
    LIST(struct grant) grants;
    LIST(struct surveyed) surveyed;
    size_t entries, entries_max;
};

static unsigned depth_of(const char *path)
{
    unsigned depth = 0;

    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

/* It holds the home, the workspace, a drive, or many programs' affairs. */
static bool is_too_wide(const struct study *s, const char *dir)
{
    const char *parent = path_parent(s->arena, dir);

    if (!parent || path_within(s->home, dir) || path_within(s->workspace, dir) || depth_of(dir) < 2 ||
        text_among(dir, shared_directories) || text_among(parent, "/home /mnt /media /run/user /run/media"))
        return true;
    return path_is_personal(dir, s->home) ||
           (path_is_dotfile(dir, s->home) &&
            (text_among(path_name(dir), shared_dotfiles) || text_is(path_name(parent), ".local")));
}

static int look_for_credentials(void *context, struct visit *v, struct error *err)
{
    struct study *s = context;

    v->descend = !text_is(v->name, ".git") && !text_among(v->name, guarded_not_searched);
    if (++s->entries > s->entries_max || name_is_credential(v->name))
        return error_set(err, -EPERM, "it may hold credentials");
    return 0;
}

static int pass_over(void *context, const char *path, struct error *err)
{
    (void)context, (void)path, (void)err;
    return 0;
}

/* When in doubt, it does. */
static bool holds_credentials(struct study *s, const char *dir)
{
    struct error why;

    for (size_t i = 0; i < s->surveyed.len; i++)
        if (text_is(s->surveyed.items[i].dir, dir))
            return !s->surveyed.items[i].is_clean;
    s->entries_max =
        s->entries + SURVEY_ENTRIES_MAX < ALL_ENTRIES_MAX ? s->entries + SURVEY_ENTRIES_MAX : ALL_ENTRIES_MAX;

    bool is_clean = walk(&(struct walker){ look_for_credentials, pass_over, s }, dir, 0, &why) == 0;
    struct surveyed *slot = LIST_PUSH(s->arena, &s->surveyed);
    if (slot)
        *slot = (struct surveyed){ dir, is_clean };
    return !is_clean;
}

static bool is_sensible(struct study *s, const char *dir)
{
    return dir && !is_too_wide(s, dir) && !holds_credentials(s, dir);
}

static bool has_one_of(const char *dir, const char *names)
{
    struct slice rest = slice_of(names), name;
    char path[PATH_MAX];

    while (slice_next_field(&rest, ' ', &name))
        if (text_format(path, sizeof path, "%s/%.*s", dir, SLICE_ARGS(name)) && file_exists(AT_FDCWD, path))
            return true;
    return false;
}

/* The nearest project at or above `dir`, or the installation in whose bin, include or lib it lies; or NULL.
 */
static const char *root_of(struct study *s, const char *dir)
{
    for (const char *below = NULL; dir && !is_too_wide(s, dir); below = dir, dir = path_parent(s->arena, dir))
        if (has_one_of(dir, project_marks) || (below && text_among(path_name(below), installation_marks)))
            return dir;
    return NULL;
}

static const char *directory_of(struct study *s, const struct resolved *r)
{
    const char *dir = !r->missing && S_ISDIR(r->st.st_mode) ? r->path : path_parent(s->arena, r->path);

    return dir ? dir : r->path;
}

static void withhold(struct grant *g, const char *why)
{
    g->withheld = true;
    g->note = why;
}

static void widen_read(struct study *s, const struct resolved *r, bool is_probe, struct grant *g)
{
    const char *dir = directory_of(s, r), *root = root_of(s, dir);
    bool is_directory = S_ISDIR(r->st.st_mode);

    /* A toolchain may well live in a dot directory. */
    if (is_probe &&
        !(path_is_dotfile(r->path, s->home) && (root || (!is_directory && (r->st.st_mode & S_IXUSR)))))
        withhold(g, "programs often try this, and do without");
    else if (is_sensible(s, root))
        g->path = root;
    else if (is_sensible(s, dir))
        g->path = dir;
    else if (is_directory)
        withhold(g, is_too_wide(s, dir) ? "RISK: too wide; name what is needed in it"
                                        : "RISK: it may hold credentials");
}

static bool is_on_path(struct study *s, const char *dir)
{
    const char *variable = getenv("PATH");
    struct slice rest = slice_of(variable ? variable : ""), entry;
    struct resolved r;
    struct error err;

    while (slice_next_field(&rest, ':', &entry))
        if (entry.len > 0 && entry.ptr[0] == '/' &&
            (path_resolve(s->arena, arena_copy(s->arena, entry), &r, &err) < 0 || path_within(r.path, dir) ||
             path_within(dir, r.path)))
            return true;
    return false;
}

static bool is_run_by_host(struct study *s, const char *path)
{
    const struct mount *m = plan_mount_at(s->lesson->plan, path);
    char name[NAME_MAX + 1];

    for (struct slice rest = slice_of(path), part; slice_next_field(&rest, '/', &part);)
        for (size_t i = 0; i < n_guarded && slice_to_text(part, name, sizeof name); i++)
            if (guarded[i].where == GUARDED_ANYWHERE && text_among(name, guarded[i].names))
                return true;

    /* What is shown unasked is the system, or a toolchain. */
    return strstr(path, "/.git/") || text_ends(path, "/.git") || path_is_dotfile(path, s->home) ||
           (m && m->kind == MOUNT_HOST && !m->asked_for);
}

static void widen_write(struct study *s, const struct resolved *r, struct grant *g)
{
    const char *dir = directory_of(s, r);
    bool can_narrow = !r->missing && !S_ISDIR(r->st.st_mode);

    g->path = !can_narrow || is_sensible(s, dir) ? dir : r->path;
    g->note = "RISK: it can change what is there";
    if (is_on_path(s, g->path))
        withhold(g, "RISK: programs there are on your PATH");
    else if (is_run_by_host(s, r->path))
        withhold(g, "RISK: the host runs or obeys what is there");
    else if (strstr(r->path, "/__pycache__"))
        withhold(g, "programs often try this, and do without");
    else if (!can_narrow && !is_sensible(s, dir))
        withhold(g, "RISK: too wide, or it may hold credentials");
    else if (root_of(s, dir))
        g->note = "RISK: it can change a project or an installation that you run";
}

static int add_grant(struct study *s, struct grant g, struct error *err)
{
    for (size_t i = 0; i < s->grants.len; i++) {
        struct grant *old = &s->grants.items[i];
        if (old->key == g.key && old->withheld == g.withheld && text_is(old->path, g.path)) {
            tally_add(&old->tally, &g.tally);
            old->is_passage &= g.is_passage;
            return 0;
        }
    }

    struct grant *slot = LIST_PUSH(s->arena, &s->grants);
    if (!slot)
        return error_nomem(err);
    *slot = g;
    return 0;
}

/* A grant also recreates the links on its way. The shortest spelling that leads into `g` gives no more. */
static int add_links(struct study *s, const char *spelt, const struct resolved *whole, struct grant g,
                     struct error *err)
{
    const char *granted = g.path;
    struct resolved r;

    g.path = NULL;
    for (const char *p = spelt; !p || !text_is(p, "/"); p = path_parent(s->arena, p)) {
        if (path_resolve(s->arena, p, &r, err) < 0)
            return err->code;
        if (!r.missing && r.links.len == whole->links.len && path_within(r.path, granted))
            g.path = p;
    }
    for (size_t i = 0; i < whole->links.len; i++)
        if (path_within(whole->links.items[i].path, s->workspace) ||
            written_above(s->arena, &s->lesson->setting->places, whole->links.items[i].path))
            withhold(&g, "RISK: it passes through a link that a sandboxed command could have made");
    g.note = g.note ? g.note : "through a link";
    return g.path ? add_grant(s, g, err) : 0;
}

/* The log has escaped some bytes, and cut a long path short, and a grant takes no star. Such a path stands
 * for the directory above the first component that cannot be trusted. */
static const char *legible_part(struct study *s, const char *target)
{
    size_t len = strcspn(target, "\\*");

    bool is_whole = !target[len] && len + 1 < sizeof((struct decision){ 0 }.target);
    return is_whole ? target : path_parent(s->arena, arena_copy(s->arena, slice_from(target, len)));
}

static bool is_paddocks(const struct study *s, const char *path)
{
    const struct places *p = &s->lesson->setting->places;

    return path_within(path, p->config) || path_within(path, p->state) || path_within(path, SYSTEM_CONFIG);
}

static int study_need(struct study *s, const struct need *n, enum key key, struct error *err)
{
    const char *spelt = legible_part(s, n->target);
    struct decision d;
    struct resolved r;

    if (path_resolve(s->arena, spelt, &r, err) < 0)
        return err->code;

    const struct mount *m = plan_mount_at(s->lesson->plan, spelt);
    bool writes = key == KEY_WRITE && !(m && m->kind == MOUNT_SCRATCH);
    plan_decide(s->lesson->plan, &(struct file_question){ spelt, writes }, &d);
    if (d.allow || (r.missing && key != KEY_WRITE))
        return 0;

    struct grant g = { key, r.path, n->tally,
                       .is_passage = text_is(n->kind, "stat") && S_ISDIR(r.st.st_mode) };
    if (!*d.cure && origin_is_cited(d.rule, LAYER_MANAGED))
        withhold(&g, "the managed policy does not allow it");
    else if (!decision_wants_grant(&d) || is_paddocks(s, r.path))
        withhold(&g, "it is hidden or guarded, and no grant changes that");
    else if (path_is_credential(spelt) || path_is_credential(r.path))
        withhold(&g, "RISK: credentials");
    else if (key == KEY_SOCKETS)
        withhold(&g, "RISK: the service behind a socket acts outside the sandbox");
    else if (path_within(r.path, s->workspace))
        withhold(&g, "files.workspace keeps this from the run");
    else if (key == KEY_WRITE)
        widen_write(s, &r, &g);
    else
        widen_read(
            s, &r,
            path_is_probe(spelt, s->home, s->workspace) || path_is_probe(r.path, s->home, s->workspace), &g);
    if (add_grant(s, g, err) < 0)
        return err->code;
    return r.links.len > 0 && !g.withheld ? add_links(s, spelt, &r, g, err) : 0;
}

/* A directory that was only looked at exists inside as soon as anything in it does. */
static bool is_on_the_way(const struct study *s, const struct grant *g)
{
    for (const struct grant *o = s->grants.items; g->is_passage && o < s->grants.items + s->grants.len; o++)
        if (!o->withheld && path_within(o->path, g->path) && !text_is(o->path, g->path))
            return true;
    return false;
}

/* The widest other grant that makes this one needless, or NULL. */
static struct grant *find_wider(const struct study *s, const struct grant *g)
{
    struct grant *widest = NULL;

    for (struct grant *o = s->grants.items; o < s->grants.items + s->grants.len; o++)
        if (o != g && !o->withheld && path_within(g->path, o->path) && !is_on_the_way(s, o) &&
            (o->key == g->key || (o->key == KEY_WRITE && g->key == KEY_READ)) &&
            (!widest || strlen(o->path) < strlen(widest->path) ||
             (text_is(o->path, widest->path) && o->key == KEY_WRITE)))
            widest = o;
    return widest;
}

static int compare_grants(const void *a, const void *b)
{
    return path_compare(((const struct grant *)a)->path, ((const struct grant *)b)->path);
}

static bool is_plain_read(const struct grant *g)
{
    return g->key == KEY_READ && !g->withheld && !g->note && !has_one_of(g->path, project_marks);
}

static bool is_child(const char *path, const char *dir)
{
    return path_within(path, dir) && path_name(path) == path + strlen(dir) + 1;
}

/* Many directories side by side are one collection, unless they are projects. The grants are sorted. */
static int gather_siblings(struct study *s, struct error *err)
{
    for (size_t first = 0, len = s->grants.len, next; first < len; first = next) {
        const char *parent = path_parent(s->arena, s->grants.items[first].path);
        size_t siblings = 0;

        if (!parent)
            return error_nomem(err);
        for (next = first; next < len && is_child(s->grants.items[next].path, parent); next++)
            siblings += is_plain_read(&s->grants.items[next]);
        next += next == first; /* at the top */
        if (siblings > SIBLINGS_MAX && is_sensible(s, parent) &&
            add_grant(s, (struct grant){ KEY_READ, parent }, err) < 0)
            return err->code;
    }
    return 0;
}

static int suggest(struct study *s, const struct grant *g, struct error *err)
{
    bool in_home = path_within(g->path, s->home) && !text_is(s->home, "/");
    const char *path = in_home ? arena_printf(s->arena, "~%s", g->path + strlen(s->home)) : g->path;
    AUTO_BUF item = BUF_INIT(MIB);

    if (!path)
        return error_nomem(err);
    (strchr(path, ':') ? escape_yaml_quoted : escape_yaml)(&item, path);
    return buf_check(&item, err) < 0
               ? err->code
               : lesson_add(s->lesson,
                            (struct suggestion){ g->key, buf_text(&item), g->tally, g->note, g->withheld },
                            err);
}

int lesson_from_files(struct lesson *l, const struct needs *needs, struct error *err)
{
    struct study s = { l, l->arena, l->setting->places.real_home, l->setting->workspace.root };

    for (size_t i = 0; i < needs->all.len; i++) {
        const struct need *n = &needs->all.items[i];
        enum key key = text_is(n->kind, "write")    ? KEY_WRITE
                       : text_is(n->kind, "socket") ? KEY_SOCKETS
                                                    : KEY_READ;
        if (text_among(n->kind, "stat read write socket") && n->target[0] == '/' &&
            study_need(&s, n, key, err) < 0)
            return err->code;
    }
    if (s.grants.len == 0)
        return 0;
    qsort(s.grants.items, s.grants.len, sizeof *s.grants.items, compare_grants);
    if (gather_siblings(&s, err) < 0)
        return err->code;
    for (struct grant *g = s.grants.items; g < s.grants.items + s.grants.len; g++) {
        struct grant *wider = g->withheld ? NULL : find_wider(&s, g);
        if (wider)
            tally_add(&wider->tally, &g->tally);
    }
    for (const struct grant *g = s.grants.items; g < s.grants.items + s.grants.len; g++)
        if (!is_on_the_way(&s, g) && (g->withheld || !find_wider(&s, g)) && suggest(&s, g, err) < 0)
            return err->code;
    return 0;
}
