/* Brings over what the run has staged.
 *
 * The workload's index is never installed: git trusts the paths, flags and caches in one. Its entries are
 * listed, and those that differ are entered in the host's by `git update-index`, which checks each path. */
#include "changes/commits_parts.h"

#include "base/tree.h"
#include "changes/git_files.h"
#include "workspace/changes.h"

static int copy_in(const struct host_git *g, int from, const char *name, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_FD fd = tree_open_file(from, name);

    if (fd < 0)
        return error_sys(err, "cannot read git's %s", name);
    if (fd_read_all(fd, &bytes, err) < 0)
        return err->code;
    return host_git_put(g, path_join(g->setting->arena, ".git", name), buf_slice(&bytes), err);
}

/* Gives `g` the index of `git_dir`, with the shared part of a split one. *ret is zeroed if there is none. */
static int load(const struct host_git *g, const char *git_dir, struct stat *ret, struct error *err)
{
    AUTO_FD ours = open(g->dir, O_PATH | O_CLOEXEC);
    AUTO_FD dir = file_open_direct(AT_FDCWD, git_dir, O_PATH | O_DIRECTORY);
    AUTO_DIR listing = dir < 0 ? NULL : dir_open(dir, ".");

    (void)unlinkat(ours, ".git/index", 0);
    if (!listing || fstatat(dir, "index", ret, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(ret->st_mode)) {
        *ret = (struct stat){ 0 };
        return 0;
    }
    for (const struct dirent *e; (e = dir_next(listing));)
        if (e->d_type == DT_REG && text_starts(e->d_name, "sharedindex.") &&
            copy_in(g, dir, e->d_name, err) < 0)
            return err->code;
    return copy_in(g, dir, "index", err);
}

static int list(const struct host_git *g, struct buf *out, struct error *err)
{
    return host_git_run(g, GIT_WORDS("ls-files", "--stage", "-z"), slice_of(""), out, NULL, err);
}

/* Entries are "MODE ID STAGE\tPATH\0", sorted by path. Gives "" at the end. */
static const char *first_path(struct slice entries)
{
    const char *tab = entries.len > 0 ? memchr(entries.ptr, '\t', entries.len) : NULL;

    return tab && entries.ptr[entries.len - 1] == '\0' ? tab + 1 : "";
}

/* Drops the entries before `path`, and takes those for it: one for each stage. */
static struct slice take_path(struct slice *entries, const char *path)
{
    struct slice entry;

    while (*first_path(*entries) && strcmp(first_path(*entries), path) < 0 &&
           slice_cut(entries, '\0', &entry))
        continue;

    struct slice taken = *entries;
    while (text_is(first_path(*entries), path) && slice_cut(entries, '\0', &entry))
        continue;
    taken.len -= entries->len;
    return taken;
}

/* Mode 0 takes a path out, with all its stages. */
static void add_edit(const struct host_git *g, const char *path, struct slice entries, struct buf *out)
{
    buf_printf(out, "0 %0*d\t%s%c", text_is(g->format, "sha1") ? 40 : 64, 0, path, '\0');
    buf_add(out, entries);
}

static void add_blobs(struct slice entries, struct buf *out)
{
    for (struct slice entry, mode, id; slice_cut(&entries, '\0', &entry);)
        if (slice_cut(&entry, ' ', &mode) && !slice_is(mode, "160000") && slice_cut(&entry, ' ', &id))
            buf_printf(out, "%.*s^{blob}\n", SLICE_ARGS(id));
}

/* Whether the host may have staged something that the run never saw. */
static bool host_has_own(const struct layer *l, const struct stat *index)
{
    return l->lower || index->st_ctim.tv_sec > l->began.tv_sec ||
           (index->st_ctim.tv_sec == l->began.tv_sec && index->st_ctim.tv_nsec >= l->began.tv_nsec);
}

int commits_compare_index(const struct commits *c, const struct host_git *g, struct index_edit *ret,
                          struct buf *blobs, struct error *err)
{
    AUTO_BUF host_list = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_BUF run_list = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_BUF base_list = BUF_INIT(GIT_OUTPUT_MAX);
    const char *head = refs_resolve(&c->base, "HEAD");
    struct version runs;
    struct stat st;

    if (version_at(path_join(c->setting->arena, c->git_dir, "index"), &runs, err) < 0)
        return err->code;
    if (runs.kind != IS_FILE)
        return 0;

    /* The host's comes first, for a shared part that the run's may need. */
    if (load(g, c->workspace->git_dir, &st, err) < 0 || list(g, &host_list, err) < 0)
        return err->code;

    bool keeps_own = host_has_own(c->layer, &st);
    if (load(g, c->git_dir, &st, err) < 0 || list(g, &run_list, err) < 0)
        return err->code;
    if (slice_equal(buf_slice(&host_list), buf_slice(&run_list)))
        return 0;
    if (keeps_own && *head &&
        (host_git_run(g, GIT_WORDS("read-tree", head), slice_of(""), NULL, NULL, err) < 0 ||
         list(g, &base_list, err) < 0))
        return err->code;

    struct slice host = buf_slice(&host_list), run = buf_slice(&run_list), base = buf_slice(&base_list);
    while (*first_path(host) || *first_path(run)) {
        const char *left = first_path(host), *right = first_path(run);
        const char *path = !*right || (*left && strcmp(left, right) < 0) ? left : right;
        struct slice had = take_path(&host, path), wanted = take_path(&run, path);
        if (slice_equal(had, wanted) || (keeps_own && slice_equal(wanted, take_path(&base, path))))
            continue;
        add_edit(g, path, had, &ret->before);
        add_edit(g, path, wanted, &ret->after);
        add_blobs(wanted, blobs);
    }
    return buf_check(&ret->before, err) < 0 ? err->code : buf_check(&ret->after, err);
}

int commits_edit_index(const struct host_git *g, const char *git_dir, struct slice edit, struct error *err)
{
    const char *result = path_join(g->setting->arena, g->dir, ".git/index");
    AUTO_BUF bytes = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_GIT_LOCK lock = GIT_LOCK_INIT;
    struct stat st;

    if (!result)
        return error_nomem(err);
    if (git_lock(git_dir, "index", &lock, err) < 0 || load(g, git_dir, &st, err) < 0 ||
        host_git_run(g, GIT_WORDS("update-index", "--no-split-index", "-z", "--index-info"), edit, NULL, NULL,
                     err) < 0)
        return err->code;
    if (file_read(AT_FDCWD, result, &bytes, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;

    /* git rereads a file that is as new as the index. A newer index would make it trust those entries. */
    return git_locked_write(&lock, buf_slice(&bytes), st.st_mode ? &st.st_mtim : NULL, err);
}
