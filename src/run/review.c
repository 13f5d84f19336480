/* Gives a review or a clone its layers. */
#include "run/state.h"

#include "base/file.h"
#include "base/path.h"
#include "run/say.h"
#include "workspace/layer.h"
#include "workspace/refs.h"

int run_review_prepare(struct run *r, struct error *err)
{
    const struct workspace *w = &r->setting->workspace;
    struct arena *a = r->setting->arena;
    struct layers_of_run all = { 0 };
    struct refs refs = { 0 };

    for (size_t i = 0; i < r->plan.mounts.len; i++) {
        struct mount *m = &r->plan.mounts.items[i];
        if (!m->layered)
            continue;
        if (m->layered == LAYERED_CLONE)
            return error_set(err, -EINVAL, "workspace: clone is not supported yet");
        if (run_open_record(r, err) < 0 ||
            (w->git_common && refs_read(a, w->git_dir, w->git_common, &refs, err) < 0) ||
            layer_create(a, r->record.dir, m->path, refs_resolve(&refs, "HEAD"), false, &all, err) < 0)
            return err->code;
        m->upper = all.items[all.len - 1].upper;
        m->work = all.items[all.len - 1].work;
    }
    return 0;
}

void run_review_mention(const struct run *r)
{
    (void)r;
}
