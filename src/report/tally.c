#include "report/tally.h"

#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "base/buf.h"

enum {
    HOSTS_MAX = 300, /* as many again for those that were allowed, once denials have taken these */
    DENIALS_MAX = 200,
    DENIALS_OF_A_HOST_MAX = 20,
    SECRETS_MAX = 100,
    MOMENTS_MAX = 300,
    TEXT_MAX = 700,
    LINE_MAX_BYTES = 1024 * 1024,
};

struct reader {
    struct arena *arena;
    struct tally *t;
    json_t *index; /* from a row's key to its place */
    int64_t started;
    bool out_of_memory;

    const json_t *line;
    int64_t now;
};

int64_t tally_time(const char *text)
{
    struct tm tm = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &tm);
    int64_t ms = 0;

    if (!rest)
        return -1;
    rest += *rest == '.';
    for (int64_t worth = 100; worth > 0 && ascii_is_digit(*rest); worth /= 10)
        ms += worth * (*rest++ - '0');
    return (int64_t)timegm(&tm) * 1000 + ms;
}

static const char *field(const struct reader *r, const char *name)
{
    const char *text = json_string_value(json_object_get(r->line, name));

    return text ? text : "";
}

static uint64_t number(const struct reader *r, const char *name)
{
    json_int_t n = json_integer_value(json_object_get(r->line, name));

    return n > 0 ? (uint64_t)n : 0;
}

static const char *keep(struct reader *r, const char *text)
{
    const char *copy = arena_copy(r->arena, slice_from(text, strnlen(text, TEXT_MAX)));

    r->out_of_memory |= !copy;
    return copy ? copy : "";
}

/* Where the row with this key is. A new one is to be at `next`, if there is room; otherwise SIZE_MAX. */
static size_t place_of(struct reader *r, const char *const *parts, size_t next, bool has_room)
{
    char key[3 * TEXT_MAX];

    (void)text_join(key, sizeof key, parts);
    const json_t *known = json_object_get(r->index, key);
    if (known)
        return (size_t)json_integer_value(known);
    if (!has_room || r->out_of_memory)
        return SIZE_MAX;
    r->out_of_memory = json_object_set_new_nocheck(r->index, key, json_integer((json_int_t)next)) < 0;
    return r->out_of_memory ? SIZE_MAX : next;
}

#define KEY(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whether `row`, just pushed, is there. */
static bool is_made(struct reader *r, const void *row)
{
    r->out_of_memory |= !row;
    return row != NULL;
}

static void see(struct reader *r, struct seen *s)
{
    const char *program = field(r, "program");
    struct error err;

    if (s->count++ == 0)
        s->first = r->now;
    s->last = r->now;
    if (*program && s->programs.len <= PROGRAMS_KEPT && !strings_have(&s->programs, program))
        r->out_of_memory |= strings_add(r->arena, &s->programs, keep(r, program), &err) < 0;
}

static void add_moment(struct reader *r, enum tone tone, const char *label, const char *text)
{
    struct tally *t = r->t;

    if (t->moments.len == MOMENTS_MAX) {
        t->rowless.moments++;
        return;
    }
    struct moment *m = LIST_PUSH(r->arena, &t->moments);
    if (is_made(r, m))
        *m = (struct moment){ r->now, tone, keep(r, label), keep(r, text), keep(r, field(r, "program")) };
}

/* The target is HOST:PORT, or METHOD SCHEME://HOST[:PORT]/PATH. */
static void host_of(const char *target, char out[TEXT_MAX])
{
    const char *scheme = strstr(target, "://"), *start = scheme ? scheme + strlen("://") : target;

    text_format(out, TEXT_MAX, "%.*s", (int)strcspn(start, "/"), start);
    if (text_ends(out, ":443") || text_ends(out, ":80"))
        *strrchr(out, ':') = '\0';
}

static struct host_row *find_host(struct reader *r, const char *name, bool allowed)
{
    struct tally *t = r->t;
    size_t at =
        place_of(r, KEY("host\n", name), t->hosts.len, t->hosts.len < (allowed ? 2UL : 1UL) * HOSTS_MAX);

    if (at == t->hosts.len && is_made(r, LIST_PUSH(r->arena, &t->hosts)))
        t->hosts.items[at].name = keep(r, name);
    return at < t->hosts.len ? &t->hosts.items[at] : NULL;
}

/* No one host may take all the rows. */
static void add_denial(struct reader *r, struct host_row *host, bool audited)
{
    struct tally *t = r->t;
    const char *target = field(r, "target"), *reason = field(r, "reason");
    size_t at = place_of(
        r, KEY(audited ? "audit\n" : "deny\n", field(r, "kind"), "\n", target, "\n", reason), t->denials.len,
        t->denials.len < DENIALS_MAX && (!host || host->denial_rows < DENIALS_OF_A_HOST_MAX));

    if (at == t->denials.len && is_made(r, LIST_PUSH(r->arena, &t->denials))) {
        t->denials.items[at] =
            (struct denial_row){ keep(r, field(r, "kind")), keep(r, target),           keep(r, reason),
                                 keep(r, field(r, "rule")), keep(r, field(r, "cure")), audited };
        add_moment(r, TONE_DENIED, audited ? "would deny" : "denied", target);
        if (host)
            host->denial_rows++;
    }
    if (at < t->denials.len)
        see(r, &t->denials.items[at].seen);
    else
        t->rowless.denials++;
}

static void add_secrets(struct reader *r, const char *host)
{
    struct tally *t = r->t;
    char name[TEXT_MAX], text[2 * TEXT_MAX];

    for (struct slice rest = slice_of(field(r, "secret")), one; slice_next_field(&rest, ',', &one);) {
        text_format(name, sizeof name, "%.*s", SLICE_ARGS(slice_trim(one)));
        size_t at =
            place_of(r, KEY("secret\n", name, "\n", host), t->secrets.len, t->secrets.len < SECRETS_MAX);
        if (at == t->secrets.len && is_made(r, LIST_PUSH(r->arena, &t->secrets))) {
            t->secrets.items[at] = (struct secret_row){ keep(r, name), keep(r, host) };
            TEXT_JOIN(text, sizeof text, name, " sent to ", host);
            add_moment(r, TONE_SECRET, "secret", text);
        }
        t->secret_uses++;
        if (at < t->secrets.len)
            see(r, &t->secrets.items[at].seen);
        else
            t->rowless.secrets++;
    }
}

/* When the run outgrows the spans, each becomes twice as long. */
static struct span *span_at(struct tally *t, int64_t time)
{
    for (; time / t->span_ms >= SPANS; t->span_ms *= 2) {
        for (size_t i = 0; i < SPANS / 2; i++)
            t->spans[i] = (struct span){ t->spans[2 * i].allowed + t->spans[2 * i + 1].allowed,
                                         t->spans[2 * i].denied + t->spans[2 * i + 1].denied };
        memset(t->spans + SPANS / 2, 0, sizeof t->spans / 2);
    }
    return &t->spans[time / t->span_ms];
}

static void add_decision(struct reader *r, bool allowed)
{
    struct tally *t = r->t;
    bool is_request = text_is(field(r, "kind"), "request"), audited = json_object_get(r->line, "audit");
    bool is_network = is_request || text_is(field(r, "kind"), "connect");
    struct span *span = span_at(t, r->now);
    char name[TEXT_MAX];

    ++*(allowed ? &t->allowed : &t->denied);
    ++*(allowed ? &span->allowed : &span->denied);
    t->audited += audited;
    host_of(field(r, "target"), name);

    struct host_row *host = is_network ? find_host(r, name, allowed) : NULL;
    if (host) {
        if (allowed && host->connections + host->requests == 0)
            add_moment(r, TONE_ALLOWED, "reached", name);
        see(r, &host->seen);
        ++*(!allowed ? &host->denied : is_request ? &host->requests : &host->connections);
    } else if (is_network) {
        t->rowless.hosts++;
    } else if (allowed) {
        add_moment(r, TONE_ALLOWED, field(r, "kind"), field(r, "target"));
    }
    if (!allowed || audited)
        add_denial(r, host, audited);
    if (allowed)
        add_secrets(r, name);
}

static void add_traffic(struct reader *r)
{
    char name[TEXT_MAX];

    host_of(field(r, "target"), name);
    struct host_row *host = find_host(r, name, true);
    if (!host)
        return;
    if (!host->metered)
        host->connections = host->requests = 0;
    r->t->metered = host->metered = true;
    host->connections += number(r, "connections");
    host->requests += number(r, "requests");
    host->sent += number(r, "sent");
    host->received += number(r, "received");
}

static void add_line(struct reader *r, struct slice text)
{
    json_auto_t *line = json_loadb((const char *)text.ptr, text.len, 0, NULL);

    r->line = line;
    const char *kind = field(r, "kind"), *verdict = field(r, "verdict");
    int64_t time = tally_time(field(r, "time"));
    if (time < 0) {
        r->t->damaged++;
        return;
    }
    r->now = time > r->started ? time - r->started : 0;
    r->t->last = r->now > r->t->last ? r->now : r->t->last;

    if (*verdict) {
        add_decision(r, text_is(verdict, "allow"));
    } else if (text_is(kind, "traffic")) {
        add_traffic(r);
    } else if (text_is(kind, "flood")) {
        r->t->flooded = number(r, "left_out");
        r->t->flooded_denials = number(r, "denials");
    } else {
        add_moment(r, TONE_PLAIN, kind, field(r, *field(r, "message") ? "message" : "target"));
    }
}

static int busiest_first(const void *left, const void *right)
{
    const struct host_row *a = left, *b = right;
    const uint64_t keys[][2] = { { a->sent + a->received, b->sent + b->received },
                                 { a->connections + a->requests, b->connections + b->requests },
                                 { a->denied, b->denied } };

    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] > keys[i][1] ? -1 : 1;
    return strcmp(a->name, b->name);
}

int tally_read(struct arena *a, int log, int64_t started, struct tally *ret, struct error *err)
{
    json_auto_t *index = json_object();
    struct reader r = { a, ret, index, started, .out_of_memory = !index };
    AUTO_BUF pending = BUF_INIT(2 * (size_t)LINE_MAX_BYTES);
    uint8_t chunk[64 * KIB];

    *ret = (struct tally){ .span_ms = 1 };
    for (ssize_t n; !r.out_of_memory && (n = read(log, chunk, sizeof chunk)) != 0;) {
        if (n < 0)
            return error_sys(err, "cannot read the log");
        buf_add(&pending, slice_from(chunk, (size_t)n));
        if (buf_check(&pending, err) < 0)
            return err->code;

        struct slice rest = buf_slice(&pending), line;
        while (slice_cut(&rest, '\n', &line))
            add_line(&r, line);
        /* Of a line that is too long, the end is left to be counted as damaged. */
        buf_consume(&pending, pending.len - (rest.len > LINE_MAX_BYTES ? 1 : rest.len));
    }
    (void)span_at(ret, ret->last);
    if (ret->hosts.len > 1)
        qsort(ret->hosts.items, ret->hosts.len, sizeof *ret->hosts.items, busiest_first);
    return r.out_of_memory ? error_nomem(err) : 0;
}
