/* paddock gc [--older-than DAYS] [--unapplied] [--dry-run] */
#include "cli/cli.h"

#include "base/escape.h"
#include "base/file.h"
#include "changes/gc.h"
#include "run/guards/aftermath.h"
#include "run/progress.h"

enum { DEFAULT_DAYS = 30, DAYS_MAX = 36500, DAY_SECONDS = 24 * 60 * 60 };

static const char usage[] = "gc [--older-than DAYS] [--unapplied] [--dry-run]";

struct order {
    uint64_t days;
    bool unapplied, dry_run;
};

static int take_order(struct cli *c, struct order *o, struct error *err)
{
    while (*c->args) {
        if (cli_take(c, "--unapplied"))
            o->unapplied = true;
        else if (cli_take(c, "--dry-run"))
            o->dry_run = true;
        else if (!cli_take(c, "--older-than"))
            return cli_end(c, usage, err);
        else if (!*c->args || !slice_to_u64(slice_of(cli_next(c)), &o->days) || o->days > DAYS_MAX)
            return error_set(err, -EINVAL,
                             "--older-than needs a number of days; 0 takes in all that is not in use");
    }
    return 0;
}

static void report(struct buf *out, const char *verb, const struct garbage *g, const char *remark)
{
    buf_printf(out, "%s ", verb);
    escape_display(out, slice_of(g->what));
    buf_printf(out, "%s\n", remark);
}

int command_gc(struct cli *c, struct error *err)
{
    const struct places *places = &c->setting.places;
    struct order o = { DEFAULT_DAYS };
    struct garbage_list all;
    size_t freed = 0, homes = 0, kept = 0, failed = 0;

    if (take_order(c, &o, err) < 0)
        return err->code;
    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(err, -EPERM, "runs are kept outside the sandbox. Run this in another terminal");

    time_t cutoff = time(NULL) - (time_t)o.days * DAY_SECONDS + (o.days == 0);
    if (aftermath_settle(c->arena, places, err) < 0 || gc_find(c->arena, places, cutoff, &all, err) < 0 ||
        (!o.dry_run && gc_free_notes(c->arena, places, cutoff, err) < 0))
        return err->code;

    AUTO_PROGRESS progress = progress_begin("Freeing", all.len);
    for (const struct garbage *g = all.items; g && g < all.items + all.len; g++) {
        progress_step(&progress);
        if (g->unapplied && !o.unapplied) {
            report(&c->out, "Kept", g, ": it has work that was not applied");
            kept++;
        } else if (!o.dry_run && gc_free(c->arena, g, err) < 0) {
            progress_end(&progress);
            say("%s", err->text);
            failed++;
        } else {
            if (o.dry_run)
                report(&c->out, "Would free", g, g->unapplied ? ", with work that was not applied" : "");
            freed++;
            homes += g->is_home;
        }
    }
    buf_printf(&c->out, "%s %zu run%s and %zu private home%s, not used for %ju days.\n",
               o.dry_run ? "Would free" : "Freed", freed - homes, freed - homes == 1 ? "" : "s", homes,
               homes == 1 ? "" : "s", (uintmax_t)o.days);
    if (kept > 0)
        buf_add_text(&c->out, "To see what was kept: paddock diff RUN. To free it too, add --unapplied.\n");
    return failed > 0 ? EXIT_PADDOCK : 0;
}
