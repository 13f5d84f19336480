#include "proto/decision.h"

#include <stddef.h>

#include "base/escape.h"

#define FIELD(name)                                                                                          \
    {                                                                                                        \
        offsetof(struct decision, name), sizeof((struct decision){ 0 }.name)                                 \
    }

static const struct field {
    size_t offset, size;
} fields[] = { FIELD(kind),   FIELD(target), FIELD(address), FIELD(rule),
               FIELD(reason), FIELD(cure),   FIELD(secret),  FIELD(program) };

void decision_encode(const struct decision *d, struct buf *out)
{
    buf_add_uint(out, 1, d->allow);
    buf_add_uint(out, 1, d->audited);
    for (size_t i = 0; i < COUNT(fields); i++)
        buf_add_counted(out, 2, slice_of((const char *)d + fields[i].offset));
}

int decision_decode(struct slice *bytes, struct decision *ret, struct error *err)
{
    struct slice text;
    uint32_t allow = 0, audited = 0;
    bool ok = slice_take_uint(bytes, 1, &allow) && allow <= 1 && slice_take_uint(bytes, 1, &audited) &&
              audited <= allow;

    ret->allow = allow;
    ret->askable = ASK_NEVER;
    ret->audited = audited;
    for (size_t i = 0; ok && i < COUNT(fields); i++)
        ok = slice_take_counted(bytes, 2, &text) &&
             slice_to_text(text, (char *)ret + fields[i].offset, fields[i].size);
    return ok ? 0 : error_set(err, -EBADMSG, "a malformed decision arrived");
}

const char *decision_key(const struct decision *d, char out[DECISION_KEY_MAX])
{
    TEXT_JOIN(out, DECISION_KEY_MAX, d->target, "\n", d->reason);
    return out;
}

void decision_approve(struct decision *d)
{
    d->allow = true;
    d->askable = ASK_NEVER;
    *d->cure = '\0';
    TEXT_JOIN(d->reason, sizeof d->reason, "the user said yes");
}

void decision_refuse(struct decision *d, const char *reason)
{
    size_t len = strlen(d->reason);

    d->askable = ASK_NEVER;
    text_format(d->reason + len, sizeof d->reason - len, ", and %s", reason);
}

static void add_line(struct buf *out, const char *label, const char *text)
{
    if (!*text)
        return;
    buf_add_text(out, label);
    escape_display(out, slice_of(text));
    buf_add_text(out, "\n");
}

void decision_explain(const struct decision *d, struct buf *out)
{
    buf_add_text(out, d->audited   ? "allowed only to be recorded, or else denied: "
                      : d->allow   ? "allowed: "
                      : d->askable ? "would be asked about, or else denied: "
                                   : "denied: ");
    escape_display(out, slice_of(d->kind));
    add_line(out, " ", d->target);
    add_line(out, "  program:  ", d->program);
    add_line(out, "  reason:   ", d->reason);
    add_line(out, "  rule:     ", d->rule);
    add_line(out, "  to allow: ", d->cure);
}
