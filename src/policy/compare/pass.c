#include "policy/compare/pass.h"

#include "policy/show.h"

enum { STEPS_MAX = 100 * 1000 * 1000 };

bool pass_step(struct pass *p, size_t steps)
{
    p->steps += steps;
    if (p->steps > STEPS_MAX && !p->failure)
        p->failure = -E2BIG;
    return !p->failure;
}

const char *pass_text(struct pass *p, const char *made)
{
    if (!made)
        p->failure = -ENOMEM;
    return made ? made : "";
}

static const char *keep(struct pass *p, const struct buf *text)
{
    return pass_text(p, text->failure ? NULL : arena_copy(p->arena, buf_slice(text)));
}

const char *pass_spell(struct pass *p, enum key key, const struct entry *e)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);

    policy_show_value(&policy_keys[key], e, &text);
    return keep(p, &text);
}

const char *pass_spell_clause(struct pass *p, const struct net_rule *rule, const struct clause *c)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);

    buf_printf(&text, "%s ", c->protocol->key);
    node_show(node_child(rule->node, c->protocol->key), &text);
    return keep(p, &text);
}

void pass_gain(struct pass *p, enum key key, struct origin origin, const char *fmt, ...)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(&text, fmt, ap);
    va_end(ap);
    if (!pass_step(p, p->gains->len))
        return;
    for (size_t i = 0; i < p->gains->len; i++)
        if (p->gains->items[i].key == key && text_is(p->gains->items[i].text, buf_text(&text)))
            return;

    struct difference *d = LIST_PUSH(p->arena, p->gains);
    if (d)
        *d = (struct difference){ key, keep(p, &text), origin };
    else
        p->failure = -ENOMEM;
}
