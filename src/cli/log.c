/* paddock log [RUN] [--json] [--denied] [--follow] [--verify] */
#include "cli/cli.h"

#include <jansson.h>
#include <poll.h>
#include <sys/file.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "run/logbook.h"
#include "run/runs.h"

enum { FOLLOW_INTERVAL_MS = 100 };

struct view {
    bool json, denied, follow, verify;
    const char *run;
};

static const char *field(const json_t *event, const char *name)
{
    const char *text = json_string_value(json_object_get(event, name));

    return text ? text : "";
}

static void add_field(struct buf *out, const char *before, const json_t *event, const char *name)
{
    if (!*field(event, name))
        return;
    buf_add_text(out, before);
    escape_display(out, slice_of(field(event, name)));
}

static void add_traffic(struct buf *out, const json_t *event)
{
    static const char *const counts[] = { "connections", "requests", "sent", "received" };

    for (size_t i = 0; text_is(field(event, "kind"), "traffic") && i < COUNT(counts); i++)
        buf_printf(out, "%s %s %" JSON_INTEGER_FORMAT, i > 0 ? "," : ":", counts[i],
                   json_integer_value(json_object_get(event, counts[i])));
}

static void show_line(const struct view *v, struct slice line, struct buf *out)
{
    json_auto_t *event = json_loadb((const char *)line.ptr, line.len, 0, NULL);

    if (!json_is_object(event)) {
        say("a line of the log is damaged, and is left out");
        return;
    }
    if (v->denied && !text_is(field(event, "verdict"), "deny"))
        return;
    if (v->json) {
        buf_add(out, line);
    } else {
        add_field(out, "", event, "time");
        add_field(out, text_is(field(event, "verdict"), "deny") ? "   " : "  ", event, "verdict");
        add_field(out, "  ", event, "kind");
        add_field(out, " ", event, "target");
        add_field(out, " by ", event, "program");
        add_field(out, ": ", event, "message");
        add_traffic(out, event);
        add_field(out, json_object_get(event, "audit") ? "  would be denied: " : "  ", event,
                  *field(event, "reason") ? "reason" : "rule");
        add_field(out, "; with the secret ", event, "secret");
        add_field(out, "; to allow: ", event, "cure");
    }
    buf_add_text(out, "\n");
}

static int show_log(struct cli *c, const struct view *v, int fd, struct error *err)
{
    AUTO_BUF pending = BUF_INIT(MIB);
    uint8_t chunk[64 * KIB];

    for (;;) {
        /* Asked before reading, so that nothing can be written between the last read and the end. */
        bool last = !v->follow || flock(fd, LOCK_SH | LOCK_NB) == 0;
        ssize_t n = read(fd, chunk, sizeof chunk);
        if (n < 0)
            return error_sys(err, "cannot read the log");
        if (n == 0 && last)
            return 0;
        if (n == 0)
            (void)poll(NULL, 0, FOLLOW_INTERVAL_MS);

        buf_add(&pending, slice_from(chunk, (size_t)n));
        struct slice rest = buf_slice(&pending), line;
        while (slice_cut(&rest, '\n', &line))
            show_line(v, line, &c->out);
        buf_consume(&pending, pending.len - rest.len);
        if (buf_check(&pending, err) < 0 || cli_flush(c, err) < 0)
            return err->code;
    }
}

static int verify(struct cli *c, const struct run_info *run, struct error *err)
{
    uint64_t lines;

    if (logbook_verify(run->dir, run->id, run_is_alive(run), &lines, err) == 0) {
        buf_printf(&c->out, "The log of run %s is intact: %ju lines.\n", run->id, (uintmax_t)lines);
        return 0;
    }
    if (err->code != -EBADMSG)
        return err->code;
    buf_printf(&c->out, "The log of run %s cannot be trusted: %s.\n", run->id, err->text);
    return 1;
}

int command_log(struct cli *c, struct error *err)
{
    struct view v = { 0 };
    struct run_info run;

    while (*c->args) {
        if (cli_take(c, "--json"))
            v.json = true;
        else if (cli_take(c, "--denied"))
            v.denied = true;
        else if (cli_take(c, "--follow"))
            v.follow = true;
        else if (cli_take(c, "--verify"))
            v.verify = true;
        else if (!v.run && **c->args != '-')
            v.run = cli_next(c);
        else
            return cli_end(c, "log [RUN] [--json] [--denied] [--follow] [--verify]", err);
    }
    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(err, -EPERM,
                         "the log is kept outside the sandbox. For this run's denials: paddock why");
    if (runs_find(c->arena, &c->setting.places, v.run, c->setting.workspace.root, &run, err) < 0)
        return err->code;
    if (v.verify)
        return verify(c, &run, err);

    const char *path = path_join(c->arena, run.dir, "log.jsonl");
    if (!path)
        return error_nomem(err);
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_sys(err, "cannot read %s", path) : show_log(c, &v, fd, err);
}
