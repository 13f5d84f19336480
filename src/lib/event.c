/* Events: reading them, and their fields. */
#include "lib/private.h"

#include <stdlib.h>

_Static_assert(PADDOCK_EVENT_DECISION == (int)EVENT_DECISION &&
                   PADDOCK_EVENT_QUESTION == (int)EVENT_QUESTION &&
                   PADDOCK_EVENT_SETTLED == (int)EVENT_SETTLED && PADDOCK_EVENT_LOG == (int)EVENT_LOG &&
                   PADDOCK_EVENT_NOTICE == (int)EVENT_NOTICE,
               "the public kinds arrive as they are");

struct paddock_event {
    enum paddock_event_kind kind;
    char fields[]; /* names and values in turn, up to an empty name */
};

int event_new(const struct msg *m, struct paddock_event **ret, struct error *err)
{
    /* Three NULs end the last name, its value and the row, whatever the body is. */
    struct paddock_event *e = calloc(1, sizeof *e + m->body.len + 3);

    if (!e)
        return error_nomem(err);
    e->kind = m->number;
    memcpy(e->fields, m->body.ptr, m->body.len);
    *ret = e;
    return 0;
}

void paddock_event_free(struct paddock_event *e)
{
    free(e);
}

static int next_event(struct paddock_sandbox *s, int64_t deadline, struct paddock_event **ret,
                      struct error *err)
{
    struct channel c = { s->events, PARTY_CLIENT, PARTY_SUPERVISOR };
    struct msg m;

    /* Another thread may take the event that woke this one. */
    while (channel_expect(&c, MSG_EVENT, &m, err) < 0)
        if (err->code != -EAGAIN || await_readable(c.fd, deadline, err) < 0)
            return err->code == -EPIPE ? report_ended(err) : err->code;
    return event_new(&m, ret, err);
}

int paddock_next_event(struct paddock_sandbox *s, int timeout, struct paddock_event **ret,
                       struct paddock_error *out)
{
    struct error err;

    *ret = NULL;
    return report(next_event(s, deadline_after(timeout), ret, &err), &err, out);
}

int paddock_events_fd(const struct paddock_sandbox *s)
{
    return s->events;
}

enum paddock_event_kind paddock_event_kind(const struct paddock_event *e)
{
    return e->kind;
}

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

const char *paddock_event_field(const struct paddock_event *e, const char *name)
{
    for (const char *field = e ? e->fields : ""; *field; field = after(after(field)))
        if (text_is(field, name))
            return after(field);
    return NULL;
}

const char *paddock_event_field_name(const struct paddock_event *e, size_t n)
{
    for (const char *field = e ? e->fields : ""; *field; field = after(after(field)))
        if (n-- == 0)
            return field;
    return NULL;
}

int paddock_event_allows(const struct paddock_event *e)
{
    const char *verdict = paddock_event_field(e, "verdict");

    return verdict && text_is(verdict, "allow");
}
