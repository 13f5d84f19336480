#include "workspace/held.h"

#include <limits.h>
#include <stdio.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/tree.h"

#define HEADER                                                                                               \
    "paddock-held 1\n" /* then "known" or "unknown" and the reason, each on a line, and the path             \
                        */

static int open_inner(int dir, const char *name)
{
    return mkdirat(dir, name, 0700) < 0 && errno != EEXIST ? -1 : file_open_direct(dir, name, O_PATH);
}

static int displace_after(int entry, struct error *err)
{
    char earlier[32];
    unsigned n = 0;

    if (!file_exists(entry, "after"))
        return 0;
    do
        text_format(earlier, sizeof earlier, "earlier.%u", ++n);
    while (file_exists(entry, earlier));
    return renameat(entry, "after", entry, earlier) < 0 ? error_sys(err, "cannot keep its last version") : 0;
}

static int keep_shown(int entry, const char *as, int dir, const char *name, struct error *err)
{
    return !name ? 0 : tree_remove(entry, as, err) < 0 ? err->code : tree_copy(dir, name, entry, as, err);
}

/* Sends it to the disk, but does not wait: the next guarded file is in the host's sight meanwhile. */
static int write_about(int entry, struct slice about, struct error *err)
{
    AUTO_FD fd = openat(entry, "about.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0)
        return error_sys(err, "cannot describe it");
    if (fd_write_all(fd, about, err) < 0)
        return err->code;
    (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return renameat(entry, "about.new", entry, "about") < 0 ? error_sys(err, "cannot describe it") : 0;
}

/* A loss of power can leave it empty. */
static bool is_described(int entry)
{
    struct stat st;

    return fstatat(entry, "about", &st, 0) == 0 && st.st_size > 0;
}

static int fill(int entry, const struct hold *h, struct error *err)
{
    AUTO_BUF about = BUF_INIT(2 * (size_t)PATH_MAX);
    bool is_first = !is_described(entry);

    /* The move comes first: it is what takes the file out of the host's sight. */
    if (displace_after(entry, err) < 0 ||
        (h->after && tree_move(h->after_dir, h->after, entry, "after", err) < 0))
        return err->code;
    if (keep_shown(entry, "before.shown", h->shown_dir, h->shown_before, err) < 0 ||
        keep_shown(entry, "after.shown", h->shown_dir, h->shown_after, err) < 0)
        return err->code;
    if (!is_first)
        return 0;
    if (tree_remove(entry, "before", err) < 0 ||
        (h->had == BEFORE_GIVEN && tree_copy(h->before_dir, h->before, entry, "before", err) < 0))
        return err->code;
    buf_printf(&about, HEADER "%s\n%.*s\n%s", h->had == BEFORE_UNKNOWN ? "unknown" : "known",
               (int)strcspn(h->reason, "\n"), h->reason, h->path);
    return buf_check(&about, err) < 0 ? err->code : write_about(entry, buf_slice(&about), err);
}

int held_add(const char *run, const struct hold *h, struct error *err)
{
    struct digest name = digest_of(slice_of(h->path));
    AUTO_FD run_dir = open(run, O_PATH | O_CLOEXEC);
    AUTO_FD store = run_dir < 0 ? -1 : open_inner(run_dir, "held");
    AUTO_FD entry = store < 0 ? -1 : open_inner(store, name.hex);

    if (entry < 0)
        return error_sys(err, "cannot hold the change to %s in %s", h->path, run);
    return fill(entry, h, err) < 0 ? error_wrap(err, "cannot hold the change to %s", h->path) : 0;
}

static int load_one(struct arena *a, const char *dir, struct held_list *out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(2 * (size_t)PATH_MAX);
    const char *file = path_join(a, dir, "about");
    struct slice known, reason;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;
    if (text.len == 0)
        return 0;

    struct slice rest = buf_slice(&text);
    if (!slice_skip(&rest, HEADER) || !slice_cut(&rest, '\n', &known) || !slice_cut(&rest, '\n', &reason) ||
        rest.len == 0 || rest.ptr[0] != '/')
        return error_set(err, -EBADMSG, "%s is damaged, or from a newer paddock", file);

    struct held *h = LIST_PUSH(a, out);
    if (!h)
        return error_nomem(err);
    *h = (struct held){ arena_copy(a, rest), arena_copy(a, reason), dir, !slice_is(known, "known") };
    return h->path && h->reason ? 0 : error_nomem(err);
}

int held_load(struct arena *a, const char *run, struct held_list *ret, struct error *err)
{
    const char *store = path_join(a, run, "held");

    *ret = (struct held_list){ 0 };
    if (!store)
        return error_nomem(err);

    AUTO_DIR listing = dir_open(AT_FDCWD, store);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (load_one(a, path_join(a, store, e->d_name), ret, err) < 0)
            return err->code;
    return errno && errno != ENOENT ? error_sys(err, "cannot list %s", store) : 0;
}
