#include "report/html.h"

#include "base/escape.h"

void html_text(struct buf *out, const char *before, const char *text, const char *after)
{
    AUTO_BUF shown = BUF_INIT(out->max);

    escape_display(&shown, slice_of(text));
    out->failure = out->failure ? out->failure : shown.failure;
    buf_add_text(out, before);
    for (const char *rest = buf_text(&shown); *rest;) {
        size_t plain = strcspn(rest, "&<>\"'");

        buf_add(out, slice_from(rest, plain));
        rest += plain;
        if (*rest)
            buf_printf(out, "&#%d;", *rest++);
    }
    buf_add_text(out, after);
}

void html_count(struct buf *out, const char *before, uint64_t n, const char *after)
{
    uint64_t unit = 1;

    while (n / unit >= 1000)
        unit *= 1000;
    buf_printf(out, "%s%ju", before, (uintmax_t)(n / unit));
    while ((unit /= 1000) > 0)
        buf_printf(out, ",%03ju", (uintmax_t)(n / unit % 1000));
    buf_add_text(out, after);
}

void html_plural(struct buf *out, const char *before, uint64_t n, const char *noun, const char *after)
{
    html_count(out, before, n, " ");
    buf_printf(out, "%s%s%s", noun, n == 1 ? "" : "s", after);
}

void html_bytes(struct buf *out, const char *before, uint64_t n, const char *after)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    double size = (double)n;
    size_t unit = 0;

    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    buf_printf(out, "%s%.*f %s%s", before, unit > 0, size, units[unit], after);
}

void html_duration(struct buf *out, const char *before, int64_t ms, const char *after)
{
    intmax_t s = ms / 1000;

    buf_add_text(out, before);
    if (s < 1)
        buf_printf(out, "%jd ms", (intmax_t)ms);
    else if (s < 60)
        buf_printf(out, "%jd.%jd s", s, (intmax_t)(ms % 1000 / 100));
    else if (s < 3600)
        buf_printf(out, "%jd min %02jd s", s / 60, s % 60);
    else
        buf_printf(out, "%jd h %02jd min", s / 3600, s / 60 % 60);
    buf_add_text(out, after);
}

void html_section(struct buf *out, const char *id, const char *title)
{
    buf_printf(out, "<section id=\"%s\" aria-label=\"%s\">\n<h2>%s</h2>\n", id, title, title);
}

/* On a narrow screen it scrolls, which a keyboard must be able to do too. */
void html_table(struct buf *out, const char *label, const char *const *headings)
{
    buf_printf(out,
               "<div class=\"scroll\" tabindex=\"0\" role=\"group\" aria-label=\"%s\"><table>\n<thead><tr>",
               label);
    for (const char *const *h = headings; *h; h++)
        buf_printf(out, "<th scope=\"col\"%s>%s</th>", **h == '#' ? " class=\"n\"" : "", *h + (**h == '#'));
    buf_add_text(out, "</tr></thead>\n<tbody>\n");
}

void html_table_end(struct buf *out)
{
    buf_add_text(out, "</tbody></table></div>\n");
}
