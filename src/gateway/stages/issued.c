#include "gateway/stages/issued.h"

#include "base/digest.h"
#include "base/text.h"
#include "gateway/stages/vault.h"
#include "proto/credential.h"
#include "proto/form.h"
#include "proto/url.h"

enum { REQUEST_KEPT = 16 * 1024, REPLY_MAX = 64 * 1024, LFS_REPLY_MAX = 1024 * 1024 };

static const char token_fields[] = "token auth_token authToken session_token sessionToken jwt";

struct issued {
    struct {
        struct digest digest;
        struct net_rules hosts; /* those of the secret that the issuer is bound to */
    } ring[ISSUED_MAX];
    size_t count;
};

struct state {
    struct buf request, reply; /* the start of each body; a maximum of 0 keeps none */
    bool lfs;
};

static bool has_digest(const struct issued *all, const struct net_target *t, const struct digest *d)
{
    for (size_t i = 0; all && i < all->count && i < ISSUED_MAX; i++)
        if (text_is(all->ring[i].digest.hex, d->hex) && net_rules_reach(&all->ring[i].hosts, t))
            return true;
    return false;
}

bool issued_has(const struct gateway *g, const struct net_target *t, struct slice word)
{
    struct digest d = digest_of(word);

    return has_digest(g->vault->issued, t, &d);
}

static int remember(struct exchange *x, struct slice word, struct error *err)
{
    const struct binding *b = vault_bound(x->g, x->target);
    struct vault *v = x->g->vault;
    struct digest d = digest_of(word);

    if (has_digest(v->issued, x->target, &d))
        return 0;
    if (!v->issued)
        v->issued = arena_alloc(x->g->arena, sizeof *v->issued);
    if (!v->issued)
        return error_nomem(err);

    size_t slot = v->issued->count++ % ISSUED_MAX;
    v->issued->ring[slot].digest = d;
    v->issued->ring[slot].hosts = binding_reaches(b, x->target) ? b->hosts : b->secret->login->endpoint;
    return 0;
}

static int remember_unless_echoed(struct exchange *x, const struct state *s, struct slice word,
                                  struct error *err)
{
    const struct http_head *h = &x->request.head;
    bool echoed =
        word.len == 0 || slice_contains(h->target, word) || slice_contains(buf_slice(&s->request), word);

    for (size_t i = 0; !echoed && i < h->fields.len; i++)
        echoed = slice_contains(h->fields.items[i].value, word);
    return echoed ? 0 : remember(x, word, err);
}

static int note_url(struct exchange *x, const struct state *s, struct slice url, struct error *err)
{
    struct slice path, query, name, value;

    url_split(url, &path, &query);
    while (url_next_parameter(&query, &name, &value)) {
        AUTO_BUF decoded = BUF_INIT(value.len);
        if (credential_is_parameter(name) && url_decode(value, URL_FORM, &decoded) &&
            remember_unless_echoed(x, s, buf_slice(&decoded), err) < 0)
            return err->code;
    }
    return 0;
}

static int note_header(struct exchange *x, const struct state *s, struct http_field f, struct error *err)
{
    struct slice cookie;

    if (slice_is_nocase(f.name, "set-cookie") && slice_next_field(&f.value, ';', &cookie))
        return remember(x, slice_trim(cookie), err);
    if (slice_is_nocase(f.name, "location"))
        return note_url(x, s, f.value, err);
    return credential_is_header(f.name) ? remember_unless_echoed(x, s, credential_token(f.value), err) : 0;
}

static int note_field(struct exchange *x, const struct state *s, const struct field *f, struct error *err)
{
    struct slice value = slice_of(f->value);

    if (s->lfs && text_is(f->key, "href"))
        return note_url(x, s, value, err);
    if (s->lfs ? text_ends(f->parent, ".header") && credential_is_header(slice_of(f->key))
               : text_among(f->name, token_fields))
        return remember_unless_echoed(x, s, credential_token(value), err);
    return 0;
}

/* A reply that is too long or malformed issues nothing. */
static int note_body(struct exchange *x, const struct state *s, struct error *err)
{
    struct slice body = buf_slice(&s->reply);
    struct error malformed;
    struct form form;

    if (s->reply.failure ||
        !(s->lfs || slice_contains(body, slice_of("oken\"")) || slice_contains(body, slice_of("\"jwt\""))) ||
        form_parse(x->arena, FORM_JSON, body, &form, &malformed) < 0)
        return 0;
    for (size_t i = 0; i < form.fields.all.len; i++)
        if (note_field(x, s, &form.fields.all.items[i], err) < 0)
            return err->code;
    return 0;
}

static int filter_request(struct exchange *x, void *state, struct slice *data, bool last, struct error *err)
{
    struct state *s = state;
    size_t room = REQUEST_KEPT - s->request.len;

    (void)x, (void)last;
    s->request.max = REQUEST_KEPT;
    buf_add(&s->request, slice_from(data->ptr, data->len < room ? data->len : room));
    return buf_check(&s->request, err);
}

static int response(struct exchange *x, void *state, struct error *err)
{
    const struct http_head *h = &x->response.head;
    struct slice type = http_media_type(h);
    struct state *s = state;

    /* Anyone on the way could have written a plain reply. */
    if (!x->secure)
        return STAGE_PASS;
    for (size_t i = 0; i < h->fields.len; i++)
        if (note_header(x, s, h->fields.items[i], err) < 0)
            return err->code;
    s->lfs = slice_is_nocase(type, "application/vnd.git-lfs+json");
    if (h->status / 100 == 2 && form_kind_of(type) == FORM_JSON)
        s->reply.max = s->lfs ? LFS_REPLY_MAX : REPLY_MAX;
    return STAGE_PASS;
}

/* The client cannot act on the reply before its last byte, so nothing has to be held. */
static int filter_response(struct exchange *x, void *state, struct slice *data, bool last, struct error *err)
{
    struct state *s = state;

    if (s->reply.max == 0)
        return 0;
    buf_add(&s->reply, *data);
    return last ? note_body(x, s, err) : 0;
}

static void finish(struct exchange *x, void *state)
{
    struct state *s = state;

    (void)x;
    buf_free(&s->request);
    buf_free(&s->reply);
}

const struct stage stage_issued = {
    .inspects = vault_inspects,
    .state_size = sizeof(struct state),
    .response = response,
    .filter_request = filter_request,
    .filter_response = filter_response,
    .finish = finish,
};
