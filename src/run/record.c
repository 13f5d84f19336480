#include "run/record.h"

#include <sys/file.h>
#include <sys/random.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "run/json.h"

int record_new_id(char id[RUN_ID_CHARS + 1], struct error *err)
{
    uint8_t bytes[RUN_ID_CHARS / 2];

    if (getrandom(bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
        return error_sys(err, "cannot make a run id");
    for (size_t i = 0; i < sizeof bytes; i++)
        text_format(id + 2 * i, 3, "%02x", bytes[i]);
    return 0;
}

enum { TIME_TEXT_MAX = 48 };

/* Of fixed width, so that times sort as text. */
static const char *now_text(char out[TIME_TEXT_MAX])
{
    static char date[32]; /* kept, since a second can have thousands of lines */
    static time_t dated;
    struct timespec t = { 0 };
    struct tm parts = { 0 };

    (void)clock_gettime(CLOCK_REALTIME, &t);
    if (!*date || t.tv_sec != dated) {
        dated = t.tv_sec;
        (void)gmtime_r(&dated, &parts);
        (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", &parts);
    }
    text_format(out, TIME_TEXT_MAX, "%s.%06ldZ", date, t.tv_nsec / 1000);
    return out;
}

static json_t *now(void)
{
    char text[TIME_TEXT_MAX];

    return json_string(now_text(text));
}

/* In one write, so that a reader never sees half a line. */
static int write_line(int fd, const json_t *object, struct error *err)
{
    AUTO_BUF line = BUF_INIT(MIB);

    if (json_line(object, &line, err) < 0 || fd_write_all(fd, buf_slice(&line), err) < 0)
        return error_wrap(err, "the run's record");
    return 0;
}

int record_open(struct arena *a, const struct places *p, const struct record_start *start, struct record *ret,
                struct error *err)
{
    struct resolved runs;

    if (path_resolve(a, path_join(a, p->state, "runs"), &runs, err) < 0 ||
        (runs.missing && file_make_directories(runs.path, err) < 0))
        return err->code;

    const char *path = path_join(a, runs.path, start->id);
    if (!path)
        return error_nomem(err);
    AUTO_FD dir = mkdir(path, 0700) < 0 ? -1 : open(path, O_PATH | O_CLOEXEC);
    AUTO_FD log =
        dir < 0 ? -1 : openat(dir, "log.jsonl", O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    AUTO_FD about = log < 0 || flock(log, LOCK_EX) < 0
                        ? -1
                        : openat(dir, "run.json", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (about < 0)
        return error_sys(err, "cannot record the run in %s", path);

    json_auto_t *facts =
        json_pack("{s:i, s:i, s:s, s:s*, s:o, s:o, s:o}", "version", RECORD_VERSION, "pid", getpid(), "id",
                  start->id, "name", start->name, "started", now(), "workspace",
                  json_escaped(start->workspace), "program", json_escaped(start->program));
    if (write_line(about, facts, err) < 0)
        return err->code;
    *ret = (struct record){ path, fd_move(&about), fd_move(&log), MOVE(facts) };
    return 0;
}

/* There is a line for every inspected request, and building it as a jansson object took several times as
 * long. */
void record_format(const struct decision *d, struct buf *lines)
{
    const char *const fields[][2] = {
        { "kind", d->kind }, { "target", d->target },   { "verdict", d->allow ? "allow" : "deny" },
        { "rule", d->rule }, { "address", d->address }, { "reason", d->reason },
        { "cure", d->cure }, { "secret", d->secret },
    };
    char time[TIME_TEXT_MAX];

    buf_add_text(lines, "{\"time\":");
    json_add_escaped(now_text(time), lines);
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (!*fields[i][1])
            continue;
        buf_add_text(lines, ",\"");
        buf_add_text(lines, fields[i][0]);
        buf_add_text(lines, "\":");
        json_add_escaped(fields[i][1], lines);
    }
    buf_add_text(lines, d->audited ? ",\"audit\":true}\n" : "}\n");
}

int record_append(const struct record *r, const struct buf *lines, struct error *err)
{
    if (buf_check(lines, err) < 0 || fd_write_all(r->log, buf_slice(lines), err) < 0)
        return error_wrap(err, "the run's record");
    return 0;
}

int record_decision(const struct record *r, const struct decision *d, struct error *err)
{
    AUTO_BUF line = BUF_INIT(MIB);

    record_format(d, &line);
    return record_append(r, &line, err);
}

int record_event(const struct record *r, const char *kind, const char *message, struct error *err)
{
    json_auto_t *line =
        json_pack("{s:o, s:s, s:o}", "time", now(), "kind", kind, "message", json_escaped(message));

    return write_line(r->log, line, err);
}

int record_status(struct record *r, int status, struct error *err)
{
    if (json_object_set_new(r->facts, "ended", now()) < 0 ||
        json_object_set_new(r->facts, "status", json_integer(status)) < 0)
        return error_nomem(err);
    /* The new text is longer, so it is written over the old. Replacing the file would wait for the disk. */
    return lseek(r->about, 0, SEEK_SET) < 0 ? error_sys(err, "the run's record")
                                            : write_line(r->about, r->facts, err);
}

void record_close(struct record *r)
{
    fd_close(&r->about);
    fd_close(&r->log);
    json_decref(MOVE(r->facts));
}
