/* When things happened: a chart of the decisions, and a list of what was new. */
#include "report/html.h"
#include "report/report.h"

enum { BAR_WIDTH = 10, CHART_HEIGHT = 100, BAR_HEIGHT_MIN = 3, MOMENTS_OPEN = 12 };

/* One denial among thousands still shows. */
static unsigned height_of(uint64_t n, uint64_t most)
{
    return n == 0 ? 0 : BAR_HEIGHT_MIN + (unsigned)(n * (CHART_HEIGHT - 2 * BAR_HEIGHT_MIN) / most);
}

static void add_bar(const struct tally *t, size_t i, uint64_t most, struct buf *out)
{
    const struct span *s = &t->spans[i];
    unsigned allowed = height_of(s->allowed, most), denied = height_of(s->denied, most);

    html_duration(out, "<g><title>At ", (int64_t)i * t->span_ms, ": ");
    html_count(out, "", s->allowed, " allowed, ");
    html_count(out, "", s->denied, " denied</title>");
    buf_printf(out, "<rect x=\"%zu\" y=\"%u\" width=\"%d\" height=\"%u\"/>", i * BAR_WIDTH,
               CHART_HEIGHT - allowed, BAR_WIDTH - 2, allowed);
    buf_printf(out, "<rect class=\"bad\" x=\"%zu\" y=\"%u\" width=\"%d\" height=\"%u\"/></g>\n",
               i * BAR_WIDTH, CHART_HEIGHT - allowed - denied, BAR_WIDTH - 2, denied);
}

static void add_chart(const struct tally *t, struct buf *out)
{
    size_t used = (size_t)(t->last / t->span_ms) + 1;
    uint64_t most = 1;

    used = used < SPANS / 2 ? SPANS / 2 : used;
    for (size_t i = 0; i < used; i++)
        if (t->spans[i].allowed + t->spans[i].denied > most)
            most = t->spans[i].allowed + t->spans[i].denied;
    buf_printf(out,
               "<figure><svg viewBox=\"0 0 %zu %d\" preserveAspectRatio=\"none\" role=\"img\" "
               "aria-label=\"Decisions over time\">\n",
               used * BAR_WIDTH, CHART_HEIGHT);
    for (size_t i = 0; i < used; i++)
        if (t->spans[i].allowed + t->spans[i].denied > 0)
            add_bar(t, i, most, out);
    html_duration(out, "</svg><div><span>start</span><span>", (int64_t)used * t->span_ms / 2, "</span>");
    html_duration(out, "<span>", (int64_t)used * t->span_ms, "</span></div>\n");
    html_duration(out,
                  "<figcaption><span class=\"bar\" aria-hidden=\"true\">&#9632;</span> Allowed below, "
                  "<span class=\"bad\" aria-hidden=\"true\">&#9632;</span> denied above. A bar is ",
                  t->span_ms, ", and the tallest has ");
    html_plural(out, "", most, "decision", ".</figcaption></figure>\n");
}

static void add_moments(const struct moment *m, size_t n, struct buf *out)
{
    static const char *const tones[] = {
        [TONE_PLAIN] = "soft", [TONE_ALLOWED] = "ok", [TONE_DENIED] = "bad", [TONE_SECRET] = "key"
    };

    html_table(out, "Events", (const char *const[]){ "#After", "Event", "First seen", "Program", NULL });
    for (; n > 0; n--, m++) {
        html_duration(out, "<tr><td class=\"n soft\">", m->time, "</td>");
        buf_printf(out, "<td><span class=\"tag %s\">", tones[m->tone]);
        html_text(out, "", m->label, "</span></td>");
        html_text(out, "<td><code>", m->text, "</code></td>");
        html_text(out, "<td>", m->program, "</td></tr>\n");
    }
    html_table_end(out);
}

void report_timeline(const struct tally *t, struct buf *out)
{
    size_t open = t->moments.len < MOMENTS_OPEN ? t->moments.len : MOMENTS_OPEN;

    html_section(out, "timeline", "Timeline");
    if (t->allowed + t->denied > 0)
        add_chart(t, out);
    if (open > 0)
        add_moments(t->moments.items, open, out);
    else
        buf_add_text(out, "<p class=\"soft\">Nothing was logged.</p>\n");
    if (t->moments.len > open) {
        html_plural(out, "<details><summary>", t->moments.len - open, "later event", "</summary>\n");
        add_moments(t->moments.items + open, t->moments.len - open, out);
        buf_add_text(out, "</details>\n");
    }
    if (t->rowless.moments > 0)
        html_plural(out, "<p class=\"soft\">Not listed: ", t->rowless.moments, "more event", ".</p>\n");
    buf_add_text(out, "</section>\n");
}
