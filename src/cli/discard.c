/* paddock discard [RUN] [--yes] [-- PATH...] */
#include "cli/cli.h"

#include "changes/discard.h"
#include "changes/patch.h"
#include "changes/summary.h"
#include "changes/transaction.h"

static const char usage[] = "discard [RUN] [--yes] [-- PATH...]";

int command_discard(struct cli *c, struct error *err)
{
    AUTO_TRANSACTION t = TRANSACTION_INIT;
    AUTO_SELECTION s = { 0 };
    struct wanted wanted = { 0 };
    bool yes = false;

    while (*c->args) {
        if (cli_take(c, "--yes"))
            yes = true;
        else if (selection_take(&c->setting, &c->args, &wanted, usage, err) < 0)
            return err->code;
    }
    if (transaction_open(&c->setting, &wanted, &t, err) < 0 ||
        selection_load(&c->setting, &wanted, &s, err) < 0)
        return err->code;
    if (s.changes.layers.len > 0 && run_is_alive(&s.run))
        return error_set(err, -EBUSY, "run %s is still running. End it first: paddock stop %s", s.run.id,
                         s.run.id);
    if (s.items.len == 0) {
        say("run %s has no changes waiting", s.run.id);
        selection_mention_others(&s);
        return 0;
    }
    if (!yes && !isatty(STDIN_FILENO))
        return error_set(err, -EINVAL,
                         "what is discarded is gone, and there is no terminal to ask on. Add --yes");
    if (!yes && (summary_write(&s, patch_wants_colour(STDOUT_FILENO), &c->out, err) < 0 ||
                 cli_confirm(c, "\nDiscard these for good?", &yes, err) < 0))
        return err->code;
    if (!yes)
        return 1;
    if (discard_changes(&s, &wanted.paths, err) < 0)
        return err->code;
    say("discarded %s changes of run %s", wanted.paths.len > 0 ? "those" : "the", s.run.id);
    return 0;
}
