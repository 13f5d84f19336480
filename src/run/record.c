#include "run/record.h"

#include <sys/file.h>
#include <sys/random.h>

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

static json_t *now(void)
{
    char text[LOGBOOK_TIME_MAX];

    return json_string(logbook_time(text));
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
        json_pack("{s:i, s:i, s:s, s:s*, s:s*, s:o, s:o, s:o}", "version", RECORD_VERSION, "pid", getpid(),
                  "id", start->id, "name", start->name, "parent", start->parent, "started", now(),
                  "workspace", json_escaped(start->workspace), "program", json_escaped(start->program));
    json_t *profiles = json_array();
    bool is_whole = json_object_set_new(facts, "profiles", profiles) == 0;
    for (size_t i = 0; is_whole && i < start->profiles.len; i++)
        is_whole = json_array_append_new(profiles, json_escaped(start->profiles.items[i])) == 0;
    if (!is_whole)
        return error_nomem(err);

    struct logbook_options options = { start->id, start->log_bytes_max, start->syslog };
    struct logbook *book;
    if (write_line(about, facts, err) < 0 || logbook_open(a, dir, log, &options, &book, err) < 0)
        return err->code;
    *ret = (struct record){ path, fd_move(&about), fd_move(&log), MOVE(facts), book };
    return 0;
}

/* There is a line for every inspected request, and building it as a jansson object took several times as
 * long. */
static void format(const struct decision *d, struct buf *lines)
{
    const char *const fields[][2] = {
        { "kind", d->kind }, { "target", d->target },   { "verdict", d->allow ? "allow" : "deny" },
        { "rule", d->rule }, { "address", d->address }, { "reason", d->reason },
        { "cure", d->cure }, { "secret", d->secret },   { "program", d->program },
    };
    char time[LOGBOOK_TIME_MAX];

    buf_add_text(lines, "{\"time\":");
    json_add_escaped(logbook_time(time), lines);
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (!*fields[i][1])
            continue;
        buf_add_text(lines, ",\"");
        buf_add_text(lines, fields[i][0]);
        buf_add_text(lines, "\":");
        json_add_escaped(fields[i][1], lines);
    }
    buf_add_text(lines, d->audited ? ",\"audit\":true" : "");
}

/* A request is about its host. */
static struct slice subject_of(const struct decision *d)
{
    const char *url = strstr(d->target, "://");

    return url ? slice_from(url, strlen("://") + strcspn(url + strlen("://"), "/")) : slice_of(d->target);
}

int record_gather(const struct record *r, const struct decision *d, struct error *err)
{
    AUTO_BUF line = BUF_INIT(MIB);

    format(d, &line);
    if (buf_check(&line, err) < 0)
        return err->code;
    logbook_add(r->book, buf_slice(&line), !d->allow, subject_of(d));
    return 0;
}

int record_flush(const struct record *r, struct error *err)
{
    return logbook_flush(r->book, err);
}

int record_decision(const struct record *r, const struct decision *d, struct error *err)
{
    return record_gather(r, d, err) < 0 ? err->code : record_flush(r, err);
}

int record_object(const struct record *r, struct json_t *members, struct error *err)
{
    json_auto_t *taken = members;
    json_auto_t *object = json_pack("{s:o}", "time", now());
    AUTO_BUF line = BUF_INIT(MIB);
    struct slice time;

    if (json_object_update(object, taken) < 0)
        return error_nomem(err);
    if (json_line(object, &line, err) < 0)
        return err->code;

    struct slice open = slice_from(line.data, line.len - strlen("}\n")), subject = open;
    const char *kind = json_string_value(json_object_get(object, "kind"));
    if (kind && text_among(kind, "answer policy read")) /* the user's, or one for each rule */
        logbook_add_always(r->book, open);
    else
        logbook_add(r->book, open, false, slice_cut(&subject, ',', &time) ? subject : open);
    return record_flush(r, err);
}

int record_event(const struct record *r, const char *kind, const char *message, struct error *err)
{
    return record_object(r, json_pack("{s:s, s:o}", "kind", kind, "message", json_escaped(message)), err);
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
    logbook_close(MOVE(r->book));
    fd_close(&r->about);
    (void)flock(r->log, LOCK_UN); /* a child that has yet to run still has a copy */
    fd_close(&r->log);
    json_decref(MOVE(r->facts));
}
