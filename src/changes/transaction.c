#include "changes/transaction.h"

#include <sys/file.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"
#include "changes/bench.h"
#include "changes/commits.h"
#include "changes/place.h"
#include "changes/settle.h"
#include "run/say.h"

static const char *const verbs[] = { [JOURNAL_APPLY] = "apply", [JOURNAL_UNDO] = "undo" };

const char *transaction_name(const struct transaction *t, const char *path)
{
    size_t len = strlen(t->run.workspace);

    return path_within(path, t->run.workspace) && path[len] ? path + len + 1 : path;
}

static int roll_back(const struct journal *j, struct error *err)
{
    return bench_remove(j, err) < 0 ? err->code : tree_remove(AT_FDCWD, j->dir, err);
}

/* A repository that refuses must not keep the journal open for ever. */
static int play_commits(struct transaction *t, struct journal *j, struct error *err)
{
    const char *dir = arena_printf(j->arena, "%s/journal/%u/commits", j->run, j->commits);
    struct strings notes = { 0 };

    if (!dir)
        return error_nomem(err);
    if (j->commits && commits_play(t->setting, j->run, dir, j->kind == JOURNAL_UNDO, &notes, err) < 0) {
        if (err->code == -ENOSPC || err->code == -EDQUOT || err->code == -ENOMEM || err->code == -EIO)
            return err->code;
        say("the commits are left out: %s", err->text);
        t->incomplete = true;
        j->commits = j->reverses ? 0 : j->commits; /* so that an undo or a redo can be tried again */
    }
    for (size_t i = 0; i < notes.len; i++)
        say("%s", notes.items[i]);
    return 0;
}

static void mention_failures(struct transaction *t, const struct journal *j)
{
    enum { MENTIONS_MAX = 20 };
    size_t failures = 0;

    for (const struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++) {
        if (s->done || failures++ >= MENTIONS_MAX)
            continue;
        say("%s is left as it is: %s", transaction_name(t, s->path),
            s->failure == ESTALE ? "it changed on the host just now" : strerror(s->failure));
    }
    if (failures > MENTIONS_MAX)
        say("and so are %zu more", failures - MENTIONS_MAX);
    t->incomplete |= failures > 0;
}

static int roll_forward(struct transaction *t, struct journal *j, struct error *err)
{
    if (j->phase == PHASE_PLACING) {
        if (place_steps(j, &t->setting->places, err) < 0 || play_commits(t, j, err) < 0 ||
            bench_sync(j, err) < 0)
            return err->code;
        j->phase = PHASE_SETTLING;
        if (journal_save(j, err) < 0)
            return err->code;
    }
    if (bench_gather(j, err) < 0 || bench_remove(j, err) < 0 || settle_journal(j, err) < 0 ||
        journal_finish(j, err) < 0)
        return err->code;
    mention_failures(t, j);
    return 0;
}

static int interrupted(const struct journal *j, struct error *err)
{
    return error_advise(err, "The %s is unfinished, and nothing is lost. Mend that, and then: paddock %s %s",
                        verbs[j->kind], verbs[j->kind], path_name(j->run));
}

static int recover(struct transaction *t, const struct run_info *run, struct error *err)
{
    struct journals all;

    if (journals_list(t->setting->arena, run->dir, &all, err) < 0)
        return err->code;
    if (all.len == 0 || all.items[all.len - 1].phase == PHASE_FINISHED)
        return 0;

    struct journal *j = &all.items[all.len - 1];
    if (journal_load(j, err) < 0)
        return err->code;
    if (j->phase == PHASE_STAGING) {
        if (roll_back(j, err) < 0)
            return err->code;
        say("rolled back an interrupted %s of run %s, which had changed no file yet",
            j->benches.len > 0 ? verbs[j->kind] : "apply or undo", run->id);
        return 0;
    }
    if (roll_forward(t, j, err) < 0)
        return interrupted(j, err);
    say("finished an interrupted %s of run %s", verbs[j->kind], run->id);
    t->finished[j->kind] |= text_is(run->id, t->run.id);
    return 0;
}

static int take_turn(struct transaction *t, struct error *err)
{
    if (runs_open_turn(t->setting->arena, &t->setting->places, t->run.workspace, &t->lock, err) < 0)
        return err->code;
    if (flock(t->lock, LOCK_EX | LOCK_NB) == 0)
        return 0;
    say("waiting for another apply, undo or discard in %s", t->run.workspace);
    return flock(t->lock, LOCK_EX) < 0 ? error_sys(err, "cannot wait for it") : 0;
}

static int lock_run(struct transaction *t, struct error *err)
{
    t->run_lock = open(t->run.dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (t->run_lock < 0 || flock(t->run_lock, LOCK_EX) < 0)
        return error_sys(err, "cannot lock %s", t->run.dir);
    if (file_exists(t->run_lock, "continued") && !file_exists(t->run_lock, "layers"))
        return error_set(err, -EBUSY, "run %s has been resumed as another. See: paddock ps --all", t->run.id);
    return 0;
}

int transaction_open(const struct setting *s, struct wanted *w, struct transaction *ret, struct error *err)
{
    struct selection picked;

    if (selection_pick(s, w, &picked, err) < 0 || shortage_check(0, err) < 0)
        return err->code;
    *ret = (struct transaction){ s, picked.run, -1, -1 };
    w->run = picked.run.id;
    if (take_turn(ret, err) < 0 || lock_run(ret, err) < 0)
        return err->code;
    for (const struct run_info *run = picked.runs.items; run < picked.runs.items + picked.runs.len; run++)
        if (text_is(run->workspace, picked.run.workspace) && recover(ret, run, err) < 0)
            return err->code;
    if (!(ret->scratch = path_join(s->arena, picked.run.dir, "scratch")))
        return error_nomem(err);
    return tree_remove(AT_FDCWD, ret->scratch, err);
}

void transaction_close(struct transaction *t)
{
    struct error err;

    if (t->scratch && tree_remove(AT_FDCWD, MOVE(t->scratch), &err) < 0)
        say("%s", err.text);
    fd_close(&t->run_lock);
    fd_close(&t->lock);
}

static int stage(struct transaction *t, struct journal *j, struct commits *commits, struct error *err)
{
    const char *dir = path_join(j->arena, j->dir, "commits");
    bool any = false;

    if (!dir)
        return error_nomem(err);

    /* Only a bench outside the journal has to be on record before it is made. */
    if (bench_choose(j, t->run.workspace, err) < 0 || (j->benches.len > 1 && journal_save(j, err) < 0) ||
        bench_fill(j, err) < 0 || (commits && commits_stage(commits, dir, &any, err) < 0))
        return err->code;
    if (any)
        j->commits = j->number;
    return j->steps.len > 0 || j->commits ? bench_sync(j, err) : 0;
}

int transaction_stage(struct transaction *t, struct journal *j, struct commits *commits, struct error *err)
{
    struct error later;

    if (journal_create(j, err) == 0 && stage(t, j, commits, err) == 0 && shortage_check(0, err) == 0)
        return j->steps.len > 0 || j->commits ? 0 : roll_back(j, err);
    if (j->dir && roll_back(j, &later) < 0)
        return interrupted(j, err);
    return error_advise(err, "The %s is rolled back: no file has changed", verbs[j->kind]);
}

int transaction_commit(struct transaction *t, struct journal *j, struct error *err)
{
    if (j->steps.len == 0 && !j->commits)
        return 0;
    j->phase = PHASE_PLACING;
    return journal_save(j, err) < 0 || roll_forward(t, j, err) < 0 ? interrupted(j, err) : 0;
}
