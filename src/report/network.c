/* The sections on denials, hosts and secrets. */
#include "report/html.h"
#include "report/report.h"

static void add_programs(struct buf *out, const char *before, const struct seen *s, const char *after)
{
    buf_add_text(out, before);
    for (size_t i = 0; i < s->programs.len; i++)
        html_text(out, i > 0 ? ", " : "", i < PROGRAMS_KEPT ? s->programs.items[i] : "and others", "");
    buf_add_text(out, after);
}

static void end_section(struct buf *out, uint64_t rowless, const char *noun)
{
    if (rowless > 0)
        html_plural(out, "<p class=\"soft\">Not listed: ", rowless, noun, ".</p>\n");
    buf_add_text(out, "</section>\n");
}

static void add_denial(const struct denial_row *d, struct buf *out)
{
    buf_add_text(out, d->audited ? "<article class=\"audit\">" : "<article>");
    html_text(out, "<h3><code><b>", d->target, "</b></code> ");
    html_text(out, "<span class=\"tag soft\">", d->kind, "</span>");
    buf_add_text(out,
                 d->audited ? " <span class=\"tag warn\">allowed, under audit</span></h3>\n" : "</h3>\n");
    html_text(out, "<p>", d->reason, " <span class=\"soft\">&middot; ");
    html_plural(out, "", d->seen.count, "time", "");
    add_programs(out, d->seen.programs.len > 0 ? " by " : "", &d->seen, "");
    html_text(out, " &middot; ", d->rule, "</span></p>\n");
    if (*d->cure)
        html_text(out, "<p>To allow: <code class=\"cure\">", d->cure, "</code></p>\n");
    buf_add_text(out, "</article>\n");
}

void report_denials(const struct tally *t, struct buf *out)
{
    html_section(out, "denials", "Denials");
    if (t->denied + t->audited == 0)
        buf_add_text(out, "<p class=\"soft\">The log has no denial.</p>\n");
    for (size_t i = 0; i < t->denials.len; i++)
        add_denial(&t->denials.items[i], out);
    end_section(out, t->rowless.denials, "more denial");
}

static double weight_of(const struct tally *t, const struct host_row *h)
{
    return t->metered ? (double)h->sent + (double)h->received : (double)h->connections + (double)h->requests;
}

static void add_host(const struct tally *t, const struct host_row *h, struct buf *out)
{
    static const char cell[] = "<td class=\"n\">";
    double most = weight_of(t, &t->hosts.items[0]);

    html_text(out, "<tr><td><code>", h->name, "</code></td>");
    add_programs(out, "<td>", &h->seen, "</td>");
    html_count(out, cell, h->connections, "</td>");
    html_count(out, cell, h->requests, "</td>");
    html_count(out, h->denied > 0 ? "<td class=\"n bad\">" : cell, h->denied, "</td>");
    if (t->metered) {
        html_bytes(out, cell, h->sent, "</td>");
        html_bytes(out, cell, h->received, "</td>");
    }
    buf_printf(out,
               "<td><svg class=\"share\" aria-hidden=\"true\"><rect width=\"%.1f%%\" height=\"100%%\"/></svg>"
               "</td></tr>\n",
               most > 0 ? 100 * weight_of(t, h) / most : 0);
}

void report_hosts(const struct tally *t, struct buf *out)
{
    static const char *const metered[] = { "Host",      "Programs", "#Connections",
                                           "#Requests", "#Denied",  "#Sent",
                                           "#Received", "",         NULL };
    static const char *const counted[] = { "Host", "Programs", "#Connections", "#Requests", "#Denied",
                                           "",     NULL };

    html_section(out, "hosts", "Traffic by host");
    if (t->hosts.len == 0) {
        buf_add_text(out, "<p class=\"soft\">No host was contacted.</p>\n");
    } else {
        html_table(out, "Hosts", t->metered ? metered : counted);
        for (size_t i = 0; i < t->hosts.len; i++)
            add_host(t, &t->hosts.items[i], out);
        html_table_end(out);
        buf_printf(out, "<p class=\"soft\">Requests are seen only where a host is inspected.%s</p>\n",
                   t->metered ? "" : " This log has no counts of bytes.");
    }
    end_section(out, t->rowless.hosts, "more decision");
}

void report_secrets(const struct tally *t, struct buf *out)
{
    html_section(out, "secrets", "Secret uses");
    if (t->secrets.len == 0) {
        buf_add_text(out, "<p class=\"soft\">The gateway added no secret to any request.</p>\n");
    } else {
        html_table(
            out, "Secrets",
            (const char *const[]){ "Secret", "Sent to", "Programs", "#Requests", "#First", "#Last", NULL });
        for (const struct secret_row *s = t->secrets.items; s < t->secrets.items + t->secrets.len; s++) {
            html_text(out, "<tr><td><code class=\"key\">", s->name, "</code></td>");
            html_text(out, "<td><code>", s->host, "</code></td>");
            add_programs(out, "<td>", &s->seen, "</td>");
            html_count(out, "<td class=\"n\">", s->seen.count, "</td>");
            html_duration(out, "<td class=\"n\">", s->seen.first, "</td>");
            html_duration(out, "<td class=\"n\">", s->seen.last, "</td></tr>\n");
        }
        html_table_end(out);
    }
    end_section(out, t->rowless.secrets, "more use");
}
