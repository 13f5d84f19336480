#include "changes/summary.h"

#include "base/escape.h"
#include "base/path.h"
#include "changes/patch.h"
#include "run/json.h"
#include "run/progress.h"

enum { JSON_VERSION = 1, GROUPS_NAMED = 6 };

static const struct {
    const char *name, *heading, *colour;
} classes[CLASSES] = {
    [CLASS_GUARDED] = { "guarded", "Guarded: your host would run or obey these unasked", "1;31" },
    [CLASS_RUNS_LATER] = { "runs-later", "These can run later", "1;33" },
    [CLASS_ORDINARY] = { "ordinary", "Other changes", "1" },
    [CLASS_IGNORED] = { "ignored", "Ignored output" },
    [CLASS_NESTED_GIT] = { "nested-repository", "Nested repositories" },
    [CLASS_GIT] = { "git" },
};

static const char *const kinds[] = { "absent", "file", "link", "directory", "special" };

bool summary_shows(const struct item *item)
{
    return !item->group || item->is_named;
}

static bool is_directory(const struct change *c)
{
    return (!c->before.at || c->before.kind == IS_DIRECTORY) &&
           (!c->after.at || c->after.kind == IS_DIRECTORY);
}

/* A directory that comes or goes is told by what is in it. */
static bool is_implied(const struct selection *s, size_t i)
{
    const struct change *c = s->items.items[i].change;

    return is_directory(c) && !(c->before.at && c->after.at) && i + 1 < s->items.len &&
           path_within(s->items.items[i + 1].change->path, c->path);
}

static void add_text(struct buf *out, const char *before, const char *text)
{
    buf_add_text(out, before);
    escape_display(out, slice_of(text));
}

static int add_detail(const struct item *item, struct buf *out, struct error *err)
{
    const struct change *c = item->change;
    AUTO_BUF target = BUF_INIT(MIB);
    struct patch_count count;

    if (c->after.kind == IS_LINK) {
        if (version_read(&c->after, &target, err) < 0)
            return err->code;
        add_text(out, " -> ", buf_text(&target));
    } else if (c->after.kind == IS_SPECIAL) {
        buf_add_text(out, "  a FIFO or socket");
    } else if (patch_render(item, false, NULL, &count, err) < 0) {
        return err->code;
    } else if (count.binary) {
        buf_printf(out, "  binary, %jd bytes", (intmax_t)(c->after.at ? c->after.size : c->before.size));
    } else if (count.added + count.removed > 0) {
        buf_printf(out, "  +%zu -%zu", count.added, count.removed);
    }
    if (c->before.kind == c->after.kind && c->before.mode != c->after.mode)
        buf_printf(out, "  mode %o to %o", c->before.mode, c->after.mode);
    return 0;
}

static int add_line(const struct item *item, struct buf *out, struct error *err)
{
    buf_printf(out, "  %-8s", patch_verb(item->change));
    add_text(out, "  ", item->name);
    buf_add_text(out, is_directory(item->change) ? "/" : "");
    if (add_detail(item, out, err) < 0)
        return err->code;
    if (item->reason) {
        add_text(out, "  (", item->reason);
        buf_add_text(out, ")");
    }
    buf_add_text(out, item->change->host_changed ? "  [changed on the host too]\n" : "\n");
    return 0;
}

static int add_section(const struct selection *s, enum class class, bool colour, struct progress *progress,
                       struct buf *out, struct error *err)
{
    bool headed = false;

    for (size_t i = 0; i < s->items.len; i++) {
        const struct item *item = &s->items.items[i];
        if (!summary_shows(item) || (item->group ? CLASS_ORDINARY : item->class) != class || is_implied(s, i))
            continue;
        if (!headed && colour)
            buf_printf(out, "\n\033[%sm%s\033[m\n", classes[class].colour, classes[class].heading);
        else if (!headed)
            buf_printf(out, "\n%s\n", classes[class].heading);
        headed = true;
        progress_step(progress);
        if (add_line(item, out, err) < 0)
            return err->code;
    }
    return 0;
}

static void add_folded(const struct selection *s, enum class class, struct buf *out)
{
    AUTO_BUF names = BUF_INIT(MIB);
    size_t files = 0, groups = 0, risky = 0, removed = 0, replaced = 0;
    const char *last = "";

    for (size_t i = 0; i < s->items.len; i++) {
        const struct item *item = &s->items.items[i];
        if (item->class != class || summary_shows(item))
            continue;
        files += !is_directory(item->change);
        risky += item->reason != NULL;
        if (version_has_content(&item->change->before))
            ++*(version_has_content(&item->change->after) ? &replaced : &removed);
        if (!text_is(item->group, last) && groups++ < GROUPS_NAMED) {
            add_text(&names, groups > 1 ? ", " : "", item->group + (item->name - item->change->path));
            buf_add_text(&names,
                         is_directory(item->change) || !text_is(item->group, item->change->path) ? "/" : "");
        }
        last = item->group;
    }
    if (groups == 0)
        return;
    buf_printf(out, "\n%s: %zu file%s (%s", classes[class].heading, files, files == 1 ? "" : "s",
               buf_text(&names));
    if (groups > GROUPS_NAMED)
        buf_printf(out, " and %zu more", groups - GROUPS_NAMED);
    buf_add_text(out, ")");
    if (risky > 0)
        buf_printf(out, "; %zu can be run, or lead out of the tree", risky);

    /* What is ignored may be data that exists nowhere else. */
    if (removed > 0)
        buf_printf(out, "; removes %zu of yours", removed);
    if (replaced > 0)
        buf_printf(out, "; changes %zu of yours", replaced);
    buf_add_text(out, "\n");
}

static void add_guarded_in_git(const struct strings *names, bool colour, struct buf *out)
{
    static const char heading[] =
        "Guarded files in the commits, the stash or the index: git can put these in place";

    if (names->len > 0 && colour)
        buf_printf(out, "\n\033[%sm%s\033[m\n", classes[CLASS_GUARDED].colour, heading);
    else if (names->len > 0)
        buf_printf(out, "\n%s\n", heading);
    for (size_t i = 0; i < names->len; i++) {
        add_text(out, "  ", names->items[i]);
        buf_add_text(out, "\n");
    }
}

static const char *mode_of(const struct selection *s)
{
    return s->changes.layers.len == 0 ? "live" : s->changes.layers.items[0].lower ? "clone" : "review";
}

int summary_write(const struct selection *s, bool colour, struct buf *out, struct error *err)
{
    AUTO_PROGRESS progress = progress_begin("Comparing", 0);

    buf_printf(out, "Run %s (", s->run.id);
    add_text(out, "", *s->run.name ? s->run.name : s->run.program);
    buf_printf(out, ", %s%s)", mode_of(s), run_is_alive(&s->run) ? ", still running" : "");
    add_text(out, " in ", s->workspace.root);
    buf_add_text(out, "\n");
    for (enum class class = CLASS_GUARDED; class <= CLASS_ORDINARY; class ++)
        if (add_section(s, class, colour, &progress, out, err) < 0)
            return err->code;
    if (s->commits.moves.len + s->commits.notes.len > 0)
        buf_add_text(out, colour ? "\n\033[1mCommits\033[m\n" : "\nCommits\n");
    commits_describe(&s->commits, out);
    add_guarded_in_git(&s->guarded_in_git, colour, out);
    add_folded(s, CLASS_IGNORED, out);
    add_folded(s, CLASS_NESTED_GIT, out);
    return buf_check(out, err);
}

static json_t *describe_version(const struct version *v)
{
    char mode[8];

    text_format(mode, sizeof mode, "%o", v->mode);
    return v->at ? json_pack("{s:s, s:s, s:I}", "type", kinds[v->kind], "mode", mode, "size",
                             (json_int_t)v->size)
                 : json_null();
}

static int add_json(const struct item *item, json_t *list, struct error *err)
{
    const struct change *c = item->change;
    struct patch_count count = { 0 };

    if (summary_shows(item) && patch_render(item, false, NULL, &count, err) < 0)
        return err->code;

    json_t *lines =
        summary_shows(item) && !count.binary && !is_directory(c)
            ? json_pack("{s:I, s:I}", "added", (json_int_t)count.added, "removed", (json_int_t)count.removed)
            : json_null();
    json_t *one = json_pack("{s:o, s:s, s:s, s:o, s:b, s:o, s:o, s:o}", "path", json_escaped(item->name),
                            "change", patch_verb(c), "class", classes[item->class].name, "reason",
                            item->reason ? json_escaped(item->reason) : json_null(), "host_changed",
                            c->host_changed, "before", describe_version(&c->before), "after",
                            describe_version(&c->after), "lines", lines);
    return json_array_append_new(list, one) < 0 ? error_nomem(err) : 0;
}

int summary_write_json(const struct selection *s, struct buf *out, struct error *err)
{
    json_auto_t *list = json_array();
    json_auto_t *in_git = json_array();

    for (size_t i = 0; i < s->guarded_in_git.len; i++)
        if (json_array_append_new(in_git, json_escaped(s->guarded_in_git.items[i])) < 0)
            return error_nomem(err);
    for (enum class class = CLASS_GUARDED; class < CLASS_GIT; class ++)
        for (size_t i = 0; i < s->items.len; i++)
            if (s->items.items[i].class == class && add_json(&s->items.items[i], list, err) < 0)
                return err->code;

    json_auto_t *all =
        json_pack("{s:i, s:s, s:o, s:s, s:O, s:o, s:O}", "version", JSON_VERSION, "run", s->run.id,
                  "workspace", json_escaped(s->workspace.root), "mode", mode_of(s), "changes", list, "refs",
                  commits_as_json(&s->commits), "guarded_in_git", in_git);
    return json_line(all, out, err);
}
