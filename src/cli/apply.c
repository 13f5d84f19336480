/* paddock apply [RUN] [--yes] [--guarded] [--interactive] [--earlier N] [-- PATH...] */
#include "cli/cli.h"

#include <limits.h>

#include "base/escape.h"
#include "changes/apply.h"
#include "changes/patch.h"
#include "changes/summary.h"

static const char usage[] = "apply [RUN] [--yes] [--guarded] [--interactive] [--earlier N] [-- PATH...]";

struct session {
    struct cli *cli;
    struct wanted wanted;
    bool yes, guarded, interactive;
    uint64_t earlier;
    bool can_ask, colour;

    struct application application;
    bool offers_commits, takes_commits;
};

static int take_valued(struct session *s, struct error *err)
{
    struct cli *c = s->cli;

    if (!cli_take(c, "--earlier"))
        return selection_take(&c->setting, &c->args, &s->wanted, usage, err);
    if (!*c->args || !slice_to_u64(slice_of(cli_next(c)), &s->earlier) || s->earlier == 0 ||
        s->earlier > UINT_MAX)
        return error_set(err, -EINVAL, "--earlier needs a number; 1 is the first version that was held");
    return 0;
}

static int take_options(struct session *s, struct error *err)
{
    struct cli *c = s->cli;

    while (*c->args) {
        if (cli_take(c, "--yes"))
            s->yes = true;
        else if (cli_take(c, "--guarded"))
            s->guarded = true;
        else if (cli_take(c, "--interactive") || cli_take(c, "-i"))
            s->interactive = true;
        else if (take_valued(s, err) < 0)
            return err->code;
    }
    if (s->earlier && s->wanted.paths.len != 1)
        return error_set(err, -EINVAL, "--earlier is for one held file. Name it after --");
    if (s->interactive && (!s->can_ask || s->yes))
        return error_set(err, -EINVAL,
                         "--interactive needs a terminal to ask on, and does not go with --yes");
    return 0;
}

static struct item *item_at(const struct session *s, size_t i)
{
    return &s->application.selection->items.items[i];
}

static size_t n_items(const struct session *s)
{
    return s->application.selection->items.len;
}

static bool is_guarded(const struct session *s, size_t i)
{
    return item_at(s, i)->class == CLASS_GUARDED;
}

static size_t count_guarded(const struct session *s)
{
    size_t n = 0;

    for (size_t i = 0; i < n_items(s); i++)
        n += is_guarded(s, i);
    return n;
}

static void take(struct session *s, bool guarded)
{
    for (size_t i = 0; i < n_items(s); i++)
        s->application.choices[i].taken |= is_guarded(s, i) == guarded;
}

/* The first of several versions may be the user's own, and the last the workload's. */
static int mention_earlier(const struct session *s, struct error *err)
{
    for (size_t i = 0; !s->earlier && i < n_items(s); i++) {
        const struct choice *c = &s->application.choices[i];
        const char *first = c->earlier ? application_earlier(&s->application, c, 1) : NULL;
        if (!first)
            continue;
        say("%s was held %u times, and this is the last version. The first is %s", item_at(s, i)->name,
            c->earlier + 1, first);
        if (s->guarded && !s->yes && item_at(s, i)->is_named)
            return error_set(err, -EINVAL,
                             "say which version you want: --earlier N, from 1 to %u, or --yes for the last",
                             c->earlier);
    }
    return 0;
}

static int show(struct session *s, struct error *err)
{
    struct cli *c = s->cli;
    struct selection *selection = s->application.selection;

    if (selection_examine(selection, err) < 0 || summary_write(selection, s->colour, &c->out, err) < 0 ||
        cli_flush(c, err) < 0)
        return err->code;
    for (size_t i = 0; i < n_items(s); i++) {
        const struct choice *choice = &s->application.choices[i];
        if (choice->verdict.kind == VERDICT_MERGE)
            say("%s changed on the host too, and the two merge cleanly", item_at(s, i)->name);
        else if (choice->verdict.kind == VERDICT_KEEP)
            say("%s stays as the host has it", item_at(s, i)->name);
        else if (choice->change->after.kind == IS_SPECIAL)
            say("%s is a FIFO or a socket, and is left out", item_at(s, i)->name);
    }
    return mention_earlier(s, err);
}

static bool needs_answer(const struct session *s)
{
    return !s->yes && (count_guarded(s) < n_items(s) || s->offers_commits) &&
           (s->can_ask || s->wanted.paths.len == 0);
}

/* Returns 1 if the user declines. */
static int choose_at_once(struct session *s, struct error *err)
{
    size_t guarded = count_guarded(s);
    bool agreed = !needs_answer(s);

    if (!agreed && cli_confirm(s->cli, guarded ? "\nApply all but the guarded ones?" : "\nApply these?",
                               &agreed, err) < 0)
        return err->code;
    if (!agreed)
        return 1;
    take(s, false);
    s->takes_commits = s->wanted.paths.len == 0 || s->application.names_git; /* the index, if nothing else */

    agreed = s->guarded;
    if (guarded > 0 && !agreed && s->can_ask && !s->yes) {
        buf_add_text(&s->cli->out, "\n");
        for (size_t i = 0; i < n_items(s); i++)
            if (is_guarded(s, i) && patch_render(item_at(s, i), s->colour, &s->cli->out, NULL, err) < 0)
                return err->code;
        if (cli_confirm(s->cli,
                        "\nThe host will run or obey these without asking. Apply the guarded changes?",
                        &agreed, err) < 0)
            return err->code;
    }
    if (agreed)
        take(s, true);
    return 0;
}

/* How many items from `i` on get one question: a folded group, or one. */
static size_t span(const struct session *s, size_t i)
{
    const struct item *first = item_at(s, i);
    size_t n = 1;

    while (!summary_shows(first) && first->group && i + n < n_items(s) && item_at(s, i + n)->group &&
           text_is(item_at(s, i + n)->group, first->group))
        n++;
    return n;
}

/* A directory that only comes or goes with what is in it. */
static bool follows_contents(const struct session *s, size_t i)
{
    const struct change *c = item_at(s, i)->change;

    return (!c->before.at || !c->after.at) && i + 1 < n_items(s) &&
           path_within(item_at(s, i + 1)->change->path, c->path);
}

static int ask_about(struct session *s, size_t i, size_t n, bool *ret, struct error *err)
{
    const struct item *item = item_at(s, i);
    struct buf *out = &s->cli->out;

    buf_printf(out, "\n%s ", n > 1 ? "changed" : patch_verb(item->change));
    escape_display(out,
                   slice_of(n > 1 ? transaction_name(s->application.transaction, item->group) : item->name));
    if (n > 1)
        buf_printf(out, "/ (%zu entries)", n);
    else if (item->reason)
        buf_printf(out, " (%s%s)", is_guarded(s, i) ? "guarded: " : "", item->reason);
    buf_add_text(out, "\n");
    if (n == 1 && patch_render(item, s->colour, out, NULL, err) < 0)
        return err->code;
    return cli_confirm(s->cli, is_guarded(s, i) ? "Apply this guarded change?" : "Apply this?", ret, err);
}

static int choose_one_by_one(struct session *s, struct error *err)
{
    struct choice *choices = s->application.choices;

    for (size_t i = 0, n; i < n_items(s); i += n) {
        bool agreed = true;

        n = span(s, i);
        if (n == 1 && follows_contents(s, i))
            agreed = !item_at(s, i)->change->after.at; /* a new one is made for the first thing in it */
        else if (choices[i].verdict.kind != VERDICT_KEEP && ask_about(s, i, n, &agreed, err) < 0)
            return err->code;
        for (size_t k = i; k < i + n; k++)
            choices[k].taken = agreed;
    }
    return s->offers_commits ? cli_confirm(s->cli, "\nApply the commits?", &s->takes_commits, err) : 0;
}

static size_t count_files(const struct journal *j)
{
    size_t n = 0;

    for (const struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++)
        n += s->done && !s->idle && s->origin != ORIGIN_NONE;
    return n;
}

static int conclude(const struct session *s, const struct journal *j)
{
    const struct application *a = &s->application;
    const char *id = a->selection->run.id;
    size_t done = count_files(j), left = 0;
    bool refused = false;

    for (size_t i = 0; i < n_items(s); i++) {
        bool is_left = is_guarded(s, i) && !a->choices[i].taken;
        left += is_left && item_at(s, i)->change->after.kind != IS_DIRECTORY;
        refused |= is_left && item_at(s, i)->is_named && !s->interactive;
    }
    if (done > 0 || j->commits)
        say("applied %zu change%s%s. To take that back: paddock undo %s", done, done == 1 ? "" : "s",
            j->commits ? " and what the run did in git" : "", id);
    if (left > 0)
        say("%zu guarded change%s not applied. Read %s with paddock diff %s, then add --guarded", left,
            left == 1 ? " is" : "s are", left == 1 ? "it" : "them", id);
    if (j->commits && a->selection->guarded_in_git.len > 0)
        say("guarded files have arrived inside git, %s for one. Read them before a checkout, a reset or a "
            "stash "
            "pop puts them in place",
            a->selection->guarded_in_git.items[0]);
    for (size_t i = 0; s->takes_commits && i < a->selection->commits.moves.len; i++) {
        const struct move *m = &a->selection->commits.moves.items[i];
        refused |= !m->arrives || !text_is(m->arrives, m->name);
    }
    if (a->conflicts > 0)
        say("%zu conflict%s left. Take what you want by hand, then: paddock discard %s -- PATH", a->conflicts,
            a->conflicts == 1 ? " is" : "s are", id);
    return a->conflicts > 0 || a->transaction->incomplete || refused;
}

static int apply(struct session *s, struct selection *selection, struct transaction *t, struct error *err)
{
    struct commits *commits = &selection->commits;
    bool by_path = s->wanted.paths.len > 0;
    struct journal j;

    if (selection->changes.layers.len > 0 && run_is_alive(&t->run))
        return error_set(err, -EBUSY,
                         "run %s is still running, and may change any file. End it first: paddock stop %s",
                         t->run.id, t->run.id);
    s->application = (struct application){ selection, t };
    if (application_plan(&s->application, by_path, (unsigned)s->earlier, err) < 0 ||
        (by_path && s->application.names_git &&
         commits_find(t->setting, &selection->workspace, t->run.dir, &selection->changes.layers, commits,
                      err) < 0))
        return err->code;
    s->offers_commits = commits->moves.len > 0;
    if (n_items(s) == 0 && !s->offers_commits) {
        if (s->application.conflicts == 0 && !t->finished[JOURNAL_APPLY]) {
            say("run %s has no changes waiting", t->run.id);
            selection_mention_others(selection);
        }
        return conclude(s, &(struct journal){ 0 });
    }
    if (needs_answer(s) && !s->can_ask)
        return error_set(err, -EINVAL, "there is no terminal to ask on. Add --yes, or name paths after --");

    int declined = show(s, err) < 0 ? err->code
                   : s->interactive ? choose_one_by_one(s, err)
                                    : choose_at_once(s, err);
    if (declined)
        return declined;
    if (application_steps(&s->application, &j, err) < 0 ||
        transaction_stage(t, &j, s->takes_commits ? commits : NULL, err) < 0)
        return err->code;
    selection_close(selection);
    return transaction_commit(t, &j, err) < 0 ? err->code : conclude(s, &j);
}

int command_apply(struct cli *c, struct error *err)
{
    AUTO_TRANSACTION t = TRANSACTION_INIT;
    AUTO_SELECTION selection = { 0 };
    struct session s = { c, .can_ask = isatty(STDIN_FILENO), .colour = patch_wants_colour(STDOUT_FILENO) };

    if (take_options(&s, err) < 0 || transaction_open(&c->setting, &s.wanted, &t, err) < 0)
        return err->code;
    if (selection_load(&c->setting, &s.wanted, &selection, err) < 0)
        return err->code == -ENOENT && t.finished[JOURNAL_APPLY] ? t.incomplete : err->code;
    return apply(&s, &selection, &t, err);
}
