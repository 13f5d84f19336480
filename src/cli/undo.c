/* paddock undo [RUN] [--yes] [--redo] [-- PATH...] */
#include "cli/cli.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "changes/undo.h"
#include "workspace/snapshot.h"

static const char usage[] = "undo [RUN] [--yes] [--redo] [-- PATH...]";

/* The run may have removed the directory that the user's shell is in. The shell still knows its name. */
static int find_setting(struct cli *c, struct error *err)
{
    const char *named = getenv("PWD");
    struct resolved cwd;

    if (setting_find(c->arena, &c->setting, err) == 0)
        return 0;
    if (err->code != -ENOENT || !named || named[0] != '/')
        return err->code;
    if (path_resolve(c->arena, named, &cwd, err) < 0)
        return err->code;
    return setting_find_in(c->arena, cwd.path, &c->setting, err);
}

static bool is_empty(const struct journal *j)
{
    return j->steps.len == 0 && !j->commits;
}

static int plan_snapshot(struct cli *c, struct wanted *wanted, const struct transaction *t,
                         struct selection *s, struct journal *ret, struct error *err)
{
    struct strings trees;

    if (snapshot_trees(c->arena, t->run.dir, &trees, err) < 0)
        return err->code;
    if (trees.len == 0)
        return error_set(err, -ENOENT,
                         "run %s has nothing to undo%s: no apply is in effect, and it was not started with "
                         "--snapshot",
                         t->run.id, wanted->paths.len > 0 ? " there" : "");
    if (run_is_alive(&t->run))
        return error_set(err, -EBUSY, "run %s is still running. End it first", t->run.id);
    wanted->with_snapshot = true;
    return selection_load(&c->setting, wanted, s, err) < 0 ? err->code : undo_plan_snapshot(s, ret, err);
}

/* A layer that is mounted must not be changed from outside. */
static int check_layers(const struct transaction *t, const struct journal *j, struct error *err)
{
    for (size_t i = 0; i < j->steps.len; i++)
        if (j->steps.items[i].origin >= ORIGIN_LAYER)
            return run_is_alive(&t->run)
                       ? error_set(err, -EBUSY, "run %s is running. End it first", t->run.id)
                       : 0;
    return 0;
}

static void conclude(const struct transaction *t, const struct journal *j)
{
    const char *kept = journal_replaced(j, t->run.workspace);
    const char *layers = path_join(j->arena, t->run.dir, "layers");
    bool has_layers = layers && file_exists(AT_FDCWD, layers); /* they may have been discarded */
    bool replaced = false, pending = j->commits > 0 && has_layers;

    for (const struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++) {
        replaced |= s->done && !s->idle && version_has_content(&s->was);
        pending |= s->done && (s->origin == ORIGIN_HELD || (s->origin >= ORIGIN_LAYER && has_layers));
    }
    if (j->kind == JOURNAL_APPLY)
        say("the undo is taken back");
    else
        say("undone%s. To take that back: paddock undo %s --redo",
            pending ? ", and the changes are waiting again" : "", t->run.id);
    if (replaced && kept)
        say("what was replaced is kept in %s", kept);
}

int command_undo(struct cli *c, struct error *err)
{
    AUTO_TRANSACTION t = TRANSACTION_INIT;
    AUTO_SELECTION s = { 0 };
    struct wanted wanted = { 0 };
    bool yes = false, redo = false;
    const char *later = NULL;
    struct run_info run;
    struct journal j;

    if (find_setting(c, err) < 0)
        return err->code;
    while (*c->args) {
        if (cli_take(c, "--yes"))
            yes = true;
        else if (cli_take(c, "--redo"))
            redo = true;
        else if (selection_take(&c->setting, &c->args, &wanted, usage, err) < 0)
            return err->code;
    }
    if (selection_check_outside(err) < 0 ||
        (!wanted.run && undo_find_run(&c->setting, c->setting.workspace.cwd, &run, &later, err) < 0))
        return err->code;
    wanted.run = wanted.run ? wanted.run : run.id;
    if (transaction_open(&c->setting, &wanted, &t, err) < 0)
        return err->code;

    /* It was this very command that was interrupted. Doing it again would go a step further back. */
    if (t.finished[redo ? JOURNAL_APPLY : JOURNAL_UNDO])
        return t.incomplete;
    if (undo_plan_journal(&t, redo ? JOURNAL_UNDO : JOURNAL_APPLY, &wanted.paths, &j, err) < 0 ||
        check_layers(&t, &j, err) < 0 ||
        (is_empty(&j) && !redo && plan_snapshot(c, &wanted, &t, &s, &j, err) < 0))
        return err->code;
    if (later && !j.reverses && !redo)
        return error_set(
            err, -ENOENT,
            "the latest run, %s, took no snapshot. To go back to before run %s (%.10s): paddock undo %s",
            later, t.run.id, t.run.started, t.run.id);
    if (is_empty(&j) && redo)
        return error_set(err, -ENOENT, "run %s has no undo to take back", t.run.id);
    if (is_empty(&j)) {
        say("the workspace is as it was before run %s", t.run.id);
        return 0;
    }
    yes |= !isatty(STDIN_FILENO) && wanted.paths.len > 0;
    if (!yes && !isatty(STDIN_FILENO))
        return error_set(err, -EINVAL, "there is no terminal to ask on. Add --yes, or name paths after --");

    buf_printf(&c->out, "Taking back %s %s:\n",
               redo         ? "the undo of run"
               : j.reverses ? "what was applied of run"
                            : "run",
               t.run.id);
    undo_describe(&t, &j, &c->out);
    if (cli_flush(c, err) < 0 || (!yes && cli_confirm(c, "\nGo ahead?", &yes, err) < 0))
        return err->code;
    if (!yes)
        return 1;
    if (transaction_stage(&t, &j, NULL, err) < 0)
        return err->code;
    selection_close(&s);
    if (transaction_commit(&t, &j, err) < 0)
        return err->code;
    conclude(&t, &j);
    return t.incomplete;
}
