/* Remembers the masks of a run, and tells the user about them. */
#include "run/state.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/kept_hides.h"
#include "policy/managed/managed.h"
#include "run/say.h"
#include "workspace/git/tracked.h"

enum { FILES_NAMED = 4, FIELDS_NAMED = 3 };

int run_masks_remember(struct run *r, struct error *err)
{
    const struct setting *s = r->setting;

    for (size_t i = 0; i < r->plan.masked.len; i++) {
        const struct masked_file *f = &r->plan.masked.items[i];
        if (f->to_remember && remembered_add(s->arena, &s->places, &s->workspace, f->file, err) < 0)
            return error_wrap(err, "cannot remember the mask of %s", f->file.path);
    }

    const char *state = places_repository_state(s->arena, &s->places, s->workspace.identity), *recalled;
    if (kept_hides_record(state, &s->policy, &recalled, err) < 0)
        return error_wrap(err, "cannot remember what paddock.yaml hides");
    if (recalled && !r->options->quiet)
        say("an earlier paddock.yaml hid more (%s), and that still holds. If you meant the change, run: "
            "paddock policy trust",
            recalled);
    return 0;
}

/* Not if the policy hides the file anyway. */
static bool took_effect(const struct plan *p, const struct masked_file *f)
{
    for (size_t i = 0; (f->problem || f->fields.len > 0) && i < p->covers.len; i++) {
        const struct cover *c = &p->covers.items[i];
        if (text_is(c->path, f->file.path))
            return c->stand_in || c->rule == f->problem;
    }
    return false;
}

/* As it would be typed here. */
static void add_path(const struct run *r, const struct masked_file *f, struct buf *out)
{
    const char *cwd = r->setting->workspace.cwd, *path = f->file.path;

    escape_shell(out, path_within(path, cwd) && !text_is(cwd, "/") ? path + strlen(cwd) + 1 : path);
}

static void add_fields(const struct strings *fields, struct buf *out)
{
    for (size_t i = 0; i < fields->len && i < FIELDS_NAMED; i++)
        buf_printf(out, "%s%.60s", i > 0 ? ", " : "", fields->items[i]);
    if (fields->len > FIELDS_NAMED)
        buf_printf(out, " and %zu more", fields->len - FIELDS_NAMED);
}

static void warn_of_index(const struct run *r, const struct masked_file *f)
{
    AUTO_BUF path = BUF_INIT(MIB);

    add_path(r, f, &path);
    say("%s is masked, yet git's index has it: a commit would take the masked copy, or with -a your secrets. "
        "To undo that: git rm --cached -f %s",
        buf_text(&path), buf_text(&path));
}

void run_masks_mention(const struct run *r)
{
    AUTO_BUF list = BUF_INIT(MIB);
    AUTO_BUF first = BUF_INIT(MIB);
    size_t files = 0;

    for (size_t i = 0; !r->options->quiet && i < r->plan.masked.len; i++) {
        const struct masked_file *f = &r->plan.masked.items[i];
        if (!took_effect(&r->plan, f) || ++files > FILES_NAMED)
            continue;
        buf_add_text(&list, files > 1 ? "; " : "");
        add_fields(&f->fields, &list);
        buf_add_text(&list, f->problem ? "all of " : " in ");
        add_path(r, f, &list);
        if (f->problem)
            buf_printf(&list, " (%s)", f->problem);
        if (first.len == 0 && !managed_forbids_path(r->plan.managed, KEY_REVEAL, f->file.path))
            add_path(r, f, &first);
    }
    if (files > FILES_NAMED)
        buf_printf(&list, "; and %zu more files", files - FILES_NAMED);
    if (files > 0)
        say("masked %s. %s%s%s a value to its host with files.mask: [{file: PATH, fields: [NAME], hosts: "
            "[HOST]}]",
            buf_text(&list), first.len > 0 ? "Show a file with --reveal " : "", buf_text(&first),
            first.len > 0 ? ", or bind" : "Bind");
}

/* git ignores masked files inside, but `git add -f` and the repository's own "!.env" overrule that. */
void run_masks_check_index(const struct run *r)
{
    AUTO_TRACKER tracker = { r->setting->arena, &r->setting->workspace };

    for (size_t i = 0; i < r->plan.masked.len; i++) {
        const struct masked_file *f = &r->plan.masked.items[i];
        if (took_effect(&r->plan, f) && tracker_ask(&tracker, f->file.path, slice_of("")) != UNTRACKED)
            warn_of_index(r, f);
    }
}
