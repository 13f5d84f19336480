/* The section on changed files: what `paddock diff --stat` would say now. No content is shown. */
#include "changes/patch.h"
#include "report/html.h"
#include "report/report.h"
#include "workspace/snapshot.h"

enum { ROWS_OF_A_CLASS_MAX = 200, COMMITS_TEXT_MAX = 64 * 1024 };

static const char *const headings[] = {
    [CLASS_GUARDED] = "<h3 class=\"bad\">Guarded: your host would run or obey these unasked</h3>\n",
    [CLASS_RUNS_LATER] = "<h3 class=\"warn\">These can run later</h3>\n",
    [CLASS_ORDINARY] = "<h3>Other changes</h3>\n",
};

static bool is_file(const struct change *c)
{
    return (c->before.at && c->before.kind != IS_DIRECTORY) || (c->after.at && c->after.kind != IS_DIRECTORY);
}

static void add_row(const struct item *item, struct buf *out)
{
    struct patch_count count = { 0 };
    struct error err;

    html_text(out, "<tr><td>", patch_verb(item->change), "</td>");
    html_text(out, "<td><code>", item->name, "</code></td>");
    html_text(out, "<td class=\"soft\">", item->reason ? item->reason : "", "");
    buf_add_text(out, item->change->host_changed ? " <span class=\"tag warn\">changed on the host too</span>"
                                                 : "");
    buf_add_text(out, "</td><td class=\"n\">");
    if (patch_render(item, false, NULL, &count, &err) < 0) {
        buf_add_text(out, "unreadable");
    } else if (count.binary) {
        buf_add_text(out, "binary");
    } else {
        html_count(out, "<span class=\"ok\">+", count.added, "</span> ");
        html_count(out, "<span class=\"bad\">&minus;", count.removed, "</span>");
    }
    buf_add_text(out, "</td></tr>\n");
}

/* Returns how many files it has. */
static size_t add_class(const struct selection *s, enum class class, struct buf *out)
{
    size_t n = 0;

    for (size_t i = 0; i < s->items.len; i++) {
        const struct item *item = &s->items.items[i];
        if (item->class != class || !is_file(item->change))
            continue;
        if (n == 0 && class <= CLASS_ORDINARY) {
            buf_add_text(out, headings[class]);
            html_table(out, "Files", (const char *const[]){ "Change", "Path", "Note", "#Lines", NULL });
        }
        if (n++ < ROWS_OF_A_CLASS_MAX && class <= CLASS_ORDINARY)
            add_row(item, out);
    }
    if (n > 0 && class > CLASS_ORDINARY)
        html_plural(out, "<p class=\"soft\">Not listed: ", n, "file",
                    class == CLASS_IGNORED ? " of ignored output.</p>\n" : " in nested repositories.</p>\n");
    else if (n > 0)
        html_table_end(out);
    if (n > ROWS_OF_A_CLASS_MAX && class <= CLASS_ORDINARY)
        html_plural(out, "<p class=\"soft\">Not listed: ", n - ROWS_OF_A_CLASS_MAX, "more file", ".</p>\n");
    return n;
}

static void add_commits(const struct commits *c, struct buf *out)
{
    AUTO_BUF text = BUF_INIT(COMMITS_TEXT_MAX);
    char line[1024];

    commits_describe(c, &text);
    if (text.len == 0)
        return;
    buf_add_text(out, "<h3>Commits</h3>\n<pre>");
    for (struct slice rest = buf_slice(&text), one; slice_next_field(&rest, '\n', &one);) {
        text_format(line, sizeof line, "%.*s", SLICE_ARGS(one));
        html_text(out, "", line, "\n");
    }
    buf_add_text(out, text.failure ? "and more</pre>\n" : "</pre>\n");
}

static const char *extent_of(const struct selection *s, bool has_snapshot)
{
    if (s->changes.layers.len > 0)
        return "These changes wait for your decision.";
    if (has_snapshot)
        return "How the workspace differs now from the run's snapshot, whoever changed it, and what is held.";
    return "Only changes that are still held are known: not what a live run wrote straight to the workspace, "
           "nor what has been applied or discarded. With --review or --snapshot, all are recorded.";
}

size_t report_files(const struct setting *setting, const struct run_info *run, struct buf *out)
{
    AUTO_SELECTION s = { 0 };
    struct strings trees = { 0 };
    struct error err;
    size_t n = 0;

    html_section(out, "files", "Changed files");
    if (selection_load(setting, &(struct wanted){ .run = run->id, .with_snapshot = true }, &s, &err) < 0 ||
        commits_examine(&s.commits, &err) < 0 ||
        snapshot_trees(setting->arena, s.run.dir, &trees, &err) < 0) {
        html_text(out, "<p class=\"alert warn\">The changes cannot be listed: ", err.text,
                  "</p>\n</section>\n");
        return 0;
    }
    html_text(out, "<p class=\"soft\">", extent_of(&s, trees.len > 0), "</p>\n");
    if (!text_is(s.run.id, run->id))
        html_text(out, "<p class=\"soft\">Run <code>", s.run.id,
                  "</code> carried on, and its work is here too.</p>\n");
    for (enum class class = CLASS_GUARDED; class < CLASS_GIT; class ++)
        n += add_class(&s, class, out);
    add_commits(&s.commits, out);
    if (n > 0)
        html_text(out, "<p>To read them: <code class=\"cure\">paddock diff ", s.run.id, "</code></p>\n");
    buf_add_text(out, "</section>\n");
    return n;
}
