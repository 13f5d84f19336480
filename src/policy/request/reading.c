#include "policy/request/reading.h"

#include "base/text.h"
#include "proto/url.h"

enum { ENCODED_SLASH = 0x01 };

static const char *const override_headers[] = { "x-http-method-override", "x-http-method",
                                                "x-method-override" };

static int keep(struct arena *a, const struct buf *text, const char **ret, struct error *err)
{
    if (buf_check(text, err) < 0)
        return err->code;
    *ret = arena_copy(a, buf_slice(text));
    return *ret ? 0 : error_nomem(err);
}

int decode_path(struct arena *a, struct slice path, struct decoded_path *ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(path.len);
    struct slice segment;

    (void)url_decode(path, URL_PATH, &text);
    if (keep(a, &text, &ret->divided, err) < 0)
        return err->code;

    buf_truncate(&text, 0);
    for (bool more = true; more;) {
        size_t start = text.len;
        more = slice_cut(&path, '/', &segment);
        (void)url_decode(more ? segment : path, URL_PATH, &text);
        for (size_t i = start; i < text.len; i++)
            if (text.data[i] == '/')
                text.data[i] = ENCODED_SLASH;
        buf_add_text(&text, more ? "/" : "");
    }
    return keep(a, &text, &ret->whole, err);
}

static int decode_part(struct arena *a, struct slice part, struct slice *ret, bool *ambiguous,
                       struct error *err)
{
    AUTO_BUF text = BUF_INIT(part.len);
    const char *copy = NULL;

    *ambiguous |= !url_decode(part, URL_FORM, &text);
    if (keep(a, &text, &copy, err) < 0)
        return err->code;
    *ret = slice_from(copy, text.len);
    return 0;
}

int decode_query(struct arena *a, struct slice query, struct parameters *ret, bool *ambiguous,
                 struct error *err)
{
    struct slice name, value;

    *ambiguous = slice_has(query, ';') || slice_has(query, '#');
    while (url_next_parameter(&query, &name, &value)) {
        struct parameter *p = LIST_PUSH(a, ret);
        if (!p)
            return error_nomem(err);
        if (decode_part(a, name, &p->name, ambiguous, err) < 0 ||
            decode_part(a, value, &p->value, ambiguous, err) < 0)
            return err->code;
    }
    return 0;
}

/* PHP reads "." in a name as "_", and older decoders divide a query at ";" too. */
static bool names_override(struct slice text)
{
    struct slice part, name;

    while (slice_next_field(&text, ';', &part))
        if (slice_next_field(&part, '=', &name) && name.len > strlen("method") &&
            !ascii_is_alpha((char)name.ptr[0]) && json_body_key_is_like(name, "method"))
            return true;
    return false;
}

static bool is_overridden(const struct reading *r)
{
    struct slice first;

    for (size_t i = 0; i < COUNT(override_headers); i++)
        if (http_find(r->request->head, override_headers[i]))
            return true;
    for (size_t i = 0; i < r->query.len; i++) {
        struct parameter p = r->query.items[i];
        if (names_override(p.name) || (slice_cut(&p.value, ';', &first) && names_override(p.value)))
            return true;
    }
    return false;
}

int reading_start(struct arena *a, const struct net_request *q, struct reading *ret, struct error *err)
{
    struct slice query;

    *ret = (struct reading){ .arena = a, .request = q, .method = q->head->method };
    url_split(q->head->target, &ret->sent_path, &query);
    ret->path_ambiguity = url_path_ambiguity(ret->sent_path);
    if (decode_path(a, ret->sent_path, &ret->path, err) < 0 ||
        decode_query(a, query, &ret->query, &ret->query_is_ambiguous, err) < 0)
        return err->code;
    ret->method_is_overridden = is_overridden(ret);
    return 0;
}

void reading_end(struct reading *r)
{
    json_decref(MOVE(r->json));
}

bool reading_is_plain_get(const struct reading *r)
{
    return (slice_is(r->method, "GET") || slice_is(r->method, "HEAD")) && r->request->extent == BODY_NONE &&
           !r->request->websocket && !r->method_is_overridden;
}

const struct parameter *reading_parameter(const struct reading *r, const char *name, size_t *ret_count)
{
    const struct parameter *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < r->query.len; i++)
        if (json_body_key_is_like(r->query.items[i].name, name) && count++ == 0)
            first = &r->query.items[i];
    if (ret_count)
        *ret_count = count;
    return first;
}

int reading_check_plain(const struct reading *r, struct error *err)
{
    if (r->path_ambiguity)
        return error_set(err, -EBADMSG, "its path has %s", r->path_ambiguity);
    if (r->query_is_ambiguous)
        return error_set(err, -EBADMSG, "its query has a ;, # or %% that is not encoded");
    if (r->method_is_overridden)
        return error_set(err, -EBADMSG, "it overrides its own method");
    if (r->request->websocket)
        return error_set(err, -EBADMSG, "it opens a WebSocket, whose messages no rule can see");
    return 0;
}

int reading_starved(const struct reading *r, struct error *err)
{
    if (r->request->body_fault)
        return error_set(err, -EBADMSG, "%s", r->request->body_fault);
    if (r->request->extent == BODY_UNKNOWN)
        return error_set(err, -ENODATA, "its body is not known");
    return error_set(err, r->request->extent == BODY_PART ? -EAGAIN : -EBADMSG, "its body is cut short");
}

int reading_check_body(const struct reading *r, const char *media_type, struct error *err)
{
    if (r->request->extent != BODY_UNKNOWN && !json_body_type_is(r->request->head, media_type))
        return error_set(err, -EBADMSG, "its Content-Type is not %s, in UTF-8", media_type);
    return r->request->extent == BODY_WHOLE ? 0 : reading_starved(r, err);
}

int reading_json(struct reading *r, struct error *err)
{
    if (r->request->extent != BODY_WHOLE)
        return reading_starved(r, err);
    return r->json ? 0 : json_body_parse(r->request->body, &r->json, err);
}
