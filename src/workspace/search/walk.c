#include "workspace/search/walk.h"

#include <limits.h>

#include "base/path.h"
#include "base/tree.h"
#include "workspace/search/scout.h"
#include "workspace/search/skim.h"
#include "workspace/unlock.h"

enum { DEPTH_MAX = 512 }; /* each level holds a descriptor */
enum { READS_WORTH_A_SCOUT = 100, LISTINGS_WORTH_A_SKIM = 100 };

struct position {
    const struct walker *walker;
    char path[PATH_MAX];
    unsigned depth;
    const char *root;
    size_t reads;
    struct scout *scout;
    struct skimmed *all_skimmed;
    const struct skimmed *skimmed; /* of the directory that is to be entered next */
};

static int visit(struct position *p, struct visit *v, struct error *err);

static int too_deep(const struct position *p, struct error *err)
{
    return error_set(err, -ENAMETOOLONG,
                     "cannot finish the scan for hidden and guarded files: %.200s... "
                     "is nested too deeply. Remove it, or hide it",
                     p->path);
}

static int give_up(const struct position *p, struct error *err)
{
    if (!p->walker->skipped)
        return err->code;
    p->walker->skipped(p->walker->context, err);
    return 0;
}

static int visit_listing(struct position *p, int dir, struct slice rest, unsigned inherited,
                         struct error *err)
{
    const struct skimmed *skimmed = p->skimmed;
    size_t len = strlen(p->path);
    struct listed entry;

    for (size_t i = 0; listing_next(&rest, &entry); i++) {
        if (skim_is_barren(skimmed, i))
            continue;
        if (len + 1 + entry.name.len >= sizeof p->path || p->depth == DEPTH_MAX) {
            if (too_deep(p, err) < 0 && give_up(p, err) < 0)
                return err->code;
            continue;
        }
        p->path[len] = '/';
        memcpy(p->path + len + 1, entry.name.ptr, entry.name.len + 1);
        p->skimmed = skim_inside(skimmed, i);

        struct visit v = { p->path, p->path + len + 1, dir, entry.type, inherited };
        int r = visit(p, &v, err);
        p->path[len] = '\0';
        if (r < 0)
            return r;
    }
    return 0;
}

static int open_visited(const struct visit *v, int flags)
{
    return v->dir == AT_FDCWD ? file_open_direct(AT_FDCWD, v->path, flags | O_DIRECTORY)
                              : openat(v->dir, v->name, flags | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Most directories have nothing of interest in them, and are not even opened. */
static int list(struct position *p, const struct visit *v, int *ret_fd, struct buf *out, struct error *err)
{
    const struct walker *w = p->walker;
    struct slice recalled;
    struct stat st;

    if (w->listings && listings_count(w->listings) > 0 &&
        fstatat(v->dir, v->dir == AT_FDCWD ? v->path : v->name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISDIR(st.st_mode) && listings_recall(w->listings, &st, &recalled)) {
        if (recalled.len > 0 && (*ret_fd = open_visited(v, O_PATH)) < 0)
            return error_sys(err, "cannot open it");
        p->skimmed = skim_is_of(p->skimmed, &st) ? p->skimmed : NULL;
        buf_add(out, recalled);
        return buf_check(out, err);
    }
    p->skimmed = NULL;
    if (++p->reads == READS_WORTH_A_SCOUT && w->listings && listings_count(w->listings) > 0)
        p->scout = scout_start(p->root, w->sieve, w->listings);
    *ret_fd = open_visited(v, O_RDONLY);
    return *ret_fd < 0 ? error_sys(err, "cannot open it")
                       : listings_read(w->listings, w->sieve, *ret_fd, out, err);
}

static int enter(struct position *p, const struct visit *v, bool may_unlock, struct error *err)
{
    const struct walker *w = p->walker;
    AUTO_BUF names = BUF_INIT(1024 * MIB);
    AUTO_FD dir = -1;

    if (w->entering)
        w->entering(w->context, p->path, v->descend);
    if (list(p, v, &dir, &names, err) == 0)
        return visit_listing(p, dir, buf_slice(&names), v->descend, err);
    if (err->code == -ENOENT || err->code == -ENOTDIR || err->code == -ELOOP)
        return 0; /* it went away just now */
    if (err->code != -EACCES)
        return error_wrap(err, "cannot finish the scan for hidden and guarded files in %s", p->path) < 0
                   ? give_up(p, err)
                   : 0;

    AUTO_FD locked = may_unlock ? open_visited(v, O_PATH) : -1;
    AUTO_UNLOCK unlocked = unlock(locked);
    return unlocked.dir >= 0 ? enter(p, v, false, err) : w->barred(w->context, p->path, err);
}

static bool is_worth_a_skim(const struct walker *w)
{
    return w->listings && !w->entering && listings_count(w->listings) >= LISTINGS_WORTH_A_SKIM;
}

static int visit(struct position *p, struct visit *v, struct error *err)
{
    int r = p->walker->visit(p->walker->context, v, err);

    if (r < 0 || v->type != DT_DIR || !v->descend)
        return r;
    if (p->depth++ == 0 && is_worth_a_skim(p->walker))
        p->skimmed = p->all_skimmed = skim(p->root, p->walker->sieve, p->walker->listings);
    r = enter(p, v, p->walker->unlocks, err);
    p->depth--;
    return r;
}

int walk(const struct walker *w, const char *root, unsigned inherited, struct error *err)
{
    struct position p = { .walker = w, .root = root };
    struct stat st;

    if (!slice_to_text(slice_of(root), p.path, sizeof p.path))
        return too_deep(&p, err);
    if (lstat(root, &st) < 0)
        return error_sys(err, "cannot scan %s", root);

    struct visit v = { p.path, path_name(root), AT_FDCWD, (unsigned char)IFTODT(st.st_mode), inherited };
    int r = visit(&p, &v, err);
    scout_stop(p.scout);
    skim_free(p.all_skimmed);
    return r;
}
