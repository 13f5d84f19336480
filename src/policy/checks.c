#include "policy/checks.h"

#include "base/text.h"
#include "policy/history/rule.h"

enum { NAME_CHARS_MAX = 64 };

int named_check_name(const struct entry *e, struct error *err)
{
    bool ok = ascii_is_alnum(e->text[0]) && strlen(e->text) <= NAME_CHARS_MAX;

    for (const char *c = e->text; ok && *c; c++)
        ok = ascii_is_alnum(*c) || strchr("._-", *c);
    return ok ? 0
              : node_fault(e->node, err,
                           "\"%.80s\" will not do as a name. Use up to %d letters, digits, dots, _ and -",
                           e->text, NAME_CHARS_MAX);
}

int named_read_command(struct arena *a, const struct node *n, const char *what, struct strings *ret,
                       struct error *err)
{
    if (n->kind == NODE_LIST && node_to_strings(a, n, ret, err) < 0)
        return err->code;
    if (ret->len == 0 || !*ret->items[0])
        return node_fault(n, err, "%s: write the command as a list, [PROGRAM, ARG, ...]. No shell reads it",
                          what);
    return 0;
}

const struct entry *named_find(const struct policy *p, enum key key, struct slice name)
{
    for (size_t i = p->keys[key].len; i-- > 0;)
        if (slice_is(name, p->keys[key].items[i].text))
            return &p->keys[key].items[i];
    return NULL;
}

void named_list(const struct policy *p, enum key key, struct buf *out)
{
    size_t start = out->len;

    for (size_t i = 0; i < p->keys[key].len; i++) {
        const struct entry *e = &p->keys[key].items[i];
        if (named_find(p, key, slice_of(e->text)) == e)
            buf_printf(out, "%s%s", out->len > start ? ", " : "", e->text);
    }
}

int checks_check(struct arena *a, struct entry *e, struct error *err)
{
    struct strings *command = arena_alloc(a, sizeof *command);

    if (!command)
        return error_nomem(err);
    e->detail = command;
    return named_check_name(e, err) < 0 ? err->code : named_read_command(a, e->node, e->text, command, err);
}

int checks_cover_rules(const struct policy *p, struct error *err)
{
    for (size_t i = 0; i < p->keys[KEY_RULES].len; i++) {
        const struct history_rule *rule = p->keys[KEY_RULES].items[i].detail;
        const char *both[] = { rule->match.check, rule->cause.check };
        for (size_t k = 0; k < COUNT(both); k++)
            if (both[k] && !named_find(p, KEY_CHECKS, slice_of(both[k])))
                return node_fault(rule->node, err,
                                  "the rule %s names the check \"%.80s\", which the policy lacks. Add "
                                  "`checks: {%.80s: [PROGRAM, ARG]}`",
                                  rule->name, both[k], both[k]);
    }
    return 0;
}
