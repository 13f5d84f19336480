/* files.hard_links: keeps a write from reaching the store or the repository that a file is linked to. */
#include "run/state.h"

#include "base/path.h"
#include "run/progress.h"
#include "sandbox/explain.h"
#include "workspace/parting.h"

static void count(void *progress)
{
    progress_step(progress);
}

/* A layer parts a file from its other names by itself. */
static bool is_written_in_place(const struct plan *p, const char *path)
{
    const struct mount *m = plan_mount_at(p, path);
    struct decision d;

    plan_decide(p, &(struct file_question){ path, .write = true }, &d);
    return d.allow && m && m->kind == MOUNT_HOST && !m->layered;
}

int run_hard_links_part(struct run *r, struct error *err)
{
    struct setting *s = r->setting;

    if (r->plan.linkable.len == 0 || policy_choice(&s->policy, KEY_HARD_LINKS)->number == HARD_LINKS_KEEP)
        return 0;

    AUTO_PROGRESS progress = progress_begin("Copying hard-linked files", 0);
    struct parting p = { s->arena, &s->places, s->workspace.root, .parted = count, .context = &progress };
    for (size_t i = 0; i < r->plan.linkable.len; i++)
        if (is_written_in_place(&r->plan, r->plan.linkable.items[i]) &&
            strings_add(s->arena, &p.folders, r->plan.linkable.items[i], err) < 0)
            return err->code;
    if (p.folders.len > 0 && parting_run(&p, err) < 0)
        return error_advise(err, "Use --review, or accept that a write may reach other projects with "
                                 "files: {hard_links: keep}");
    if (progress.done == 0)
        return 0;
    return strings_add(s->arena, &s->notes,
                       arena_printf(s->arena,
                                    "made copies of hard-linked files (%zu) among the dependencies or git's "
                                    "objects, so that a write in here cannot reach your other projects",
                                    progress.done),
                       err);
}
