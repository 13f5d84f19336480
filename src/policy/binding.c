#include "policy/binding.h"

#include "base/text.h"
#include "policy/placeholder.h"
#include "policy/secret.h"

enum { ATTEMPTS = 100 };

struct binding binding_of_login(const struct secret *s, enum binding_kind kind)
{
    return (
        struct binding){ .name = s->name, .hosts = s->hosts, .origin = s->origin, .kind = kind, .secret = s };
}

static bool is_token(const struct binding *b)
{
    return b->kind >= BINDING_ACCESS && b->kind <= BINDING_IDENTITY;
}

const char *binding_mark(const struct binding *b)
{
    return is_token(b) && b->secret && b->secret->login ? b->secret->login->marks[b->kind - BINDING_ACCESS]
                                                        : NULL;
}

bool bindings_have(const struct bindings *b, struct slice value)
{
    for (size_t i = 0; i < b->all.len; i++)
        if (slice_is(value, b->all.items[i].value))
            return true;
    return false;
}

static bool is_taken(const struct bindings *b, struct slice text)
{
    for (size_t i = 0; i < b->all.len; i++)
        if (slice_is(text, b->all.items[i].placeholder) || slice_is(text, b->all.items[i].value))
            return true;
    return false;
}

/* Before the last character, which in a JWT has spare bits. */
static void add_mark(struct buf *text, const char *mark)
{
    bool fits = text->len >= 3 * (size_t)LOGIN_MARK_CHARS;

    for (size_t i = 1; fits && i <= LOGIN_MARK_CHARS + 1; i++)
        fits = ascii_is_alnum((char)text->data[text->len - i]);
    if (fits)
        memcpy(text->data + text->len - 1 - LOGIN_MARK_CHARS, mark, LOGIN_MARK_CHARS);
    else
        buf_add_text(text, mark);
}

/* Only values of a character or two can run out of placeholders, and those are never swapped. */
static int invent(struct bindings *b, struct slice value, struct binding *binding, struct error *err)
{
    AUTO_BUF text = BUF_INIT(value.len + LOGIN_MARK_CHARS);

    for (int i = 0; i < ATTEMPTS; i++) {
        buf_truncate(&text, 0);
        if (placeholder_make(value, &text, err) < 0)
            return err->code;
        if (!slice_is(value, buf_text(&text)) && !is_taken(b, buf_slice(&text)))
            break;
    }
    if (binding_mark(binding))
        add_mark(&text, binding_mark(binding));
    if (buf_check(&text, err) < 0)
        return err->code;
    binding->value = arena_copy(b->arena, value);
    binding->placeholder = arena_copy(b->arena, buf_slice(&text));
    return binding->value && binding->placeholder ? 0 : error_nomem(err);
}

static bool same_hosts(const struct net_rules *a, const struct net_rules *b)
{
    for (size_t i = 0; a->len == b->len && i < a->len; i++)
        if (!text_is(a->items[i].text, b->items[i].text))
            return false;
    return a->len == b->len;
}

/* A run may be planned more than once. */
static bool repeats(const struct binding *a, const struct binding *b)
{
    return text_is(a->name, b->name) && a->kind == b->kind && a->secret == b->secret &&
           text_is(a->group ? a->group : "", b->group ? b->group : "") && same_hosts(&a->hosts, &b->hosts);
}

int bindings_put(struct bindings *b, struct binding how, struct slice value, const char **ret,
                 struct error *err)
{
    if (!how.name)
        return error_nomem(err);
    if ((value.len < BINDING_VALUE_MIN && how.kind != BINDING_LOGIN && !is_token(&how)) ||
        value.len > BINDING_VALUE_MAX || slice_has(value, 0))
        how.hosts = (struct net_rules){ 0 };

    how.value = NULL;
    for (size_t i = 0; i < b->all.len; i++) {
        const struct binding *known = &b->all.items[i];
        if (!slice_is(value, known->value))
            continue;
        how.value = known->value;
        *ret = how.placeholder = known->placeholder;
        if (repeats(known, &how))
            return 0;
    }
    if (!how.value && invent(b, value, &how, err) < 0)
        return err->code;

    struct binding *slot = LIST_PUSH(b->arena, &b->all);
    if (!slot)
        return error_nomem(err);
    *slot = how;
    *ret = how.placeholder;
    return 0;
}

int bindings_add(struct bindings *b, const char *name, struct slice value, const struct net_rules *hosts,
                 struct origin origin, const char **ret, struct error *err)
{
    struct binding how = { .name = name, .origin = origin };

    if (hosts)
        how.hosts = *hosts;
    return bindings_put(b, how, value, ret, err);
}

bool binding_reaches(const struct binding *b, const struct net_target *t)
{
    return net_rules_reach(&b->hosts, t);
}

int bindings_keep_closed(const struct bindings *b, struct net_policy *net, struct error *err)
{
    for (size_t i = 0; i < b->all.len; i++) {
        const struct net_rules *hosts = &b->all.items[i].hosts;
        for (size_t h = 0; h < hosts->len; h++) {
            struct net_rule *slot = LIST_PUSH(b->arena, &net->bound);
            if (!slot)
                return error_nomem(err);
            *slot = hosts->items[h];
        }
    }
    return 0;
}
