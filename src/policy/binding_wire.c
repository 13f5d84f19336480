/* Bindings on their way to the gateway. An entry of `secrets` travels as its node, and is parsed again. */
#include "policy/binding.h"

#include "base/text.h"
#include "policy/secret.h"

static void encode_binding(const struct binding *b, struct buf *out)
{
    const char *texts[] = { b->name, b->value, b->placeholder, b->group ? b->group : "" };

    for (size_t i = 0; i < COUNT(texts); i++)
        buf_add_counted(out, 2, slice_of(texts[i]));
    buf_add_uint(out, 1, b->kind);
    origin_encode(b->origin, out);
    net_rules_encode(&b->hosts, out);
    buf_add_uint(out, 1, b->secret != NULL);
    if (b->secret)
        node_encode(b->secret->node, out);
}

void bindings_encode(const struct bindings *b, struct buf *out)
{
    for (size_t i = 0; i < b->all.len; i++)
        if (b->all.items[i].hosts.len > 0)
            encode_binding(&b->all.items[i], out);
}

static int malformed(struct error *err)
{
    return error_set(err, -EBADMSG, "a malformed secret arrived");
}

/* The bindings of one entry share it, as they did in the supervisor. */
static int decode_secret(struct bindings *all, struct slice *in, struct binding *b, struct error *err)
{
    struct node *n = arena_alloc(all->arena, sizeof *n);

    if (!n)
        return error_nomem(err);
    if (node_decode(all->arena, in, b->origin.file, n, err) < 0)
        return err->code;
    for (const struct binding *other = all->all.items; other < b; other++)
        if (other->secret && text_is(other->secret->name, n->key))
            b->secret = other->secret;
    return b->secret ? 0 : secret_parse(all->arena, n, b->origin, &b->secret, err);
}

static int decode_binding(struct bindings *all, struct slice *in, struct binding *b, struct error *err)
{
    const char **texts[] = { &b->name, &b->value, &b->placeholder, &b->group };
    uint32_t kind, has_secret;
    struct slice text;

    for (size_t i = 0; i < COUNT(texts); i++) {
        if (!slice_take_counted(in, 2, &text))
            return malformed(err);
        *texts[i] = arena_copy(all->arena, text);
        if (!*texts[i])
            return error_nomem(err);
    }
    if (!slice_take_uint(in, 1, &kind) || kind >= BINDING_KINDS || strlen(b->value) > strlen(b->placeholder))
        return malformed(err);
    b->kind = kind;
    if (origin_decode(all->arena, in, &b->origin, err) < 0 ||
        net_rules_decode(all->arena, in, &b->hosts, err) < 0)
        return err->code;
    if (!slice_take_uint(in, 1, &has_secret) || (kind == BINDING_LOGIN && !has_secret))
        return malformed(err);
    return has_secret ? decode_secret(all, in, b, err) : 0;
}

int bindings_decode(struct arena *a, struct slice bytes, struct bindings *ret, struct error *err)
{
    *ret = (struct bindings){ .arena = a };
    while (bytes.len > 0) {
        struct binding *b = LIST_PUSH(a, &ret->all);
        if (!b)
            return error_nomem(err);
        if (decode_binding(ret, &bytes, b, err) < 0)
            return err->code;
    }
    return 0;
}
