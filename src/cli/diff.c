/* paddock diff [RUN] [--stat] [--json] [-- PATH...] */
#include "cli/cli.h"

#include "changes/patch.h"
#include "changes/summary.h"
#include "cli/pager.h"

static const char usage[] = "diff [RUN] [--stat] [--json] [-- PATH...]";

static int show_patches(const struct selection *s, bool colour, struct pager *pager, struct buf *out,
                        struct error *err)
{
    buf_add_text(out, "\n");
    for (enum class class = CLASS_GUARDED; class < CLASSES; class ++) {
        for (size_t i = 0; i < s->items.len && !pager->left; i++) {
            const struct item *item = &s->items.items[i];
            if (item->class == class && summary_shows(item) &&
                (pager_write(pager, out, err) < 0 || patch_render(item, colour, out, NULL, err) < 0))
                return err->code;
        }
    }
    return 0;
}

static bool has_any(const struct selection *s)
{
    for (size_t i = 0; i < s->items.len; i++)
        if (s->items.items[i].class != CLASS_GIT || s->items.items[i].is_named)
            return true;
    return s->commits.moves.len + s->commits.notes.len + s->guarded_in_git.len > 0;
}

int command_diff(struct cli *c, struct error *err)
{
    AUTO_SELECTION s = { 0 };
    AUTO_PAGER pager = PAGER_INIT;
    struct wanted wanted = { .with_snapshot = true };
    bool stat = false, json = false, colour = patch_wants_colour(STDOUT_FILENO);

    while (*c->args) {
        if (cli_take(c, "--stat"))
            stat = true;
        else if (cli_take(c, "--json"))
            json = true;
        else if (selection_take(&c->setting, &c->args, &wanted, usage, err) < 0)
            return err->code;
    }
    if (selection_load(&c->setting, &wanted, &s, err) < 0)
        return err->code;
    if (selection_examine(&s, err) < 0)
        return err->code;
    if (json)
        return summary_write_json(&s, &c->out, err);
    if (!has_any(&s)) {
        say("run %s has no changes waiting", s.run.id);
        selection_mention_others(&s);
        return 0;
    }
    if (summary_write(&s, colour, &c->out, err) < 0 || pager_open(&c->setting, &pager, err) < 0 ||
        (!stat && show_patches(&s, colour, &pager, &c->out, err) < 0))
        return err->code;
    return pager_write(&pager, &c->out, err);
}
