#include "workspace/parting.h"

#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "workspace/search/walk.h"
#include "workspace/unlock.h"

enum { RECORD_BYTES_MAX = 64 * 1024 * 1024, STAMP_BYTES = 96 };
enum { SETTLED_S = 2 }; /* until then, an installer may still be filling what it has made */
enum { AT_TOP = 1, IN_FOLDER = 2, IN_MODULES = 4, IN_STORE = 8 };

static const char header[] = "paddock-parted 1";

/* One name will do under the lock, and so the next run removes what an interrupted one has left. */
static const char spare[] = ".paddock-parting";

struct pass {
    const struct parting *orders;
    struct buf *record;
    bool unsettled;
    bool is_git, has_witness;
};

/* git's directory changes with every commit, which links nothing. */
static bool is_git_store(const char *path)
{
    return text_ends(path, "/objects");
}

static const char *stamp_of(const char *path, const struct stat *st, char out[STAMP_BYTES])
{
    struct timespec changed = is_git_store(path) ? (struct timespec){ 0 } : st->st_ctim;

    text_format(out, STAMP_BYTES, "%jx %jx %jx %lx", (uintmax_t)st->st_dev, (uintmax_t)st->st_ino,
                (uintmax_t)changed.tv_sec, (unsigned long)changed.tv_nsec);
    return out;
}

static void put_on_record(struct pass *p, const char *path)
{
    char stamp[STAMP_BYTES];
    struct stat st;

    if (lstat(path, &st) < 0 || (!is_git_store(path) && st.st_ctim.tv_sec > time(NULL) - SETTLED_S))
        p->unsettled = true;
    else
        buf_printf(p->record, "%s%c%s%c", path, 0, stamp_of(path, &st, stamp), 0);
}

/* Copies the folder's part of the record, and returns whether it still holds. */
static bool recall(struct slice rest, const char *folder, struct buf *out)
{
    struct slice path, stamp;
    char now[STAMP_BYTES];
    bool found = false;
    struct stat st;

    while (slice_cut(&rest, 0, &path) && slice_cut(&rest, 0, &stamp)) {
        const char *place = (const char *)path.ptr;
        if (found ? !path_within(place, folder) || text_is(place, folder) : !text_is(place, folder)) {
            if (found)
                break;
            continue;
        }
        if (lstat(place, &st) < 0 || !slice_is(stamp, stamp_of(place, &st, now)))
            return false;
        buf_add(out, slice_from(path.ptr, path.len + 1 + stamp.len + 1));
        found = true;
    }
    return found;
}

/* Beneath pnpm's and Bun's own directories a package never changes: another one is made beside it. */
static void enter(struct pass *p, struct visit *v)
{
    bool is_store = text_among(v->name, ".pnpm .bun"), is_modules = text_is(v->name, "node_modules");
    bool takes_packages = (v->inherited & AT_TOP) || is_store || is_modules ||
                          text_among(v->name, "site-packages conda-meta") ||
                          (v->name[0] == '@' && (v->inherited & IN_MODULES));

    v->descend = is_store || (v->inherited & IN_STORE) ? IN_STORE : is_modules ? IN_MODULES : IN_FOLDER;
    if (takes_packages && !(v->inherited & IN_STORE))
        put_on_record(p, v->path);
}

static int replace(int dir, const char *name, const struct stat *old, struct error *err)
{
    AUTO_UNLOCK unlocked = unlock(dir);
    struct stat st;

    (void)unlinkat(dir, spare, 0);
    int r = tree_copy(dir, name, dir, spare, err);

    /* Whoever has replaced or removed it meanwhile has the last word. */
    if (shortage_note(fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW)) < 0 || st.st_ino != old->st_ino)
        r = 0;
    else if (r == 0 && renameat(dir, spare, dir, name) < 0)
        r = error_sys(err, "cannot replace it");
    (void)unlinkat(dir, spare, 0);
    return r;
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct pass *p = context;
    struct stat st;

    if (v->type == DT_DIR)
        enter(p, v);
    if (v->type == DT_REG && p->is_git && !p->has_witness) {
        put_on_record(p, v->path);
        p->has_witness = true;
    }
    if (v->type != DT_REG || shortage_note(fstatat(v->dir, v->name, &st, AT_SYMLINK_NOFOLLOW)) < 0 ||
        !S_ISREG(st.st_mode) || st.st_nlink < 2)
        return 0;

    /* Its owner could always make it writable. */
    if (faccessat(v->dir, v->name, W_OK, 0) < 0 && (errno == EROFS || st.st_uid != geteuid()))
        return 0;
    if (replace(v->dir, v->name, &st, err) < 0)
        return error_wrap(err, "%s is a hard link, and cannot be made a copy", v->path);
    p->unsettled = true;
    p->orders->parted(p->orders->context);
    return 0;
}

/* It is another user's, and as closed to the workload as to us. */
static int pass_over(void *context, const char *path, struct error *err)
{
    (void)path, (void)err;
    ((struct pass *)context)->unsettled = true;
    return 0;
}

static int lock_records(const char *dir, int *lock, struct error *err)
{
    if (*lock >= 0)
        return 0;
    if (file_make_directories(dir, err) < 0)
        return err->code;
    if ((*lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 || flock(*lock, LOCK_EX) < 0)
        return error_sys(err, "cannot lock %s", dir);
    return 0;
}

static int part_folder(const struct parting *orders, const char *folder, struct buf *record,
                       struct error *err)
{
    struct pass p = { orders, record, .is_git = is_git_store(folder) };
    size_t start = record->len;

    int r = walk(&(struct walker){ visit, pass_over, &p, .unlocks = true }, folder, AT_TOP, err);
    if (p.unsettled || p.is_git != p.has_witness)
        buf_truncate(record, start);
    return r == -ENOENT && !file_exists(AT_FDCWD, folder) ? 0 : r;
}

int parting_run(const struct parting *p, struct error *err)
{
    const char *dir = path_join(p->arena, p->places->state, "parted");
    const char *file = path_join(p->arena, dir, places_key(p->arena, p->workspace));
    AUTO_BUF old = BUF_INIT(RECORD_BYTES_MAX);
    AUTO_BUF record = BUF_INIT(RECORD_BYTES_MAX);
    AUTO_FD lock = -1;
    struct slice known = slice_of("");
    struct error only_slower;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &old, &only_slower) == 0 && old.len >= sizeof header &&
        text_is(buf_text(&old), header))
        known = slice_from(old.data + sizeof header, old.len - sizeof header);
    buf_add(&record, slice_from(header, sizeof header));
    for (size_t i = 0; i < p->folders.len; i++) {
        size_t start = record.len;
        if (recall(known, p->folders.items[i], &record))
            continue;
        buf_truncate(&record, start);
        if (lock_records(dir, &lock, err) < 0 || part_folder(p, p->folders.items[i], &record, err) < 0)
            return err->code;
    }
    if (lock >= 0 && (record.failure || file_replace(AT_FDCWD, file, buf_slice(&record), &only_slower) < 0))
        (void)unlink(file);
    return 0;
}
