#include "gateway/stages/sigv4.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/digest.h"
#include "base/escape.h"
#include "base/text.h"
#include "gateway/stages/vault.h"
#include "proto/aws.h"
#include "proto/sigv4.h"

enum { FORBIDDEN = 403, TEXT_MAX = 4 * 1024 * 1024 };

struct signing {
    struct sigv4_claim claim;
    struct binding
        key_id; /* a copy, since bindings move. Its value is NULL unless the request was signed here */
};

/* With NULL for `placeholder`, any of that kind. */
static const struct binding *find(const struct gateway *g, const struct net_target *t, enum binding_kind kind,
                                  const char *placeholder)
{
    for (size_t i = 0; i < g->bindings.all.len; i++) {
        const struct binding *b = &g->bindings.all.items[i];
        if (b->kind == kind && (!placeholder || text_is(b->placeholder, placeholder)) &&
            binding_reaches(b, t))
            return b;
    }
    return NULL;
}

static const char *find_part(const struct gateway *g, const struct binding *key_id, enum binding_kind kind)
{
    for (size_t i = 0; i < g->bindings.all.len; i++) {
        const struct binding *b = &g->bindings.all.items[i];
        if (b->kind == kind && text_is(b->group, key_id->group))
            return b->value;
    }
    return NULL;
}

/* Exactly where the stage `credentials` leaves signatures alone. */
static bool inspects(const struct gateway *g, const struct net_target *t)
{
    return find(g, t, BINDING_AWS_SECRET, NULL) != NULL;
}

static int refuse(struct exchange *x, const struct signing *s, const char *reason, const char *cure,
                  struct error *err)
{
    const struct binding *key = find(x->g, x->target, BINDING_AWS_SECRET, NULL);
    struct decision *d = &x->decision;
    AUTO_BUF message = BUF_INIT(TEXT_MAX);
    AUTO_BUF body = BUF_INIT(TEXT_MAX);
    char origin[ORIGIN_TEXT_MAX];

    d->allow = false;
    text_format(d->rule, sizeof d->rule, "the AWS key %s (%s)", key->group, origin_text(key->origin, origin));
    text_format(d->reason, sizeof d->reason, "%s", reason);
    text_format(d->cure, sizeof d->cure, "%s", cure);

    buf_add_text(&message, "denied by paddock: ");
    escape_display(&message, slice_of(reason));
    buf_add_text(&message, *cure ? ". To allow: " : "");
    escape_display(&message, slice_of(cure));
    const char *type = aws_write_denial(s->claim.service, &x->request.head, buf_text(&message), &body);
    return buf_check(&body, err) < 0 ? err->code : exchange_answer(x, FORBIDDEN, type, buf_slice(&body), err);
}

/* With a key of its own, the workload could send what it has read to an account of its own. */
static int refuse_foreign(struct exchange *x, const struct signing *s, const char *reason, struct error *err)
{
    const struct secret *secret = find(x->g, x->target, BINDING_AWS_SECRET, NULL)->secret;
    char cure[sizeof x->decision.cure] = "";

    if (vault_admits_own(x->g, x->target))
        return STAGE_PASS;
    if (secret)
        text_format(cure, sizeof cure,
                    "own_credentials: true, under secrets.%s (for keys other than that one)", secret->name);
    return refuse(x, s, reason, cure, err);
}

/* Replaces the key with its HMAC of `text`. */
static void chain(struct buf *key, struct slice text)
{
    uint8_t mac[SHA256_DIGEST_LENGTH];

    if (key->failure || !HMAC(EVP_sha256(), key->data, (int)key->len, text.ptr, text.len, mac, NULL))
        key->failure = -ENOMEM;
    buf_truncate(key, 0);
    buf_add(key, slice_from(mac, sizeof mac));
    explicit_bzero(mac, sizeof mac);
}

static int add_signature(const struct sigv4_claim *c, const char *secret, struct slice canonical,
                         struct buf *out, struct error *err)
{
    AUTO_BUF key = BUF_INIT(TEXT_MAX);
    struct slice part;
    char text[sizeof *c + sizeof(struct digest)];

    buf_printf(&key, "AWS4%s", secret);
    for (struct slice rest = slice_of(c->scope); slice_next_field(&rest, '/', &part);)
        chain(&key, part);
    text_format(text, sizeof text, SIGV4_ALGORITHM "\n%s\n%s\n%s", c->time, c->scope,
                digest_of(canonical).hex);
    chain(&key, slice_of(text));
    for (size_t i = 0; i < key.len; i++)
        buf_printf(out, "%02x", key.data[i]);
    return buf_check(&key, err) < 0 ? err->code : buf_check(out, err);
}

static int sign(struct exchange *x, const struct signing *s, struct slice payload_hash, struct error *err)
{
    const char *secret = find_part(x->g, &s->key_id, BINDING_AWS_SECRET);
    const char *token = find_part(x->g, &s->key_id, BINDING_AWS_SESSION);
    struct http_head *h = &x->request.head;
    AUTO_BUF canonical = BUF_INIT(TEXT_MAX);
    AUTO_BUF names = BUF_INIT(TEXT_MAX);
    AUTO_BUF value = BUF_INIT(TEXT_MAX);

    if (!secret)
        return error_set(err, -ENOKEY, "the AWS key %s has no secret part", s->key_id.group);

    vault_note_use(&s->key_id, &x->decision);
    http_remove(h, "x-amz-security-token");
    if ((token && http_add(x->arena, h, "X-Amz-Security-Token", slice_of(token), err) < 0) ||
        sigv4_canonical(x->arena, h, &s->claim, payload_hash, &canonical, &names, err) < 0)
        return err->code;
    buf_printf(&value, SIGV4_ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=", s->key_id.value,
               s->claim.scope, buf_text(&names));
    if (add_signature(&s->claim, secret, buf_slice(&canonical), &value, err) < 0 ||
        http_set(x->arena, h, "Authorization", buf_slice(&value), err) < 0)
        return err->code;
    return STAGE_PASS;
}

static int sign_if_safe(struct exchange *x, struct signing *s, const struct binding *key_id,
                        struct error *err)
{
    const struct message *m = &x->request;
    const struct http_field *declared = http_find(&m->head, "x-amz-content-sha256");
    struct slice hash = declared ? declared->value : slice_of("");
    struct error fault;

    if (!x->secure)
        return refuse(x, s, "an AWS key is used only over HTTPS", "", err);
    if (slice_skip(&hash, "STREAMING-AWS4-"))
        return refuse(
            x, s,
            "a body whose chunks are each signed (STREAMING-AWS4-HMAC-SHA256-PAYLOAD or -EVENTS) cannot "
            "be signed again. Switch the client's payload signing off",
            "", err);
    if (!m->complete && m->length != 0 && (!declared || aws_names_calls_in_body(s->claim.service)))
        return m->length <= HELD_BODY_MAX
                   ? STAGE_HOLD
                   : refuse(x, s,
                            "more than 8 MiB would have to be held to sign its body. Send it by way of S3",
                            "", err);
    if (aws_check_call(s->claim.service, &m->head, buf_slice(&m->held), &fault) < 0)
        return refuse(x, s, fault.text, "", err);

    struct digest body = declared ? (struct digest){ "" } : digest_of(buf_slice(&m->held));
    s->key_id = *key_id;
    return sign(x, s, declared ? hash : slice_of(body.hex), err);
}

static int request(struct exchange *x, void *state, struct error *err)
{
    static const char *const unsignable[] = {
        [AWS_SIGV4A] = "a SigV4a signature cannot be made again. Use a regional endpoint",
        [AWS_SIGV2] = "only version 4 of AWS's signatures can be made again",
        [AWS_PRESIGNED] = "a presigned URL cannot be signed again. Sign in the Authorization header",
        [AWS_FORM] = "an upload by form cannot be signed again. Use PUT",
    };
    enum aws_signing signing = aws_signing_of(&x->request.head);
    struct signing *s = state;
    struct error fault;

    if (signing == AWS_UNSIGNED)
        return STAGE_PASS;
    if (signing != AWS_SIGV4)
        return refuse_foreign(x, s, unsignable[signing], err);
    if (sigv4_claim_parse(&x->request.head, &s->claim, &fault) < 0)
        return refuse_foreign(x, s, fault.text, err);

    const struct binding *key_id = find(x->g, x->target, BINDING_AWS_KEY_ID, s->claim.key_id);
    return key_id ? sign_if_safe(x, s, key_id, err)
                  : refuse_foreign(x, s, "it is signed with an AWS key that is not bound to this host", err);
}

/* `part` lies within the held body. */
static uint8_t *writable(struct message *m, struct slice part)
{
    return m->held.data + (part.ptr - m->held.data);
}

static int bind_new_key(struct exchange *x, const struct signing *s, struct error *err)
{
    static const struct {
        const char *element;
        enum binding_kind kind;
    } parts[] = {
        { "SecretAccessKey", BINDING_AWS_SECRET },
        { "SessionToken", BINDING_AWS_SESSION },
        { "AccessKeyId", BINDING_AWS_KEY_ID }, /* last, as it makes the key usable */
    };
    const struct bindings *all = &x->g->bindings;
    struct binding how = s->key_id;

    how.group = arena_printf(all->arena, "number %zu, from STS", all->all.len);
    if (!how.group)
        return error_nomem(err);
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *placeholder;
        struct slice value;

        how.kind = parts[i].kind;
        if (!aws_xml_find(buf_slice(&x->response.held), parts[i].element, &value) ||
            value.len < BINDING_VALUE_MIN || value.len > BINDING_VALUE_MAX || slice_has(value, '&'))
            return error_set(err, -EBADMSG, "STS's reply is withheld: its %s cannot be read",
                             parts[i].element);
        if (vault_add(x->g, how, value, &placeholder, err) < 0)
            return err->code;
        memcpy(writable(&x->response, value), placeholder, value.len);
    }
    return STAGE_PASS;
}

static int mask_sts(struct exchange *x, const struct signing *s, struct error *err)
{
    enum sts_reply reply = aws_sts_reply(buf_slice(&x->response.held));

    if (reply == STS_UNKNOWN)
        return error_set(err, -EPERM,
                         "STS's reply is withheld: it may hold a credential that cannot be masked");
    return reply == STS_NEW_KEY ? bind_new_key(x, s, err) : STAGE_PASS;
}

/* When it rejects a signature, S3 repeats it, and spells the request out in hexadecimal, session token and
 * all. The workload can bring that about. */
static void blank_echoes(struct message *m)
{
    static const char *const elements[] = { "CanonicalRequestBytes>", "SignatureProvided>" };
    struct slice rest = buf_slice(&m->held), text;

    /* Every one of them, since an echoed header may hold such a tag too. */
    while (slice_next_field(&rest, '<', &text))
        for (size_t i = 0; i < COUNT(elements); i++)
            if (slice_skip(&text, elements[i]))
                memset(writable(m, text), ' ', text.len);
}

/* Some S3 servers keep the label of an upload's framing, and serve the plain object under it. */
static void drop_stale_coding(struct http_head *h)
{
    const struct http_field *coding = http_find(h, "content-encoding");

    if (http_count(h, "content-encoding") == 1 && slice_is(coding->value, "aws-chunked"))
        http_remove(h, "content-encoding");
}

static int response(struct exchange *x, void *state, struct error *err)
{
    const struct signing *s = state;
    unsigned status = x->response.head.status;
    bool from_sts = text_is(s->claim.service, "sts") && status < 300;

    drop_stale_coding(&x->response.head);
    if (!s->key_id.value || (!from_sts && status != FORBIDDEN))
        return STAGE_PASS;
    if (!x->response.complete)
        return STAGE_HOLD;
    if (from_sts)
        return mask_sts(x, s, err);
    blank_echoes(&x->response);
    return STAGE_PASS;
}

const struct stage stage_sigv4 = {
    .inspects = inspects, .state_size = sizeof(struct signing), .request = request, .response = response
};
