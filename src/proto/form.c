#include "proto/form.h"

#include "proto/fields_reader.h"
#include "proto/url.h"

enum form_kind form_kind_of(struct slice type)
{
    if (slice_is_nocase(type, "application/x-www-form-urlencoded"))
        return FORM_ENCODED;
    if (slice_is_nocase(type, "application/json") || slice_ends_nocase(type, "+json"))
        return FORM_JSON;
    return FORM_NONE;
}

static int add_parameter(struct fields_reader *r, struct slice name, struct slice value, struct error *err)
{
    AUTO_BUF key = BUF_INIT(name.len);
    AUTO_BUF decoded = BUF_INIT(value.len);

    (void)url_decode(name, URL_FORM, &key);
    (void)url_decode(value, URL_FORM, &decoded);
    if (buf_check(&key, err) < 0 || buf_check(&decoded, err) < 0)
        return err->code;

    struct field f = { .parent = "", .key = arena_copy(r->arena, buf_slice(&key)) };
    return fields_add(r, f, value, buf_slice(&decoded), err);
}

int form_parse(struct arena *a, enum form_kind kind, struct slice text, struct form *ret, struct error *err)
{
    struct fields_reader r = { a, { .text = text }, text };
    struct slice name, value;

    ret->kind = kind;
    if (kind == FORM_JSON)
        return fields_parse(a, FIELDS_JSON, text, &ret->fields, err);
    while (url_next_parameter(&text, &name, &value))
        if (value.len > 0 && add_parameter(&r, name, value, err) < 0)
            return err->code;
    ret->fields = r.fields;
    return 0;
}

int form_write(const struct form *f, struct buf *out, struct error *err)
{
    struct slice text = f->fields.text;
    size_t done = 0;

    if (f->kind == FORM_JSON)
        return fields_write(&f->fields, out, err);
    for (size_t i = 0; i < f->fields.all.len; i++) {
        const struct field *field = &f->fields.all.items[i];
        if (!field->replacement)
            continue;
        buf_add(out, slice_from(text.ptr + done, field->start - done));
        url_encode(slice_of(field->replacement), "", out);
        done = field->end;
    }
    buf_add(out, slice_from(text.ptr + done, text.len - done));
    return buf_check(out, err);
}
