/* Gives a review or a clone its layers: new ones, or those of the run that it resumes. */
#include "run/state.h"

#include <mntent.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "base/tree.h"
#include "run/reviews/checkout.h"
#include "run/reviews/resume.h"
#include "run/reviews/resume_options.h"
#include "run/say.h"
#include "workspace/baseline.h"
#include "workspace/git/base_refs.h"
#include "workspace/layer_guards.h"

#define MOVE_THE_STATE "Set XDG_STATE_HOME to a directory on a local disk, outside the workspace"

/* Overlayfs refuses some of these, and on the others mounts, but then fails to remove directories. */
static int check_file_system(const char *run, const char *state, struct error *err)
{
    static const struct {
        uint32_t magic;
        const char *name;
    } unfit[] = { { 0x794c7630, "an overlay, as in a container" },
                  { 0x6969, "NFS" },
                  { 0xff534d42, "SMB" },
                  { 0xfe534d42, "SMB" },
                  { 0x01021997, "9p" } };
    struct statfs fs;

    if (statfs(run, &fs) < 0)
        return error_sys(err, "cannot examine %s", run);
    for (size_t i = 0; i < COUNT(unfit); i++)
        if ((uint32_t)fs.f_type == unfit[i].magic)
            return error_set(err, -ENOTSUP, "the changes cannot be kept in %s: it is on %s. " MOVE_THE_STATE,
                             state, unfit[i].name);
    if (getxattr(run, "user.overlay.opaque", NULL, 0) < 0 && errno == ENOTSUP)
        return error_set(
            err, -ENOTSUP,
            "the changes cannot be kept in %s: its file system has no extended attributes. " MOVE_THE_STATE,
            state);
    return 0;
}

static int read_refs(struct setting *s, bool is_clone, struct repository_refs *ret, struct error *err)
{
    const struct workspace *w = &s->workspace;

    *ret = (struct repository_refs){ 0 };
    if (is_clone && !w->git_common)
        return error_set(err, -EINVAL, "%s has no git repository of its own to clone. Use --review", w->root);
    if (is_clone && refs_are_unreadable(w->git_common))
        return error_set(err, -ENOTSUP,
                         "%s keeps its refs in a reftable, which paddock cannot clone. Convert it: git refs "
                         "migrate --ref-format=files",
                         w->root);
    if (!w->git_common)
        return 0;
    if (refs_read(s->arena, w->git_dir, w->git_common, ret, err) < 0)
        return err->code;
    if (!is_clone)
        return 0;

    /* As the checkout will have them. */
    checkout_choose(&ret->all);
    ret->packed = ret->loose = (struct refs){ 0 };
    for (const struct ref *r = ret->all.items; r && r < ret->all.items + ret->all.len; r++)
        if (refs_add(s->arena, checkout_packs(r) ? &ret->packed : &ret->loose, r->name, r->value, err) < 0)
            return err->code;
    return 0;
}

static int create_layers(struct run *r, bool is_clone, struct layers_of_run *all, struct error *err)
{
    struct setting *s = r->setting;
    struct repository_refs refs;

    if (read_refs(s, is_clone, &refs, err) < 0 || run_open_record(r, err) < 0 ||
        check_file_system(r->record.dir, s->places.state, err) < 0)
        return err->code;
    for (const struct mount *m = r->plan.mounts.items; m < r->plan.mounts.items + r->plan.mounts.len; m++) {
        if (m->layered == LAYERED_REVIEW && path_within(r->record.dir, m->path))
            return error_set(err, -EINVAL,
                             "%s cannot be reviewed: it holds paddock's state, %s. " MOVE_THE_STATE, m->path,
                             s->places.state);
        if (m->layered && layer_create(s->arena, r->record.dir, m->path, refs_resolve(&refs.all, "HEAD"),
                                       is_clone, all, err) < 0)
            return err->code;
    }
    if (is_clone && checkout_make(s, &all->items[0], &refs.all, err) < 0)
        return err->code;
    return s->workspace.git_common ? base_refs_save(r->record.dir, &refs, err) : 0;
}

static void remove_layers(const struct run *r)
{
    AUTO_FD dir = r->record.dir ? open(r->record.dir, O_PATH | O_CLOEXEC) : -1;
    struct error left;

    if (dir >= 0 && tree_remove(dir, "layers", &left) < 0)
        say("%s", left.text);
}

/* Both lists are in the order of their paths. */
static bool attach(struct plan *p, const struct layers_of_run *all)
{
    size_t n = 0;

    for (struct mount *m = p->mounts.items; m < p->mounts.items + p->mounts.len; m++) {
        if (!m->layered)
            continue;
        const struct layer *l = n < all->len ? &all->items[n++] : NULL;
        if (!l || !text_is(l->path, m->path) || (l->lower != NULL) != (m->layered == LAYERED_CLONE))
            return false;
        m->source = l->lower;
        m->upper = l->upper;
        m->work = l->work;
    }
    return n == all->len;
}

/* The layer may have an index or a branch of its own, and those do not follow the host's. */
static int mention_new_commits(const struct run *r, struct error *err)
{
    const struct setting *s = r->setting;
    const struct workspace *w = &s->workspace;
    struct repository_refs agreed, host;

    if (!w->git_common || policy_choice(&s->policy, KEY_WORKSPACE)->number != WORKSPACE_REVIEW)
        return 0;
    if (base_refs_load(s->arena, r->record.dir, &agreed, err) < 0 ||
        refs_read(s->arena, w->git_dir, w->git_common, &host, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;
    if (!text_is(refs_resolve(&agreed.all, "HEAD"), refs_resolve(&host.all, "HEAD")))
        say("your HEAD has moved since this review began, and git's index inside may not have. A commit "
            "there could revert yours, so have it run `git reset` first");
    return 0;
}

static int take_over(struct run *r, struct layers_of_run *all, struct error *err)
{
    const char *old = r->options->resume->dir;
    AUTO_FD turn = -1;

    if (resume_take_turn(r->setting->arena, &r->setting->places, r->options->resume, &turn, err) < 0)
        return err->code;
    if (layer_load(r->setting->arena, old, all, err) < 0)
        return err->code;
    if (!attach(&r->plan, all))
        return error_set(err, -EINVAL,
                         "run %s cannot be resumed in another mode, or with another git directory. Leave out "
                         "--review and --workspace, or see its changes: paddock diff %s",
                         path_name(old), path_name(old));
    if (run_open_record(r, err) < 0 || resume_take_over(old, r->record.dir, err) < 0 ||
        baseline_advance(r->setting->arena, r->record.dir, (struct strings){ 0 }, err) < 0 ||
        mention_new_commits(r, err) < 0)
        return err->code;
    return layer_load(r->setting->arena, r->record.dir, all, err);
}

int run_review_prepare(struct run *r, struct error *err)
{
    unsigned mode = policy_choice(&r->setting->policy, KEY_WORKSPACE)->number;
    struct layers_of_run all = { 0 };

    if (r->options->resume) {
        if (take_over(r, &all, err) < 0)
            return err->code;
    } else if ((mode == WORKSPACE_REVIEW || mode == WORKSPACE_CLONE) &&
               create_layers(r, mode == WORKSPACE_CLONE, &all, err) < 0) {
        remove_layers(r);
        return err->code;
    }
    return attach(&r->plan, &all) ? 0 : error_set(err, -EINVAL, "the run's layers do not match its plan");
}

int run_review_record(const struct run *r, struct error *err)
{
    struct layers_of_run all;

    if (!r->plan.in_layers.workspace)
        return 0;
    if (layer_load(r->setting->arena, r->record.dir, &all, err) < 0 ||
        resume_options_store(r->setting, r->record.dir, err) < 0)
        return err->code;
    return layer_guards_store(r->setting->arena, all.items, &r->plan.in_layers, err);
}

/* A user namespace may not look beneath a mount that it did not make, and an overlay would. */
static int blame_mount_point(const struct mount *m, struct error *err)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    int r = 0;

    for (const struct mntent *e; table && r == 0 && (e = getmntent(table));)
        if (path_within(e->mnt_dir, m->path) && !text_is(e->mnt_dir, m->path))
            r = error_set(
                err, -EINVAL,
                "%s cannot be reviewed: something is mounted on %s, and the kernel allows no overlay "
                "above that. Unmount it, or use --workspace clone",
                m->path, e->mnt_dir);
    if (table)
        (void)endmntent(table);
    return r;
}

bool run_review_diagnose(const struct run *r, struct error *err)
{
    if (!strstr(err->text, "a new overlay"))
        return false;
    for (const struct mount *m = r->plan.mounts.items; m < r->plan.mounts.items + r->plan.mounts.len; m++)
        if (m->layered == LAYERED_REVIEW && blame_mount_point(m, err) < 0)
            return true;
    return error_advise(err,
                        "A review needs overlayfs, which does not work on every file system. " MOVE_THE_STATE
                        "; or, if it is the workspace's that is unusual, use --workspace clone") < 0;
}

/* A file is copied to the layer with its group, and inside no group exists but the user's first. */
void run_review_mention(const struct run *r)
{
    struct stat st;

    for (const struct mount *m = r->plan.mounts.items; m < r->plan.mounts.items + r->plan.mounts.len; m++)
        if (m->layered == LAYERED_REVIEW && !r->options->quiet && stat(m->path, &st) == 0 &&
            st.st_gid != getegid())
            say("%s belongs to group %u. A review cannot change that group's files (\"Value too large for "
                "defined data type\"). Start paddock from `newgrp GROUP`, or use --workspace clone",
                m->path, st.st_gid);
}
