#include "gateway/stages/payload.h"

#include "proto/inflate.h"

static void replace_body(struct message *m, struct buf *body)
{
    struct buf old = m->held;

    m->held = *body;
    m->length = (int64_t)m->held.len;
    *body = old;
}

int payload_read(struct exchange *x, struct message *m, enum form_kind kind, struct form *ret,
                 struct error *err)
{
    AUTO_BUF plain = BUF_INIT(FIELDS_BYTES_MAX);
    enum coding coding = coding_of(&m->head);

    if (coding != CODING_IDENTITY) {
        if (inflate_all(coding, buf_slice(&m->held), &plain, err) < 0)
            return err->code;
        replace_body(m, &plain);
        http_remove(&m->head, "content-encoding");
    }
    return form_parse(x->arena, kind, buf_slice(&m->held), ret, err);
}

int payload_write(struct message *m, const struct form *form, struct error *err)
{
    AUTO_BUF body = BUF_INIT(HELD_BODY_MAX);

    if (form_write(form, &body, err) < 0)
        return err->code;
    replace_body(m, &body);
    return 0;
}
