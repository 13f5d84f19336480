/* Hides whatever in /etc this user may read but not everyone: for root, or through a group.
 *
 * Listing /etc would be the slowest part of a start, so the names are kept in the state directory, in
 * `etc-listing`. Only the names: every file's mode is looked at each time, and the listing is used only while
 * no directory in it has changed. The format is "paddock-listing 1", then a path and a stamp for each entry
 * that is no link, all ended by NUL. Only directories have a stamp. */
#include "sandbox/covers.h"

#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "workspace/search/walk.h"

enum {
    STAMP_BYTES = 96,
    SETTLED_S = 2
}; /* a change within one tick of the last would leave the same stamp */

static const char header[] = "paddock-listing 1";

struct survey {
    struct draft *draft;
    const struct mount *mount;
    struct buf listing;
    bool unsettled;
};

static bool is_public(const struct stat *st)
{
    mode_t public = S_ISDIR(st->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;

    return (st->st_mode & public) == public;
}

static const char *stamp_of(const struct stat *st, char out[STAMP_BYTES])
{
    out[0] = '\0';
    if (S_ISDIR(st->st_mode))
        text_format(out, STAMP_BYTES, "%lx %lx %lx %lx", (unsigned long)st->st_dev, (unsigned long)st->st_ino,
                    (unsigned long)st->st_ctim.tv_sec, (unsigned long)st->st_ctim.tv_nsec);
    return out;
}

static int hide(const struct survey *s, const char *path, struct error *err)
{
    if (plan_mount_at(&s->draft->plan, path) != s->mount)
        return 0; /* granted by name */
    return cover_add(s->draft, COVER_HIDE, path, "only what everyone may read is shown of /etc", err);
}

static int judge(const struct survey *s, const char *path, const struct stat *st, struct error *err)
{
    if (is_public(st) || (access(path, S_ISDIR(st->st_mode) ? X_OK : R_OK) < 0 && errno == EACCES))
        return 0; /* the kernel already keeps this user out */
    return hide(s, path, err);
}

/* *ret says whether the listing still held. If not, what has been hidden is still rightly so. */
static int replay(const struct survey *s, struct slice listing, bool *ret, struct error *err)
{
    struct slice path, stamp;
    char now[STAMP_BYTES];
    struct stat st;

    *ret = false;
    if (!slice_cut(&listing, 0, &path) || !slice_is(path, header) ||
        !text_is((const char *)listing.ptr, s->mount->path))
        return 0;
    while (slice_cut(&listing, 0, &path) && slice_cut(&listing, 0, &stamp)) {
        if (lstat((const char *)path.ptr, &st) < 0 || !slice_is(stamp, stamp_of(&st, now)))
            return 0;
        if (judge(s, (const char *)path.ptr, &st, err) < 0)
            return err->code;
        *ret = listing.len == 0;
    }
    return 0;
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct survey *s = context;
    char stamp[STAMP_BYTES];
    struct stat st;

    if (v->type == DT_LNK)
        return 0;
    if (lstat(v->path, &st) < 0)
        return errno == ENOENT ? 0 : error_sys(err, "cannot examine %s", v->path);
    buf_printf(&s->listing, "%s%c%s%c", v->path, 0, stamp_of(&st, stamp), 0);
    s->unsettled |= S_ISDIR(st.st_mode) && st.st_ctim.tv_sec > time(NULL) - SETTLED_S;
    v->descend = is_public(&st);
    return judge(s, v->path, &st, err);
}

static int hide_unlistable(void *context, const char *path, struct error *err)
{
    struct survey *s = context;

    s->unsettled = true;
    return hide(s, path, err);
}

int cover_private_files(struct draft *d, const struct mount *mount, struct error *err)
{
    const char *file = path_join(d->arena, d->request->places->state, "etc-listing");
    struct survey s = { d, mount, BUF_INIT(64 * MIB) };
    AUTO_BUF kept = BUF_INIT(64 * MIB);
    struct error only_slower;
    bool held = false;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &kept, &only_slower) == 0 && replay(&s, buf_slice(&kept), &held, err) < 0)
        return err->code;
    if (held)
        return 0;

    buf_add(&s.listing, slice_from(header, sizeof header));
    int r = walk(&(struct walker){ visit, hide_unlistable, &s }, mount->path, 0, err);
    if (r == 0 && !s.unsettled && !s.listing.failure &&
        file_replace(AT_FDCWD, file, buf_slice(&s.listing), &only_slower) < 0)
        (void)unlink(file);
    buf_free(&s.listing);
    return r;
}
