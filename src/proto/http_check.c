#include "proto/http_check.h"

#include "base/text.h"
#include "base/utf8.h"

enum { METHOD_MAX = 32 };

static const struct slice hop_fields[] = {
    SLICE_INIT("connection"), SLICE_INIT("keep-alive"),        SLICE_INIT("proxy-connection"),
    SLICE_INIT("upgrade"),    SLICE_INIT("transfer-encoding"), SLICE_INIT("http2-settings"),
};

/* Frameworks obey the first five. The rest have been taken out already, unless they were disguised. */
static const struct slice overriding_fields[] = {
    SLICE_INIT("x-http-method-override"), SLICE_INIT("x-http-method"),     SLICE_INIT("x-method-override"),
    SLICE_INIT("x-original-url"),         SLICE_INIT("x-rewrite-url"),     SLICE_INIT("host"),
    SLICE_INIT("content-length"),         SLICE_INIT("transfer-encoding"),
};

static const struct slice head_only_fields[] = {
    SLICE_INIT("authorization"),
    SLICE_INIT("cookie"),
    SLICE_INIT("content-type"),
    SLICE_INIT("content-encoding"),
};

/* CGI and its heirs make X_Name and X.Name the same as X-Name. */
static bool is_among(struct slice name, const struct slice *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;

        if (name.len != names[i].len)
            continue;
        for (char c; same < name.len; same++) {
            c = ascii_lower((char)name.ptr[same]);
            if ((c == '_' || c == '.' ? '-' : c) != (char)names[i].ptr[same])
                break;
        }
        if (same == name.len)
            return true;
    }
    return false;
}

static bool is_token(struct slice s)
{
    for (size_t i = 0; i < s.len; i++)
        if (!ascii_is_alnum((char)s.ptr[i]) && !slice_has(slice_of("-_.!#$%&'*+^`|~"), s.ptr[i]))
            return false;
    return s.len > 0;
}

int http_take_field(struct arena *a, struct http_head *h, struct slice name, struct slice value,
                    struct error *err)
{
    if (!is_token(name))
        return error_set(err, -EBADMSG, "a header's name is empty, or holds a space or another separator");
    if (!http_is_value(value))
        return error_set(err, -EBADMSG, "a header's value holds a control character");
    if (h->fields.len >= HTTP_FIELDS_MAX)
        return error_set(err, -EMSGSIZE, "it has more than the limit of %d headers", HTTP_FIELDS_MAX);

    struct http_field *f = LIST_PUSH(a, &h->fields);
    if (!f)
        return error_nomem(err);
    *f = (struct http_field){ name, slice_trim(value) };
    return 0;
}

int http_take_length(struct http_head *h, int64_t *ret, struct error *err)
{
    const struct http_field *f = http_find(h, "content-length");
    uint64_t length;

    *ret = -1;
    if (!f)
        return 0;
    if (http_count(h, "content-length") > 1)
        return error_set(err, -EBADMSG, "it has more than one Content-Length");
    if (!slice_to_u64(f->value, &length) || length > INT64_MAX)
        return error_set(err, -EBADMSG, "its Content-Length is not one plain number");
    http_remove(h, "content-length");
    *ret = (int64_t)length;
    return 0;
}

bool http_lists(const struct http_head *h, const char *name, const char *word)
{
    for (size_t i = 0; i < h->fields.len; i++) {
        struct slice rest = h->fields.items[i].value, item;

        if (!slice_is_nocase(h->fields.items[i].name, name))
            continue;
        while (slice_next_field(&rest, ',', &item))
            if (slice_is_nocase(slice_trim(item), word))
                return true;
    }
    return false;
}

/* A field that Connection names is not removed. That header is never sent on, so the server reads the field
 * just as the rules did. */
void http_remove_hop_fields(struct http_head *h)
{
    bool wants_trailers = http_lists(h, "te", "trailers");
    size_t kept = 0;

    for (size_t i = 0; i < h->fields.len; i++) {
        struct http_field f = h->fields.items[i];

        if (slice_is_nocase(f.name, "te")) {
            if (!wants_trailers)
                continue;
            f.value = slice_of("trailers");
            wants_trailers = false;
        }
        if (!is_among(f.name, hop_fields, COUNT(hop_fields)))
            h->fields.items[kept++] = f;
    }
    h->fields.len = kept;
}

/* Some servers take "post" for POST, which a rule against POST would miss. */
static bool is_method(struct slice s)
{
    for (size_t i = 0; i < s.len; i++)
        if ((s.ptr[i] < 'A' || s.ptr[i] > 'Z') && s.ptr[i] != '-' && s.ptr[i] != '_')
            return false;
    return s.len > 0 && s.len <= METHOD_MAX;
}

/* A server that reads Latin-1 takes a lone 0x85 or 0xa0 for a space, and so drops it from "/..". */
static bool is_target(struct slice s)
{
    for (size_t i = 0; i < s.len; i++)
        if (s.ptr[i] <= ' ' || s.ptr[i] == 0x7f || s.ptr[i] == '#')
            return false;
    return s.len > 0 && s.ptr[0] == '/' && utf8_is_valid(s);
}

static int refuse_fields(const struct http_head *h, const struct slice *names, size_t count, const char *why,
                         struct error *err)
{
    for (size_t i = 0; i < h->fields.len; i++)
        if (is_among(h->fields.items[i].name, names, count))
            return error_set(err, -EBADMSG, "the header %.*s %s", SLICE_ARGS(h->fields.items[i].name), why);
    return 0;
}

int http_check_request(const struct http_head *h, struct error *err)
{
    if (!is_method(h->method))
        return error_set(err, -EBADMSG, "its method is not one word in capitals");
    if (slice_is(h->method, "CONNECT"))
        return error_set(err, -EBADMSG, "CONNECT would open a tunnel, which cannot be inspected");
    if (!is_target(h->target) && !(slice_is(h->method, "OPTIONS") && slice_is(h->target, "*")))
        return error_set(err, -EBADMSG,
                         "its target is not a path in UTF-8, or holds a space, # or control character");
    return refuse_fields(h, overriding_fields, COUNT(overriding_fields),
                         "could make the server read another request than the one that was checked", err);
}

int http_check_request_trailers(const struct http_head *h, struct error *err)
{
    static const char why[] = "cannot be a trailer";

    if (refuse_fields(h, overriding_fields, COUNT(overriding_fields), why, err) < 0)
        return err->code;
    return refuse_fields(h, head_only_fields, COUNT(head_only_fields), why, err);
}

bool http_is_bodiless(struct slice method, unsigned status)
{
    return slice_is(method, "HEAD") || status == 204 || status == 304 || (status < 200 && status != 101);
}
