#include "report/report.h"

#include <sha2.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/path.h"
#include "report/html.h"
#include "run/logbook.h"

static const char *title_of(const struct run_info *run)
{
    return *run->name ? run->name : run->program;
}

/* The style sheet is allowed by its hash, so no other could be slipped in. */
static void add_head(const struct run_info *run, struct buf *out)
{
    uint8_t hash[SHA256_DIGEST_LENGTH];
    SHA2_CTX context;

    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)html_style, strlen(html_style));
    SHA256Final(hash, &context);
    buf_add_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "base-uri 'none'; form-action 'none'; style-src 'sha256-");
    base64_encode(out, slice_from(hash, sizeof hash), 0);
    buf_add_text(out, "'\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    html_text(out, "<title>paddock: ", title_of(run), "");
    html_text(out, ", run ", run->id, "</title>\n");
    buf_printf(out, "<style>%s</style>\n</head>\n<body>\n", html_style);
}

static void add_facts(const struct run_info *run, struct buf *out)
{
    int64_t started = tally_time(run->started), ended = tally_time(run->ended);
    char when[32];

    text_format(when, sizeof when, "%.19s", run->started);
    when[strcspn(when, "T")] = strchr(when, 'T') ? ' ' : '\0';
    html_text(out, "<p class=\"soft\">paddock run <code>", run->id, "</code></p>\n");
    html_text(out, "<h1>", title_of(run), "</h1>\n");
    html_text(out, "<p><code>", run->program, "</code>");
    html_text(out, " in <code>", run->workspace, "</code>");
    html_text(out, " started ", when, " UTC");
    if (*run->ended) {
        html_duration(out, ", ran for ", ended > started ? ended - started : 0, "");
        buf_printf(out, " and ended with status %d.</p>\n", run->status);
    } else {
        buf_add_text(out, run_is_alive(run) ? " and is still running.</p>\n" : " and was killed.</p>\n");
    }
}

static int add_integrity(const struct run_info *run, const struct tally *t, struct buf *out,
                         struct error *err)
{
    uint64_t lines;

    if (logbook_verify(run->dir, run->id, run_is_alive(run), &lines, err) == 0)
        html_plural(out, "<p id=\"chain\" class=\"ok\">The log's hash chain is intact: ", lines, "line",
                    ".</p>\n");
    else if (err->code != -ENOMEM)
        html_text(out, "<p id=\"chain\" class=\"alert bad\">The log cannot be trusted: ", err->text,
                  ".</p>\n");
    else
        return err->code;
    if (t->damaged > 0)
        html_plural(out, "<p class=\"alert bad\">This page lacks ", t->damaged, "damaged line", ".</p>\n");
    if (t->flooded > 0) {
        html_plural(out, "<p class=\"alert warn\">The log outgrew log.max_size, and left out ", t->flooded,
                    "line", "");
        html_plural(out, " (", t->flooded_denials, "denial", "). The counts here are too low.</p>\n");
    }
    return 0;
}

static void add_figures(const struct tally *t, size_t files, struct buf *out)
{
    uint64_t reached = 0;

    for (size_t i = 0; i < t->hosts.len; i++)
        reached += t->hosts.items[i].connections + t->hosts.items[i].requests > 0;
    const struct {
        const char *section, *label;
        uint64_t n;
        bool is_bad;
    } figures[] = {
        { "timeline", "Allowed", t->allowed },
        { "denials", "Denied", t->denied, t->denied > 0 },
        { "hosts", t->rowless.hosts > 0 ? "Hosts reached, at least" : "Hosts reached", reached },
        { "secrets", "Secret uses", t->secret_uses },
        { "files", "Known file changes", files },
    };

    buf_add_text(out, "<nav aria-label=\"Summary\">\n");
    for (size_t i = 0; i < COUNT(figures); i++) {
        buf_printf(out, "<a href=\"#%s\">%s", figures[i].section, figures[i].label);
        html_count(out, figures[i].is_bad ? " <b class=\"bad\">" : " <b>", figures[i].n, "</b></a>\n");
    }
    buf_add_text(out, "</nav>\n");
}

int report_write(const struct setting *s, const struct run_info *run, struct buf *out, struct error *err)
{
    const char *path = path_join(s->arena, run->dir, "log.jsonl");
    AUTO_BUF files = BUF_INIT(out->max);
    struct tally t;

    if (!path)
        return error_nomem(err);
    AUTO_FD log = open(path, O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return error_sys(err, "cannot read %s", path);
    if (tally_read(s->arena, log, tally_time(run->started), &t, err) < 0)
        return err->code;
    size_t changed = report_files(s, run, &files);

    add_head(run, out);
    buf_add_text(out, "<header>\n");
    add_facts(run, out);
    if (add_integrity(run, &t, out, err) < 0)
        return err->code;
    add_figures(&t, changed, out);
    buf_add_text(out, "</header>\n<main>\n");
    report_timeline(&t, out);
    report_denials(&t, out);
    report_hosts(&t, out);
    report_secrets(&t, out);
    buf_add(out, buf_slice(&files));
    html_text(out, "</main>\n<footer>Every line is in <code>paddock log ", run->id,
              "</code>. A program's name is its own claim.</footer>\n</body>\n</html>\n");
    return buf_check(&files, err) < 0 ? err->code : buf_check(out, err);
}
