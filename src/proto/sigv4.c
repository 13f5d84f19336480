#include "proto/sigv4.h"

#include <stdlib.h>

#include "base/text.h"
#include "proto/url.h"

enum { TEXT_MAX = 1024 * 1024 };

static bool is_presigned(const struct http_head *h)
{
    static const char *const signs[] = { "x-amz-credential", "x-amz-signature", "x-amz-security-token",
                                         "awsaccesskeyid" };
    AUTO_BUF decoded = BUF_INIT(TEXT_MAX);
    struct slice path, query, name, value;

    for (url_split(h->target, &path, &query); url_next_parameter(&query, &name, &value);) {
        buf_truncate(&decoded, 0);
        (void)url_decode(name, URL_FORM, &decoded);
        for (size_t i = 0; i < COUNT(signs); i++)
            if (decoded.failure || slice_is_nocase(buf_slice(&decoded), signs[i]))
                return true;
    }
    return false;
}

enum aws_signing aws_signing_of(const struct http_head *h)
{
    if (is_presigned(h))
        return AWS_PRESIGNED;
    for (size_t i = 0; i < h->fields.len; i++) {
        struct slice value = h->fields.items[i].value;

        if (!slice_is_nocase(h->fields.items[i].name, "authorization"))
            continue;
        if (slice_skip(&value, SIGV4_ALGORITHM " "))
            return AWS_SIGV4;
        if (slice_skip(&value, "AWS4-ECDSA-"))
            return AWS_SIGV4A;
        if (slice_starts_nocase(value, "aws"))
            return AWS_SIGV2;
    }
    return slice_is_nocase(http_media_type(h), "multipart/form-data") && !http_find(h, "authorization")
               ? AWS_FORM
               : AWS_UNSIGNED;
}

static bool is_word(struct slice s)
{
    for (size_t i = 0; i < s.len; i++)
        if (!ascii_is_alnum((char)s.ptr[i]) && s.ptr[i] != '-')
            return false;
    return s.len > 0;
}

/* A few have capitals, such as IoTSecuredTunneling. They must be no way round our lists of services. */
static bool take_service(struct slice name, struct sigv4_claim *c)
{
    if (!is_word(name) || !slice_to_text(name, c->service, sizeof c->service))
        return false;
    for (char *p = c->service; *p; p++)
        *p = ascii_lower(*p);
    return true;
}

/* KEY/DATE/REGION/SERVICE/aws4_request */
static bool parse_credential(struct slice text, struct sigv4_claim *c)
{
    struct slice key, date, region, service;

    return slice_cut(&text, '/', &key) && slice_to_text(key, c->key_id, sizeof c->key_id) &&
           slice_to_text(text, c->scope, sizeof c->scope) && slice_cut(&text, '/', &date) && date.len == 8 &&
           is_word(date) && slice_cut(&text, '/', &region) && (region.len == 0 || is_word(region)) &&
           slice_cut(&text, '/', &service) && take_service(service, c) && slice_is(text, "aws4_request");
}

static bool take_part(struct slice *rest, const char *name, struct slice *ret)
{
    if (!slice_next_field(rest, ',', ret))
        return false;
    *ret = slice_trim(*ret);
    return slice_skip(ret, name);
}

int sigv4_claim_parse(const struct http_head *h, struct sigv4_claim *ret, struct error *err)
{
    const struct http_field *authorization = http_find(h, "authorization"),
                            *date = http_find(h, "x-amz-date");
    struct slice rest = authorization ? authorization->value : slice_of(""), credential, signature;

    if (http_count(h, "authorization") != 1 || http_count(h, "x-amz-content-sha256") > 1 ||
        !slice_skip(&rest, SIGV4_ALGORITHM " ") || !take_part(&rest, "Credential=", &credential) ||
        !take_part(&rest, "SignedHeaders=", &ret->signed_headers) ||
        !take_part(&rest, "Signature=", &signature) || rest.len > 0 || !parse_credential(credential, ret))
        return error_set(err, -EBADMSG, "its AWS signature is malformed");
    if (!date || date->value.len != sizeof ret->time - 1 ||
        !slice_to_text(date->value, ret->time, sizeof ret->time) || memcmp(ret->time, ret->scope, 8) != 0)
        return error_set(err, -EBADMSG, "it has no X-Amz-Date that agrees with its AWS signature");
    return 0;
}

bool sigv4_is_s3(const char *service)
{
    return text_among(service, "s3 s3express s3-outposts s3-object-lambda");
}

/* Without empty and dot segments, and encoded a second time. */
static void add_normal_path(struct slice path, struct buf *out)
{
    bool directory = path.len > 0 && path.ptr[path.len - 1] == '/';
    size_t root = out->len;
    struct slice segment;

    while (slice_next_field(&path, '/', &segment)) {
        if (slice_is(segment, "..")) {
            const uint8_t *last = out->len > root ? memrchr(out->data + root, '/', out->len - root) : NULL;
            buf_truncate(out, last ? (size_t)(last - out->data) : root);
        } else if (segment.len > 0 && !slice_is(segment, ".")) {
            buf_add_text(out, "/");
            url_encode(segment, "", out);
        }
    }
    buf_add_text(out, directory || out->len == root ? "/" : "");
}

struct pair {
    const char *name, *value;
    size_t position;
};

struct pairs {
    struct pair *items;
    size_t len;
};

static int add_pair(struct arena *a, struct pairs *all, const char *name, const char *value,
                    struct error *err)
{
    struct pair *p = name && value ? LIST_PUSH(a, all) : NULL;

    if (!p)
        return error_nomem(err);
    *p = (struct pair){ name, value, all->len };
    return 0;
}

static int by_name_and_value(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;

    return text_is(a->name, b->name) ? strcmp(a->value, b->value) : strcmp(a->name, b->name);
}

static int by_name_and_position(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;

    return text_is(a->name, b->name) ? (a->position > b->position) - (a->position < b->position)
                                     : strcmp(a->name, b->name);
}

static const char *recode(struct arena *a, struct slice text, const char *spared)
{
    AUTO_BUF decoded = BUF_INIT(TEXT_MAX);
    AUTO_BUF encoded = BUF_INIT(TEXT_MAX);

    (void)url_decode(text, URL_FORM, &decoded);
    url_encode(buf_slice(&decoded), spared, &encoded);
    return decoded.failure || encoded.failure ? NULL : arena_copy(a, buf_slice(&encoded));
}

static int add_query(struct arena *a, struct slice query, struct buf *out, struct error *err)
{
    struct pairs all = { 0 };
    struct slice name, value;

    while (url_next_parameter(&query, &name, &value))
        if (add_pair(a, &all, recode(a, name, ""), recode(a, value, ""), err) < 0)
            return err->code;
    if (all.len > 0)
        qsort(all.items, all.len, sizeof *all.items, by_name_and_value);
    for (size_t i = 0; i < all.len; i++)
        buf_printf(out, "%s%s=%s", i > 0 ? "&" : "", all.items[i].name, all.items[i].value);
    return 0;
}

static bool is_covered(const struct sigv4_claim *c, const char *name)
{
    struct slice rest = c->signed_headers, listed;

    while (slice_next_field(&rest, ';', &listed))
        if (slice_is_nocase(listed, name))
            return true;
    return text_is(name, "x-amz-security-token");
}

static int collect_headers(struct arena *a, const struct http_head *h, const struct sigv4_claim *c,
                           struct pairs *all, struct error *err)
{
    for (size_t i = 0; i < h->fields.len; i++) {
        char *name = arena_copy(a, h->fields.items[i].name);

        if (!name)
            return error_nomem(err);
        for (char *p = name; *p; p++)
            *p = ascii_lower(*p);
        if (is_covered(c, name) &&
            add_pair(a, all, name, arena_copy(a, slice_trim(h->fields.items[i].value)), err) < 0)
            return err->code;
    }
    return add_pair(a, all, "host", arena_copy(a, h->authority), err);
}

static void add_squeezed(const char *text, struct buf *out)
{
    while (*text) {
        size_t word = strcspn(text, " \t"), gap = strspn(text + word, " \t");

        buf_add(out, slice_from(text, word));
        buf_add_text(out, gap > 0 ? " " : "");
        text += word + gap;
    }
}

static void add_headers(struct pairs *all, struct buf *out, struct buf *names)
{
    qsort(all->items, all->len, sizeof *all->items, by_name_and_position);
    for (size_t i = 0; i < all->len; i++) {
        const struct pair *p = &all->items[i];

        if (i > 0 && text_is(p->name, p[-1].name)) {
            buf_add_text(out, ",");
        } else {
            buf_printf(out, "\n%s:", p->name);
            buf_printf(names, "%s%s", i > 0 ? ";" : "", p->name);
        }
        add_squeezed(p->value, out);
    }
}

int sigv4_canonical(struct arena *a, const struct http_head *h, const struct sigv4_claim *c,
                    struct slice payload_hash, struct buf *out, struct buf *names, struct error *err)
{
    struct pairs headers = { 0 };
    struct slice path, query;

    url_split(h->target, &path, &query);
    buf_printf(out, "%.*s\n", SLICE_ARGS(h->method));
    if (sigv4_is_s3(c->service)) {
        const char *key = recode(a, path, "/"); /* S3 too reads a plus sign as a space */
        if (!key)
            return error_nomem(err);
        buf_add_text(out, key);
    } else {
        add_normal_path(path, out);
    }
    buf_add_text(out, "\n");
    if (add_query(a, query, out, err) < 0 || collect_headers(a, h, c, &headers, err) < 0)
        return err->code;
    add_headers(&headers, out, names);
    buf_printf(out, "\n\n%s\n%.*s", buf_text(names), SLICE_ARGS(payload_hash));
    return buf_check(names, err) < 0 ? err->code : buf_check(out, err);
}
