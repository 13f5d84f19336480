/* --snapshot: copies the workspace before the command may change it. */
#include "run/state.h"

#include "base/path.h"
#include "run/progress.h"
#include "run/runs.h"
#include "workspace/snapshot.h"

static void tick(void *progress)
{
    progress_step(progress);
}

static int find_previous(const struct setting *s, const char **ret, struct error *err)
{
    struct strings trees;
    struct runs all;

    if (runs_list(s->arena, &s->places, &all, err) < 0)
        return err->code;
    for (size_t i = 0; !*ret && i < all.len; i++)
        if (run_is_in(&all.items[i], s->workspace.root) &&
            snapshot_trees(s->arena, all.items[i].dir, &trees, err) == 0 && trees.len > 0)
            *ret = all.items[i].dir;
    return 0;
}

int run_snapshot(struct run *r, struct error *err)
{
    const struct setting *s = r->setting;
    const struct workspace *w = &s->workspace;

    if (!r->options->snapshot)
        return 0;

    AUTO_PROGRESS progress = progress_begin("Taking a snapshot", 0);
    struct snapshot_request request = { .run = r->record.dir, .tick = tick, .context = &progress };
    bool git_is_outside = w->git_common && !path_within(w->git_common, w->root);

    if (strings_add(s->arena, &request.trees, w->root, err) < 0 ||
        (git_is_outside && strings_add(s->arena, &request.trees, w->git_common, err) < 0) ||
        find_previous(s, &request.previous, err) < 0)
        return err->code;
    if (snapshot_take(s->arena, &request, err) == 0)
        return 0;
    if (error_wrap(err, "cannot take the snapshot") == -ENOSPC || err->code == -EDQUOT)
        return error_advise(err, "Make room (paddock gc), or use --review, which copies nothing");
    return error_advise(err, "Mend that, or use --review, which copies nothing");
}
