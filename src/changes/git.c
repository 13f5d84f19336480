#include "changes/git.h"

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
