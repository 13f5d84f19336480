#include "workspace/held.h"

#include <limits.h>
#include <stdio.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/shortage.h"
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

/* A loss of power can leave it empty. */
static bool is_described(int entry)
{
    struct stat st;

    return shortage_note(fstatat(entry, "about", &st, 0)) == 0 && st.st_size > 0;
}

static int draft_about(int entry, const struct hold *h, struct error *err)
{
    AUTO_BUF about = BUF_INIT(2 * (size_t)PATH_MAX);

    buf_printf(&about, HEADER "%s\n%.*s\n%s", h->had == BEFORE_UNKNOWN ? "unknown" : "known",
               (int)strcspn(h->reason, "\n"), h->reason, h->path);
    if (buf_check(&about, err) < 0 || tree_remove(entry, "before", err) < 0 ||
        (h->had == BEFORE_GIVEN && tree_copy(h->before_dir, h->before, entry, "before", err) < 0))
        return err->code;

    AUTO_FD fd = openat(entry, "about.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_sys(err, "cannot describe it");
    if (fd_write_all(fd, buf_slice(&about), err) < 0)
        return err->code;

    /* Sends it to the disk, but does not wait: the guarded file is in the host's sight meanwhile. */
    (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

/* A reader may have been faster. */
static int confirm_about(int entry, struct error *err)
{
    return renameat(entry, "about.new", entry, "about") < 0 && errno != ENOENT
               ? error_sys(err, "cannot describe it")
               : 0;
}

/* All that takes room comes before the move, or a full disk would leave a file whose path nobody knows. */
static int fill(int entry, const struct hold *h, struct error *err)
{
    bool is_first = !is_described(entry);

    if ((is_first && draft_about(entry, h, err) < 0) ||
        keep_shown(entry, "before.shown", h->shown_dir, h->shown_before, err) < 0 ||
        keep_shown(entry, "after.shown", h->shown_dir, h->shown_after, err) < 0 ||
        displace_after(entry, err) < 0 ||
        (h->after && tree_move(h->after_dir, h->after, entry, "after", err) < 0)) {
        (void)unlinkat(entry, "about.new", 0);
        return err->code;
    }
    return is_first ? confirm_about(entry, err) : 0;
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

/* Whoever held the file may have been stopped just after the move. */
static int read_about(const char *dir, struct buf *out, struct error *err)
{
    AUTO_FD entry = open(dir, O_PATH | O_CLOEXEC);

    if (entry < 0)
        return error_sys(err, "cannot open it");
    if (!file_exists(entry, "about") && file_exists(entry, "after") && confirm_about(entry, err) < 0)
        return err->code;
    return file_read(entry, "about", out, err);
}

static int load_one(struct arena *a, const char *dir, struct held_list *out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(2 * (size_t)PATH_MAX);
    struct slice known, reason;

    if (!dir)
        return error_nomem(err);
    if (read_about(dir, &text, err) < 0)
        return err->code == -ENOENT ? 0 : error_wrap(err, "%s", dir);
    if (text.len == 0)
        return 0;

    struct slice rest = buf_slice(&text);
    if (!slice_skip(&rest, HEADER) || !slice_cut(&rest, '\n', &known) || !slice_cut(&rest, '\n', &reason) ||
        rest.len == 0 || rest.ptr[0] != '/')
        return error_set(err, -EBADMSG, "%s/about is damaged, or from a newer paddock", dir);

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
