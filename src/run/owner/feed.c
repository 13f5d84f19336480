#include "run/owner/feed.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "proto/channel.h"
#include "proto/owner.h"
#include "run/json.h"

/* `value` is escaped already. One that does not fit is cut between two characters. */
static void add_field(struct buf *body, const char *name, struct slice value)
{
    enum { VALUE_MAX = 4096 };
    size_t taken = body->len + strlen(name) + 2, room = MSG_BODY_MAX - taken;

    if (value.len == 0 || taken >= MSG_BODY_MAX)
        return;
    room = room < VALUE_MAX ? room : VALUE_MAX;
    if (value.len > room)
        for (value.len = room; value.len > 0 && (value.ptr[value.len] & 0xc0) == 0x80;)
            value.len--;
    buf_printf(body, "%s%c%.*s%c", name, 0, SLICE_ARGS(value), 0);
}

static void add_text(struct buf *body, const char *name, struct slice text)
{
    AUTO_BUF escaped = BUF_INIT(16 * MIB);

    escape_display(&escaped, text);
    add_field(body, name, buf_slice(&escaped));
}

static void add_number(struct buf *body, const char *name, intmax_t number)
{
    char digits[24];

    text_format(digits, sizeof digits, "%jd", number);
    add_field(body, name, slice_of(digits));
}

static int send_event(int socket, enum event_kind kind, const struct buf *body, struct error *err)
{
    struct channel c = { socket, PARTY_SUPERVISOR, PARTY_CLIENT };

    return buf_check(body, err) < 0
               ? err->code
               : channel_send(&c, (struct msg){ MSG_EVENT, kind, buf_slice(body), -1 }, err);
}

int feed_send_decision(int socket, const struct decision *d, struct error *err)
{
    const char *verdict = d->allow ? "allow" : d->askable ? "ask" : "deny";
    const char *const fields[][2] = {
        { "kind", d->kind }, { "target", d->target },   { "verdict", verdict },
        { "rule", d->rule }, { "address", d->address }, { "reason", d->reason },
        { "cure", d->cure }, { "secret", d->secret },   { "audit", d->audited ? "true" : "" },
    };
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);

    for (size_t i = 0; i < COUNT(fields); i++)
        add_text(&body, fields[i][0], slice_of(fields[i][1]));
    return send_event(socket, EVENT_DECISION, &body, err);
}

/* False if it must be offered again. */
static bool offer(struct feed *f, enum event_kind kind, const struct buf *body)
{
    struct error err;

    if (f->socket < 0 || f->is_full)
        return false;
    if (send_event(f->socket, kind, body, &err) == 0)
        return true;
    if (err.code == -EPIPE)
        fd_close(&f->socket);
    f->is_full = f->socket >= 0;
    return false;
}

static bool offer_question(struct feed *f, const struct query *q)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);
    char offers[32];

    TEXT_JOIN(offers, sizeof offers, "no", q->offers & OFFER_ONCE ? " once" : "",
              q->offers & OFFER_RUN ? " run" : "", q->offers & OFFER_ALWAYS ? " always" : "");
    add_number(&body, "id", q->id);
    add_field(&body, "kind", slice_of(q->kind));
    add_field(&body, "target", slice_of(q->subject));
    add_field(&body, "title", slice_of(q->title));
    add_field(&body, "detail", slice_of(q->detail));
    add_field(&body, "offers", slice_of(offers));
    add_number(&body, "seconds", (q->deadline - clock_ms() + 999) / 1000);
    return offer(f, EVENT_QUESTION, &body);
}

static bool offer_settled(struct feed *f, uint32_t id)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);

    add_number(&body, "id", id);
    return offer(f, EVENT_SETTLED, &body);
}

static bool is_waiting(const struct asking *a, uint32_t id)
{
    const struct query *q;

    for (size_t n = 0; (q = asking_at(a, n)); n++)
        if (q->id == id)
            return true;
    return false;
}

static uint32_t *place_of(struct feed *f, uint32_t id)
{
    for (size_t i = 0; i < COUNT(f->told); i++)
        if (f->told[i] == id)
            return &f->told[i];
    return NULL;
}

static void pump_questions(struct feed *f)
{
    const struct query *q;

    for (size_t i = 0; i < COUNT(f->told); i++)
        if (f->told[i] && !is_waiting(f->asking, f->told[i]) && offer_settled(f, f->told[i]))
            f->told[i] = 0;
    for (size_t n = 0; (q = asking_at(f->asking, n)); n++) {
        uint32_t *vacant = place_of(f, 0);
        if (vacant && !place_of(f, q->id) && offer_question(f, q))
            *vacant = q->id;
    }
}

static bool offer_log_line(struct feed *f, struct slice line)
{
    json_auto_t *object = json_loadb((const char *)line.ptr, line.len, 0, NULL);
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);
    const char *name;
    json_t *value;

    (void)json_object_del(object, "chain");
    json_object_foreach(object, name, value)
    {
        if (json_is_string(value))
            add_field(&body, name, slice_of(json_string_value(value)));
        else if (json_is_integer(value))
            add_number(&body, name, json_integer_value(value));
        else if (json_is_true(value))
            add_field(&body, name, slice_of("true"));
    }
    return !object || offer(f, json_object_get(object, "verdict") ? EVENT_DECISION : EVENT_LOG, &body);
}

static bool offer_said_line(struct feed *f, struct slice line)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);

    (void)slice_skip(&line, "paddock: ");
    add_text(&body, "message", line);
    return line.len == 0 || offer(f, EVENT_NOTICE, &body);
}

static bool read_more(struct tail *t)
{
    uint8_t chunk[16 * KIB];
    ssize_t n = pread(t->fd, chunk, sizeof chunk, t->offset);

    if (n <= 0)
        return false;
    if (t->unsent.failure) /* a line longer than any of ours */
        buf_free(&t->unsent);
    buf_add(&t->unsent, slice_from(chunk, (size_t)n));
    t->offset += n;
    return true;
}

static void pump_lines(struct feed *f, struct tail *t, bool (*offer_line)(struct feed *, struct slice))
{
    while (f->socket >= 0 && !f->is_full) {
        struct slice rest = buf_slice(&t->unsent), line;

        if (!slice_cut(&rest, '\n', &line)) {
            if (!read_more(t))
                return;
        } else if (offer_line(f, line)) {
            buf_consume(&t->unsent, line.len + 1);
        }
    }
}

void feed_pump(struct feed *f)
{
    if (f->asking)
        pump_questions(f);
    pump_lines(f, &f->log, offer_log_line);
    pump_lines(f, &f->said, offer_said_line);
}

void feed_close(struct feed *f)
{
    /* Closing would not tell the owner while a child of ours still holds a copy. */
    if (f->socket >= 0)
        (void)shutdown(f->socket, SHUT_RDWR);
    fd_close(&f->socket);
    fd_close(&f->log.fd);
    buf_free(&f->log.unsent);
    buf_free(&f->said.unsent);
}
