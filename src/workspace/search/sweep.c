#include "workspace/search/sweep_state.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"
#include "workspace/unlock.h"

int sweep_new(struct arena *a, const struct places *p, const char *run, const struct outset *b,
              struct sweep_hooks hooks, struct sweep **ret, struct error *err)
{
    struct sweep *s = arena_alloc(a, sizeof *s);

    if (!s)
        return error_nomem(err);
    *s = (struct sweep){ a, NULL, p, run, b, hooks };
    if (finder_init(a, &s->finder, b->guards, b->workspace, err) < 0)
        return err->code;
    *ret = s;
    return 0;
}

void sweep_free(struct sweep *s)
{
    for (size_t i = 0; s && i < s->n_copied && i < COPIED_MAX; i++)
        fd_close(&s->copied[i].fd);
}

void sweep_fail(struct sweep *s, const struct error *why)
{
    /* No run starts in a tree that is too deep to search, so there is nothing to try again. */
    s->incomplete |= why->code != -ENAMETOOLONG;
    s->hooks.failed(s->hooks.context, why);
}

static bool is_watched(const struct sweep *s)
{
    return s->hooks.watch && !s->others;
}

void sweep_watch(const struct sweep *s, const char *dir, unsigned purpose, const char *reason)
{
    if (is_watched(s))
        s->hooks.watch(s->hooks.context, dir, purpose, reason);
}

bool sweep_is_known(const struct sweep *s, const char *path)
{
    struct stat st;

    return outset_lists_above(&s->outset->covered, path) ||
           (outset_lists(&s->outset->pinned, path) && shortage_note(lstat(path, &st)) == 0 &&
            S_ISLNK(st.st_mode));
}

int sweep_await(struct sweep *s, const char *path, const char *rule, struct error *err)
{
    for (size_t i = 0; i < s->awaited.len; i++)
        if (text_is(s->awaited.items[i].path, path))
            return 0;

    const char *copy = arena_copy(s->arena, slice_of(path));
    struct awaited *slot = copy ? LIST_PUSH(s->arena, &s->awaited) : NULL;
    if (!slot)
        return error_nomem(err);
    *slot = (struct awaited){ copy, rule };
    return 0;
}

int sweep_tolerate(struct sweep *s, const char *path, struct error *err)
{
    if (s->others || strings_have(&s->tolerated, path))
        return 0;
    return strings_add(s->arena, &s->tolerated, arena_copy(s->arena, slice_of(path)), err);
}

/* `path` is cut at `end`, a slash or its end, and `dir` is what that leaves. A link on the way is new too. */
static int approach(struct sweep *s, const struct awaited *a, char *path, char *end, int dir,
                    struct error *err)
{
    AUTO_UNLOCK unlocked = unlock(faccessat(dir, ".", R_OK | X_OK, 0) < 0 ? dir : -1);
    struct stat st;

    sweep_watch(s, path, FOR_AWAITED, NULL);
    *end = '/';

    const char *name = end + 1;
    end += 1 + strcspn(name, "/");
    bool is_last = !*end;
    *end = '\0';

    AUTO_FD next = shortage_note(openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (next < 0 || shortage_note(fstat(next, &st)) < 0 || sweep_is_known(s, path))
        return 0;
    if (is_last || S_ISLNK(st.st_mode))
        return sweep_hold(s, path, a->rule, err);
    return S_ISDIR(st.st_mode) ? approach(s, a, path, end, next, err) : 0;
}

static void check_awaited(struct sweep *s, size_t from, const char *beneath)
{
    for (size_t i = from; i < s->awaited.len; i++) {
        struct awaited a = s->awaited.items[i];
        const char *root = path_within(a.path, beneath) ? outset_root(s->outset, a.path) : NULL;
        char path[PATH_MAX];
        struct error err;

        if (!root || text_is(root, a.path) || !text_format(path, sizeof path, "%s", a.path))
            continue;
        path[strlen(root)] = '\0';

        AUTO_FD dir = file_open_direct(AT_FDCWD, root, O_PATH | O_DIRECTORY);
        if (dir >= 0 && approach(s, &a, path, path + strlen(root), dir, &err) < 0)
            sweep_fail(s, &err);
    }
}

struct visiting {
    struct sweep *sweep;
    bool is_held;
};

static int judge(struct visiting *v, const struct finding *f, struct error *err)
{
    if (f->kind == FOUND_GIT_DIRECTORY)
        return sweep_git_directory(v->sweep, f->path, err);
    if (sweep_is_known(v->sweep, f->path))
        return 0;
    if (f->kind == FOUND_GIT_POINTER)
        return sweep_git_pointer(v->sweep, f->path, err);
    v->is_held = true;
    return sweep_hold(v->sweep, f->path, f->rule, err);
}

static int found(void *context, const struct finding *f, struct error *err)
{
    struct visiting *v = context;

    if (judge(v, f, err) < 0)
        sweep_fail(v->sweep, err);
    return 0;
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct visiting visiting = { context };
    const struct sweep *s = context;
    int r = finder_visit(&(struct hunt){ &s->finder, true, found, &visiting }, v, err);

    if (v->type == DT_DIR && (visiting.is_held || outset_lists(&s->outset->covered, v->path)))
        v->descend = 0;
    return r;
}

/* Another user's: what we cannot enter, neither can the workload. */
static int pass_over(void *context, const char *path, struct error *err)
{
    (void)context, (void)path, (void)err;
    return 0;
}

static void entering(void *context, const char *path, unsigned inherited)
{
    sweep_watch(context, path, inherited, NULL);
}

static void skipped(void *context, const struct error *why)
{
    sweep_fail(context, why);
}

static void search(struct sweep *s, const char *path, unsigned purpose, struct listings *listings)
{
    const struct sieve *sieve = listings ? s->outset->sieve : &s->finder.sieve;
    struct walker w = { visit,   pass_over,      s, sieve, listings, is_watched(s) ? entering : NULL,
                        skipped, .unlocks = true };
    struct error err;

    if (walk(&w, path, purpose, &err) == 0 || err.code == -ENOENT || err.code == -ENOTDIR)
        return;
    if (err.code == -EACCES && !(purpose & FOR_ROOT))
        s->locked_out = true;
    else
        sweep_fail(s, &err);
}

static bool begin(struct sweep *s)
{
    struct error err;

    s->locked_out = false;
    if (!(s->scratch = arena_new()) && error_nomem(&err) < 0)
        sweep_fail(s, &err);
    return s->scratch;
}

/* The outset may have come to await more. */
static int take_awaited(struct sweep *s, struct error *err)
{
    for (; s->awaited_taken < s->outset->awaited.len; s->awaited_taken++) {
        struct awaited *slot = LIST_PUSH(s->arena, &s->awaited);
        if (!slot)
            return error_nomem(err);
        *slot = s->outset->awaited.items[s->awaited_taken];
    }
    return 0;
}

void sweep_all(struct sweep *s)
{
    struct error err;

    if (!begin(s))
        return;
    if (take_awaited(s, &err) < 0)
        sweep_fail(s, &err);
    for (size_t i = 0; i < s->outset->trees.len; i++)
        search(s, s->outset->trees.items[i].root, FOR_NAMES | FOR_ROOT, s->outset->trees.items[i].listings);
    check_awaited(s, 0, "/");
    arena_free(MOVE(s->scratch));
}

static void look_at(struct sweep *s, const char *dir, unsigned purpose, const char *reason, const char *path,
                    bool is_directory)
{
    const char *git_dir = sweep_git_concerned(s, dir, path_name(path));
    unsigned inherited = purpose & (FOR_CALLER - 1);
    size_t awaited_before = s->awaited.len;
    struct error err;

    if (purpose & FOR_HOLDING) {
        if (sweep_hold(s, path, reason, &err) < 0)
            sweep_fail(s, &err);
        return;
    }
    if (purpose & FOR_AWAITED)
        check_awaited(s, 0, path);
    if (git_dir && (purpose & FOR_NAMES) && sweep_git_directory(s, git_dir, &err) < 0)
        sweep_fail(s, &err);
    if (inherited &&
        (is_directory || (purpose & FOR_GIT_LINKS) || sieve_passes(&s->finder.sieve, path_name(path))))
        search(s, path, inherited, NULL);
    check_awaited(s, awaited_before, "/");
}

bool sweep_entry(struct sweep *s, const char *dir, unsigned purpose, const char *reason, const char *name,
                 bool is_directory)
{
    char path[PATH_MAX];

    if (!TEXT_JOIN(path, sizeof path, dir, "/", name) || !begin(s))
        return true; /* the last sweep will say so */
    look_at(s, dir, purpose, reason, path, is_directory);
    arena_free(MOVE(s->scratch));
    return !s->locked_out;
}

bool sweep_again(struct sweep *s)
{
    struct strings before = s->tolerated;
    struct error err;

    if (before.len == 0 || !begin(s))
        return before.len > 0;
    for (size_t i = 0; i < before.len; i++) {
        if (!file_is_directory(AT_FDCWD, before.items[i]))
            search(s, before.items[i], FOR_NAMES, NULL);
        else if (sweep_git_directory(s, before.items[i], &err) < 0)
            sweep_fail(s, &err);
    }

    /* A test suite makes and removes repositories by the thousand. */
    for (size_t i = s->tolerated.len; i-- > 0;)
        if (!file_exists(AT_FDCWD, s->tolerated.items[i]) && errno == ENOENT)
            s->tolerated.items[i] = s->tolerated.items[--s->tolerated.len];
    arena_free(MOVE(s->scratch));
    return s->tolerated.len > 0;
}

bool sweep_last(struct sweep *s, const struct outsets *others)
{
    unsigned shortages = shortage_count();
    struct error err;

    s->others = others;
    s->incomplete = false;
    sweep_all(s);
    if (begin(s) && sweep_seal(s, &err) < 0)
        sweep_fail(s, &err);
    arena_free(MOVE(s->scratch));
    if (!s->incomplete && shortage_check(shortages, &err) < 0 &&
        error_wrap(&err, "the last search for new guarded files may have missed some") < 0)
        sweep_fail(s, &err);
    return !s->incomplete;
}
