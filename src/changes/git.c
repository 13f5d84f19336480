#include "changes/git.h"

#include "workspace/git/refs.h"

int git_read_blob(const struct host_git *g, const char *commit, const char *path, struct buf *out,
                  struct error *err)
{
    AUTO_BUF entry = BUF_INIT(MIB);
    struct slice mode, id;
    int status = 1;

    if (ref_is_id(slice_of(commit)) &&
        host_git_run(g, GIT_WORDS("--literal-pathspecs", "ls-tree", "-z", commit, "--", path), slice_of(""),
                     &entry, &status, err) < 0)
        return err->code;

    struct slice rest = buf_slice(&entry);
    if (status != 0 || !slice_skip(&rest, "100") || !slice_cut(&rest, ' ', &mode) ||
        !slice_skip(&rest, "blob ") || !slice_cut(&rest, '\t', &id) || !ref_is_id(id))
        return error_set(err, -ENOENT, "git has no %s in the commit that the run began with", path);

    const char *blob = arena_copy(g->setting->arena, id);
    return blob ? host_git_run(g, GIT_WORDS("cat-file", "blob", blob), slice_of(""), out, NULL, err)
                : error_nomem(err);
}

int git_merge_file(const struct host_git *g, struct slice ours, struct slice base, struct slice theirs,
                   struct buf *out, bool *ret_clean, struct error *err)
{
    int status;

    if (host_git_put(g, "ours", ours, err) < 0 || host_git_put(g, "base", base, err) < 0 ||
        host_git_put(g, "theirs", theirs, err) < 0 ||
        host_git_run(g, GIT_WORDS("merge-file", "-p", "ours", "base", "theirs"), slice_of(""), out, &status,
                     err) < 0)
        return err->code;
    *ret_clean = status == 0;
    return 0;
}
