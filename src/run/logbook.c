#include "run/logbook.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <time.h>

#include "base/file.h"
#include "proto/chain.h"

#define RESERVE ((off_t)256 * 1024) /* more than the gateway's channel holds */
#define SYSLOG_SOCKET "/dev/log"

enum { SUBJECTS_MAX = 4096, SYSLOG_PATIENCE_S = 2 };

struct subjects {
    uint64_t hashes[2 * SUBJECTS_MAX]; /* 0 is a free place */
    size_t len;
};

struct logbook {
    struct arena *arena;
    struct logbook_options options;
    int log, head, syslog;
    struct chain chain, written; /* with the lines in `pending`, and without */
    struct buf pending;
    off_t size, reserved; /* the second is -1 unless room is claimed ahead */

    struct subjects *seen;      /* two sets, once the log is full */
    uint64_t left_out[2], told; /* others and denials; and how many of them a line has counted */
};

const char *logbook_time(char out[LOGBOOK_TIME_MAX])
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
    text_format(out, LOGBOOK_TIME_MAX, "%s.%06ldZ", date, t.tv_nsec / 1000);
    return out;
}

/* Not syslog(3), which keeps its failures to itself. */
static int connect_syslog(struct logbook *b, struct error *err)
{
    const struct sockaddr_un address = { AF_UNIX, SYSLOG_SOCKET };
    const struct timeval patience = { SYSLOG_PATIENCE_S };

    fd_close(&b->syslog);
    b->syslog = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (b->syslog < 0 || setsockopt(b->syslog, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        connect(b->syslog, (const struct sockaddr *)&address, sizeof address) < 0)
        return error_sys(err, "log.syslog is on, but syslog cannot be reached at " SYSLOG_SOCKET) < 0
                   ? error_advise(err, "Start it")
                   : 0;
    return 0;
}

static int send_to_syslog(struct logbook *b, struct slice lines, struct error *err)
{
    AUTO_BUF message = BUF_INIT(MIB);
    struct slice line;

    while (slice_cut(&lines, '\n', &line) && slice_skip(&line, "{")) {
        buf_truncate(&message, 0);
        buf_printf(&message, "<%d>paddock[%d]: {\"run\":\"%s\",%.*s", LOG_USER | LOG_INFO, getpid(),
                   b->options.run_id, SLICE_ARGS(line));
        if (buf_check(&message, err) < 0)
            return err->code;
        if (send(b->syslog, message.data, message.len, MSG_NOSIGNAL) >= 0)
            continue;

        /* It may have been restarted. */
        if (errno != EAGAIN && connect_syslog(b, err) < 0)
            return err->code;
        if (send(b->syslog, message.data, message.len, MSG_NOSIGNAL) < 0) {
            b->options.syslog = false; /* or every later line would wait as long */
            return error_sys(err, "syslog does not take the log");
        }
    }
    return 0;
}

static int write_head(const struct logbook *b, struct error *err)
{
    AUTO_BUF text = BUF_INIT(KIB);

    chain_encode(&b->written, &text);
    if (buf_check(&text, err) < 0)
        return err->code;
    return pwrite(b->head, text.data, text.len, 0) < 0 ? error_sys(err, "cannot write the log's head") : 0;
}

int logbook_open(struct arena *a, int dir, int log, const struct logbook_options *o, struct logbook **ret,
                 struct error *err)
{
    struct logbook *b = arena_alloc(a, sizeof *b);

    if (!b)
        return error_nomem(err);
    *b = (struct logbook){ a, *o, log, .syslog = -1, .pending = BUF_INIT(16 * MIB), .reserved = -1 };
    b->chain = b->written = chain_begin(o->run_id);
    b->head = openat(dir, "log.head", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if ((b->head < 0 ? error_sys(err, "cannot begin the log") : write_head(b, err)) < 0 ||
        (o->syslog && connect_syslog(b, err) < 0)) {
        logbook_close(b);
        return err->code;
    }
    *ret = b;
    return 0;
}

int logbook_reserve(struct logbook *b, struct error *err)
{
    if (fallocate(b->log, FALLOC_FL_KEEP_SIZE, b->size, 2 * RESERVE) == 0)
        b->reserved = b->size + 2 * RESERVE;
    else if (errno != EOPNOTSUPP)
        return error_sys(err, "there is no room for the log");
    return 0;
}

static bool is_new(struct subjects *seen, struct slice subject)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    size_t at;

    for (size_t i = 0; i < subject.len; i++)
        hash = (hash ^ subject.ptr[i]) * UINT64_C(0x100000001b3);
    hash |= 1;
    for (at = (hash >> 32) % COUNT(seen->hashes); seen->hashes[at]; at = (at + 1) % COUNT(seen->hashes))
        if (seen->hashes[at] == hash)
            return false;
    if (seen->len == SUBJECTS_MAX)
        return false;
    seen->hashes[at] = hash;
    seen->len++;
    return true;
}

static void tell_of_flood(struct logbook *b)
{
    uintmax_t denials = b->left_out[true], all = denials + b->left_out[false];
    char time[LOGBOOK_TIME_MAX], line[320];

    text_format(line, sizeof line,
                "{\"time\":\"%s\",\"kind\":\"flood\",\"message\":\"the log is past log.max_size: %ju lines "
                "have been left out, "
                "%ju of them denials\",\"left_out\":%ju,\"denials\":%ju",
                logbook_time(time), all, denials, all, denials);
    chain_add(&b->chain, slice_of(line), &b->pending);
    b->told = all;
}

void logbook_add(struct logbook *b, struct slice open, bool is_denial, struct slice subject)
{
    bool full = (uint64_t)b->size + b->pending.len >= b->options.max_bytes;

    if (full && !b->seen)
        b->seen = arena_alloc(b->arena, 2 * sizeof *b->seen);
    if (!full || (b->seen && is_new(&b->seen[is_denial], subject)))
        chain_add(&b->chain, open, &b->pending);
    else if (++b->left_out[is_denial] + b->left_out[!is_denial] >= 2 * b->told)
        tell_of_flood(b);
}

void logbook_add_always(struct logbook *b, struct slice open)
{
    chain_add(&b->chain, open, &b->pending);
}

static int write_pending(struct logbook *b, struct error *err)
{
    if (buf_check(&b->pending, err) < 0 || fd_write_all(b->log, buf_slice(&b->pending), err) < 0) {
        /* Half a line would spoil the next. */
        b->chain = b->written;
        return ftruncate(b->log, b->size) < 0 ? error_advise(err, "It ends in half a line") : err->code;
    }
    b->size += (off_t)b->pending.len;
    b->written = b->chain;
    if (write_head(b, err) < 0 || (b->options.syslog && send_to_syslog(b, buf_slice(&b->pending), err) < 0))
        return err->code;
    return b->reserved >= 0 && b->reserved - b->size < RESERVE ? logbook_reserve(b, err) : 0;
}

int logbook_flush(struct logbook *b, struct error *err)
{
    int r = b->pending.len > 0 || b->pending.failure ? write_pending(b, err) : 0;

    if (b->pending.failure)
        buf_free(&b->pending);
    buf_truncate(&b->pending, 0);
    return r < 0 ? error_wrap(err, "the run's log") : 0;
}

void logbook_close(struct logbook *b)
{
    struct error too_late;

    if (!b)
        return;
    if (b->told < b->left_out[false] + b->left_out[true])
        tell_of_flood(b);
    if (logbook_flush(b, &too_late) == 0 && b->reserved >= 0 && ftruncate(b->log, b->size) == 0)
        b->reserved = -1;
    buf_free(&b->pending);
    fd_close(&b->head);
    fd_close(&b->syslog);
}

static int follow_log(int log, struct chain *c, const struct chain *head, bool is_alive, struct error *err)
{
    AUTO_BUF pending = BUF_INIT(16 * MIB);
    uint8_t chunk[64 * KIB];

    for (ssize_t n; (n = read(log, chunk, sizeof chunk)) != 0;) {
        if (n < 0)
            return error_sys(err, "cannot read the log");
        buf_add(&pending, slice_from(chunk, (size_t)n));

        struct slice rest = buf_slice(&pending), line;
        while (slice_cut(&rest, '\n', &line)) {
            if (!chain_follow(c, line))
                return error_set(err, -EBADMSG,
                                 "line %ju does not follow from those before it: it was edited or added, or "
                                 "one before it was removed",
                                 (uintmax_t)c->lines + 1);
            if (c->lines == head->lines && !text_is(c->link, head->link))
                return error_set(err, -EBADMSG, "its first %ju lines are not those that were written",
                                 (uintmax_t)c->lines);
        }
        buf_consume(&pending, pending.len - rest.len);
        if (pending.failure)
            break;
    }
    if (c->lines < head->lines)
        return error_set(err, -EBADMSG, "it has been cut: %ju lines were written, and %ju are left",
                         (uintmax_t)head->lines, (uintmax_t)c->lines);
    return pending.len == 0 || (is_alive && !pending.failure)
               ? 0
               : error_set(err, -EBADMSG, "it ends in half a line");
}

int logbook_verify(const char *dir, const char *run_id, bool is_alive, uint64_t *ret_lines, struct error *err)
{
    AUTO_FD run = open(dir, O_PATH | O_CLOEXEC);
    AUTO_BUF text = BUF_INIT(KIB);
    struct chain head, c = chain_begin(run_id);

    /* The head first: the log is written before it, and so is never behind. */
    if (file_read(run, "log.head", &text, err) < 0 || !chain_decode(buf_slice(&text), &head))
        return error_set(err, -EBADMSG,
                         "its log.head is missing or damaged, or the run is from before logs were chained");

    AUTO_FD log = openat(run, "log.jsonl", O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return errno == ENOENT ? error_set(err, -EBADMSG, "it has been removed")
                               : error_sys(err, "cannot read the log");
    if (follow_log(log, &c, &head, is_alive, err) < 0)
        return err->code;
    *ret_lines = c.lines;
    return 0;
}
