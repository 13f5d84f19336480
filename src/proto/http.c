#include "proto/http.h"

const struct http_field *http_find(const struct http_head *h, const char *name)
{
    for (size_t i = 0; i < h->fields.len; i++)
        if (slice_is_nocase(h->fields.items[i].name, name))
            return &h->fields.items[i];
    return NULL;
}

size_t http_count(const struct http_head *h, const char *name)
{
    size_t n = 0;

    for (size_t i = 0; i < h->fields.len; i++)
        n += slice_is_nocase(h->fields.items[i].name, name);
    return n;
}

void http_remove(struct http_head *h, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < h->fields.len; i++)
        if (!slice_is_nocase(h->fields.items[i].name, name))
            h->fields.items[kept++] = h->fields.items[i];
    h->fields.len = kept;
}

bool http_is_value(struct slice s)
{
    for (size_t i = 0; i < s.len; i++)
        if ((s.ptr[i] < ' ' && s.ptr[i] != '\t') || s.ptr[i] == 0x7f)
            return false;
    return true;
}

int http_add(struct arena *a, struct http_head *h, const char *name, struct slice value, struct error *err)
{
    if (!http_is_value(value))
        return error_set(err, -EINVAL, "the value for the header %s holds a control character", name);

    const char *copy = arena_copy(a, value);
    struct http_field *f = copy ? LIST_PUSH(a, &h->fields) : NULL;
    if (!f)
        return error_nomem(err);
    *f = (struct http_field){ slice_of(name), slice_from(copy, value.len) };
    return 0;
}

int http_set(struct arena *a, struct http_head *h, const char *name, struct slice value, struct error *err)
{
    http_remove(h, name);
    return http_add(a, h, name, value, err);
}

struct slice http_media_type(const struct http_head *h)
{
    const struct http_field *f = http_find(h, "content-type");
    struct slice rest = f ? f->value : slice_of(""), type;

    return slice_trim(slice_cut(&rest, ';', &type) ? type : rest);
}

/* The others have too many aliases to list: EBCDIC also goes by "cp037" and "037". */
static bool extends_ascii(struct slice charset)
{
    struct slice known =
        slice_of("utf-8 utf8 us-ascii ascii iso-8859 iso8859 iso_8859 latin windows-125 cp125 "
                 "gb big5 euc- shift_jis koi8- binary unknown-8bit");

    slice_skip(&charset, "\"");
    for (struct slice start; slice_next_field(&known, ' ', &start);)
        if (charset.len >= start.len &&
            strncasecmp((const char *)charset.ptr, (const char *)start.ptr, start.len) == 0)
            return true;
    return charset.len == 0;
}

bool http_charset_extends_ascii(const struct http_head *h)
{
    for (size_t i = 0; i < h->fields.len; i++) {
        struct slice rest = h->fields.items[i].value, value, name;

        if (!slice_is_nocase(h->fields.items[i].name, "content-type"))
            continue;
        while (slice_next_field(&rest, ';', &value))
            if (slice_cut(&value, '=', &name) && slice_is_nocase(slice_trim(name), "charset") &&
                !extends_ascii(slice_trim(value)))
                return false;
    }
    return true;
}
