/* The closing lines on what waits for the user's decision. */
#include "run/state.h"

#include "base/escape.h"
#include "base/path.h"
#include "run/say.h"
#include "workspace/changes.h"

enum { NAMES_MAX = 3 };

struct tally {
    size_t files, held;
    bool history;
    struct buf names; /* of the first that are held */
};

static void count(const struct workspace *w, const struct change *c, struct tally *t)
{
    if (c->held) {
        if (t->held++ >= NAMES_MAX)
            return;
        buf_add_text(&t->names, t->held > 1 ? ", " : "");
        buf_add_text(&t->names, c->path + (path_within(c->path, w->root) ? strlen(w->root) + 1 : 0));
    } else if ((w->git_common && path_within(c->path, w->git_common)) || strstr(c->path, "/.git/")) {
        t->history |= strstr(c->path, "/refs/") ||
                      text_among(path_name(c->path), "HEAD packed-refs config") || strstr(c->path, "/hooks/");
    } else {
        t->files += (c->before.at && c->before.kind != IS_DIRECTORY) ||
                    (c->after.at && c->after.kind != IS_DIRECTORY);
    }
}

void run_mention_pending(const struct run *r)
{
    const char *name = r->options->name ? r->options->name : r->id;
    AUTO_CHANGES changes = { 0 };
    struct tally t = { .names = BUF_INIT(MIB) };
    struct error err;

    if (changes_load(r->setting->arena, r->record.dir, &changes, &err) < 0) {
        say("cannot list this run's changes: %s", err.text);
        return;
    }
    for (size_t i = 0; i < changes.all.len; i++)
        count(&r->setting->workspace, &changes.all.items[i], &t);

    if (changes.layers.len > 0 && (t.files + t.held > 0 || t.history))
        say("your tree is unchanged. Waiting for review: %zu file%s%s. To see: paddock diff %s",
            t.files + t.held, t.files + t.held == 1 ? "" : "s",
            t.history ? ", and changes to the repository" : "", name);
    else if (t.held > 0)
        say("held %zu change%s to guarded files (%s%s). To see: paddock diff %s. To take: paddock apply "
            "--guarded %s",
            t.held, t.held == 1 ? "" : "s", buf_text(&t.names), t.held > NAMES_MAX ? ", ..." : "", name,
            name);
    buf_free(&t.names);
}
