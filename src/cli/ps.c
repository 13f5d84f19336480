/* paddock ps [--all] [--json] */
#include "cli/cli.h"

#include <time.h>

#include "base/path.h"
#include "run/json.h"
#include "run/runs.h"

enum { ID, NAME, STATE, STARTED, PROGRAM, WORKSPACE, COLUMNS };

struct row {
    const char *cells[COLUMNS];
};

struct table {
    struct row *items;
    size_t len;
};

static const char *state_of(const struct run_info *run)
{
    if (*run->ended)
        return "ended";
    if (!run_is_alive(run))
        return "killed";
    return run_is_suspended(run) ? "suspended" : "running";
}

static int add_json(const struct run_info *run, const char *state, struct buf *out, struct error *err)
{
    bool ended = *run->ended, alive = text_among(state, "running suspended");
    json_auto_t *line =
        json_pack("{s:s, s:s*, s:s, s:o*, s:s, s:s*, s:o*, s:s, s:s}", "id", run->id, "name",
                  *run->name ? run->name : NULL, "state", state, "pid",
                  alive && run->pid ? json_integer(run->pid) : NULL, "started", run->started, "ended",
                  ended ? run->ended : NULL, "status", ended ? json_integer(run->status) : NULL, "program",
                  run->program, "workspace", run->workspace);

    return json_line(line, out, err);
}

static const char *age_of(struct arena *a, const struct run_info *run)
{
    static const struct {
        const char *unit;
        long seconds;
    } units[] = { { "d", 24L * 60 * 60 }, { "h", 60L * 60 }, { "m", 60 } };
    struct tm parts = { 0 };

    if (!strptime(run->started, "%Y-%m-%dT%H:%M:%S", &parts))
        return "?";
    long age = time(NULL) - timegm(&parts);
    for (size_t i = 0; i < COUNT(units); i++)
        if (age >= 2 * units[i].seconds)
            return arena_printf(a, "%ld%s ago", age / units[i].seconds, units[i].unit);
    return arena_printf(a, "%lds ago", age > 0 ? age : 0);
}

static int add_row(struct arena *a, struct table *t, struct row row, struct error *err)
{
    struct row *slot = LIST_PUSH(a, t);

    for (size_t i = 0; i < COLUMNS; i++)
        if (!slot || !row.cells[i])
            return error_nomem(err);
    *slot = row;
    return 0;
}

static struct row row_of(struct cli *c, const struct run_info *run, const char *state)
{
    const char *home = c->setting.places.real_home;

    return (struct row){ {
        [ID] = run->id,
        [NAME] = *run->name ? run->name : "-",
        [STATE] = *run->ended ? arena_printf(c->arena, "%s (%d)", state, run->status) : state,
        [STARTED] = age_of(c->arena, run),
        [PROGRAM] = strchr(run->program, '/') ? path_name(run->program) : run->program,
        [WORKSPACE] = path_within(run->workspace, home)
                          ? arena_printf(c->arena, "~%s", run->workspace + strlen(home))
                          : run->workspace,
    } };
}

static void show_table(const struct table *t, struct buf *out)
{
    size_t widths[COLUMNS] = { 0 };

    for (size_t i = 0; i < t->len; i++)
        for (size_t n = 0; n < WORKSPACE; n++)
            if (strlen(t->items[i].cells[n]) > widths[n])
                widths[n] = strlen(t->items[i].cells[n]);
    for (size_t i = 0; i < t->len; i++)
        for (size_t n = 0; n < COLUMNS; n++)
            buf_printf(out, "%-*s%s", (int)widths[n], t->items[i].cells[n], n == WORKSPACE ? "\n" : "  ");
}

int command_ps(struct cli *c, struct error *err)
{
    static const struct row heading = { { "ID", "NAME", "STATE", "STARTED", "PROGRAM", "WORKSPACE" } };
    bool all = false, json = false;
    struct table table = { 0 };
    struct runs runs;

    while (*c->args) {
        if (cli_take(c, "--all") || cli_take(c, "-a"))
            all = true;
        else if (cli_take(c, "--json"))
            json = true;
        else
            return cli_end(c, "ps [--all] [--json]", err);
    }
    if (cli_need_outside("ps", err) < 0 || runs_list(c->arena, &c->setting.places, &runs, err) < 0 ||
        (!json && add_row(c->arena, &table, heading, err) < 0))
        return err->code;
    for (const struct run_info *run = runs.items; run && run < runs.items + runs.len; run++) {
        const char *state = state_of(run);
        if ((all || text_among(state, "running suspended")) &&
            (json ? add_json(run, state, &c->out, err)
                  : add_row(c->arena, &table, row_of(c, run, state), err)) < 0)
            return err->code;
    }
    show_table(&table, &c->out);
    return 0;
}
