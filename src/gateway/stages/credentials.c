/* credentials: every place of a request that carries a credential must hold a placeholder, or something that
 * the host issued.
 *
 * Trust:     the request is the workload's.
 * Invariant: a secret is put only in such a place, for its own host, over verified TLS or the host's
 *            loopback. Anywhere else its placeholder goes out as it is: a server might store or publish what
 * it finds there. */
#include "gateway/stages/credentials.h"

#include "base/base64.h"
#include "base/text.h"
#include "gateway/stages/confined.h"
#include "gateway/stages/issued.h"
#include "gateway/stages/payload.h"
#include "gateway/stages/vault.h"
#include "proto/credential.h"
#include "proto/url.h"

enum { VALUE_MAX = 128 * 1024 };

/* What the functions that check one place return, unless they fail. */
enum { ACCEPTED, FOREIGN };

struct place {
    enum { IN_HEADER, IN_QUERY, IN_BODY } part;
    struct slice name;
    bool usual; /* any secret may go there, not only those that name it */
};

static bool is_swappable(const struct binding *b, const struct exchange *x)
{
    return (b->kind == BINDING_PLAIN || b->kind == BINDING_ACCESS || b->kind == BINDING_IDENTITY) &&
           binding_reaches(b, x->target);
}

static const struct strings *places_of(const struct secret *s, const struct place *p)
{
    return p->part == IN_HEADER ? &s->headers : p->part == IN_QUERY ? &s->query : &s->body;
}

/* With no name, whether it names any place in that part. */
static bool names(const struct binding *b, const struct place *p)
{
    const struct strings *all = b->secret ? places_of(b->secret, p) : NULL;

    for (size_t i = 0; all && i < all->len; i++)
        if (!p->name.ptr || (p->part == IN_HEADER ? slice_is_nocase : slice_is)(p->name, all->items[i]))
            return true;
    return false;
}

static bool is_named(const struct exchange *x, const struct place *p)
{
    for (size_t i = 0; i < x->g->bindings.all.len; i++)
        if (names(&x->g->bindings.all.items[i], p) &&
            binding_reaches(&x->g->bindings.all.items[i], x->target))
            return true;
    return false;
}

static bool may_swap(const struct exchange *x, const struct binding *b, const struct place *p)
{
    return (x->secure || net_target_is_loopback(x->target)) && is_swappable(b, x) &&
           (p->usual || names(b, p));
}

/* False if the word is no placeholder. Otherwise *word becomes the secret, if that may go there. */
static bool swap(struct exchange *x, const struct place *p, struct slice *word)
{
    const struct secret *withheld = NULL;
    bool known = false;

    for (size_t i = x->g->bindings.all.len; i-- > 0;) {
        const struct binding *b = &x->g->bindings.all.items[i];
        if (!vault_stands_for(b, *word))
            continue;
        known = true;
        if (!may_swap(x, b, p))
            continue;
        if (!confined_withholds(x, b)) {
            vault_note_use(b, &x->decision);
            *word = slice_of(b->value);
            return true;
        }
        withheld = b->secret;
    }
    if (withheld)
        x->withheld = withheld;
    return known;
}

static int tolerate(const struct exchange *x, struct slice word)
{
    return word.len == 0 || vault_admits_own(x->g, x->target) || issued_has(x->g, x->target, word) ? ACCEPTED
                                                                                                   : FOREIGN;
}

/* Replaces `part`, which lies within the field's value. */
static int splice_into(struct exchange *x, struct http_field *f, struct slice part, struct slice with,
                       struct error *err)
{
    size_t before = (size_t)(part.ptr - f->value.ptr);
    size_t after = f->value.len - before - part.len;
    char *value = arena_alloc(x->arena, before + with.len + after + 1);

    if (!value)
        return error_nomem(err);
    memcpy(mempcpy(mempcpy(value, f->value.ptr, before), with.ptr, with.len), part.ptr + part.len, after);
    if (!http_is_value(with))
        return error_set(err, -EINVAL,
                         "the secret %s has several lines or a control character, and cannot go in a header",
                         x->decision.secret);
    f->value = slice_of(value);
    return ACCEPTED;
}

/* Servers go by the password where there is one, so a placeholder for a name does not vouch for it. */
static int check_basic(struct exchange *x, const struct place *p, struct http_field *f, struct basic basic,
                       struct error *err)
{
    AUTO_BUF plain = BUF_INIT(VALUE_MAX);
    AUTO_BUF encoded = BUF_INIT(2 * (size_t)VALUE_MAX);
    struct slice user = basic.user, password = basic.password;
    bool user_known = swap(x, p, &user), password_known = swap(x, p, &password);

    if (!password_known && !(user_known && credential_is_filler(password)) &&
        tolerate(x, password.len > 0 ? password : user) == FOREIGN && tolerate(x, basic.encoded) == FOREIGN)
        return FOREIGN;
    if (user.ptr == basic.user.ptr && password.ptr == basic.password.ptr)
        return ACCEPTED;
    buf_add(&plain, user);
    buf_add_text(&plain, ":");
    buf_add(&plain, password);
    base64_encode(&encoded, buf_slice(&plain), 0);
    if (buf_check(&plain, err) < 0 || buf_check(&encoded, err) < 0 ||
        vault_add_spelling(x->g, buf_slice(&encoded), basic.encoded, err) < 0)
        return err->code;
    return splice_into(x, f, basic.encoded, buf_slice(&encoded), err);
}

/* In a header that a secret names, its placeholder may stand anywhere. */
static int check_within(struct exchange *x, const struct place *p, struct http_field *f, struct error *err)
{
    bool has_one = false;

    for (size_t i = 0; i < x->g->bindings.all.len; i++) {
        const struct binding *b = &x->g->bindings.all.items[i];
        struct slice found = slice_of(b->placeholder);

        found.ptr =
            names(b, p) && found.len > 0 ? memmem(f->value.ptr, f->value.len, found.ptr, found.len) : NULL;
        struct slice secret = found;
        if (!found.ptr || !swap(x, p, &secret))
            continue;
        if (splice_into(x, f, found, secret, err) < 0)
            return err->code;
        has_one = true;
    }
    return has_one ? ACCEPTED : tolerate(x, credential_token(f->value));
}

static int check_cookies(struct exchange *x, const struct place *p, struct http_field *f, struct error *err)
{
    struct slice rest = f->value, cookie, name;

    while (slice_next_field(&rest, ';', &cookie)) {
        struct slice value = slice_trim(cookie);
        if (!(slice_cut(&value, '=', &name) && swap(x, p, &value)) &&
            tolerate(x, slice_trim(cookie)) == FOREIGN)
            return FOREIGN;
    }
    return is_named(x, p) && check_within(x, p, f, err) < 0 ? err->code : ACCEPTED;
}

static bool is_left_to_signing(const struct exchange *x, const struct http_field *f)
{
    struct slice value = f->value;

    if (!slice_is_nocase(f->name, "x-amz-security-token") &&
        !(slice_is_nocase(f->name, "authorization") && slice_skip(&value, "AWS")))
        return false;
    for (size_t i = 0; i < x->g->bindings.all.len; i++)
        if (x->g->bindings.all.items[i].kind == BINDING_AWS_SECRET &&
            binding_reaches(&x->g->bindings.all.items[i], x->target))
            return true;
    return false;
}

static int check_header(struct exchange *x, struct http_field *f, struct error *err)
{
    struct place p = { IN_HEADER, f->name, credential_is_header(f->name) };
    AUTO_BUF space = BUF_INIT(VALUE_MAX);
    struct basic basic;

    if (slice_is_nocase(f->name, "cookie"))
        return check_cookies(x, &p, f, err);
    if (!(p.usual || is_named(x, &p)) || f->value.len == 0 || is_left_to_signing(x, f))
        return ACCEPTED;

    struct slice token = credential_token(f->value), secret = token;
    if (swap(x, &p, &secret))
        return splice_into(x, f, token, secret, err);
    return credential_basic(f->value, &space, &basic) ? check_basic(x, &p, f, basic, err)
                                                      : check_within(x, &p, f, err);
}

static int deny(struct exchange *x, const char *kind, struct slice name, struct error *err)
{
    char where[120];

    text_format(where, sizeof where, "the %s %.*s", kind, SLICE_ARGS(name));
    vault_deny_own(x->g, x->target, where, &x->decision);
    return exchange_deny(x, err);
}

static int check_headers(struct exchange *x, struct error *err)
{
    struct http_head *h = &x->request.head;
    const struct secret *withheld = NULL;
    size_t kept = 0;

    /* A server refuses a token that it does not know, even where it needs none. So such a header goes. */
    for (size_t i = 0; i < h->fields.len; i++) {
        struct http_field *f = &h->fields.items[i];
        x->withheld = NULL;

        int r = check_header(x, f, err);
        if (r != ACCEPTED)
            return r < 0 ? r : deny(x, "header", f->name, err);
        if (x->withheld)
            withheld = x->withheld;
        else
            h->fields.items[kept++] = *f;
    }
    h->fields.len = kept;
    x->withheld = withheld;
    return STAGE_PASS;
}

/* Returns the first field that holds a foreign credential, or NULL. */
static const struct field *check_fields(struct exchange *x, struct place p, struct form *form)
{
    for (size_t i = 0; i < form->fields.all.len; i++) {
        struct field *f = &form->fields.all.items[i];
        struct slice word = slice_of(f->value);

        p.name = slice_of(f->name);
        if (!is_named(x, &p) && !(p.part == IN_QUERY && credential_is_parameter(p.name)))
            continue;
        if (!swap(x, &p, &word) && tolerate(x, word) == FOREIGN)
            return f;
        if ((const char *)word.ptr != f->value)
            f->replacement = (const char *)word.ptr;
    }
    return NULL;
}

static int check_query(struct exchange *x, struct error *err)
{
    AUTO_BUF target = BUF_INIT(VALUE_MAX);
    struct slice path, query;
    struct form form;

    url_split(x->request.head.target, &path, &query);
    if (query.len == 0)
        return STAGE_PASS;
    if (form_parse(x->arena, FORM_ENCODED, query, &form, err) < 0)
        return error_wrap(err, "the query cannot be checked for credentials");

    const struct field *foreign = check_fields(x, (struct place){ IN_QUERY }, &form);
    if (foreign)
        return deny(x, "query parameter", slice_of(foreign->name), err);
    buf_printf(&target, "%.*s?", SLICE_ARGS(path));
    if (form_write(&form, &target, err) < 0)
        return err->code;

    const char *copy = arena_copy(x->arena, buf_slice(&target));
    if (!copy)
        return error_nomem(err);
    x->request.head.target = slice_of(copy);
    return STAGE_PASS;
}

/* Some servers go by the body, whatever its label. To them our field would be part of some other's text. */
static bool may_be_misread(const struct message *m, const struct form *form)
{
    struct slice body = form->fields.text;

    return http_count(&m->head, "content-type") > 1 ||
           (form->kind == FORM_ENCODED && body.len > 0 && !ascii_is_alnum((char)body.ptr[0]) &&
            !slice_has(slice_of("_%&"), body.ptr[0]));
}

static int check_body(struct exchange *x, enum form_kind kind, struct error *err)
{
    struct form form;

    if (payload_read(x, &x->request, kind, &form, err) < 0)
        return error_wrap(err, "the body cannot be checked for credentials");

    const struct field *foreign = check_fields(x, (struct place){ IN_BODY }, &form);
    if (foreign)
        return deny(x, "body field", slice_of(foreign->name), err);
    for (size_t i = 0; i < form.fields.all.len; i++)
        if (form.fields.all.items[i].replacement && may_be_misread(&x->request, &form))
            return error_set(err, -EBADMSG,
                             "no secret is put in a body that may not be what its Content-Type says");
    return payload_write(&x->request, &form, err) < 0 ? err->code : STAGE_PASS;
}

static int request(struct exchange *x, void *state, struct error *err)
{
    enum form_kind kind = form_kind_of(http_media_type(&x->request.head));
    bool reads_body = kind != FORM_NONE && x->request.length != 0 && is_named(x, &(struct place){ IN_BODY });

    (void)state;
    if (reads_body && !x->request.complete)
        return STAGE_HOLD;

    int r = check_headers(x, err);
    if (r == STAGE_PASS)
        r = check_query(x, err);
    return r == STAGE_PASS && reads_body ? check_body(x, kind, err) : r;
}

const struct stage stage_credentials = { .inspects = vault_inspects, .request = request };
