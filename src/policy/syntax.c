#include "policy/syntax.h"

const struct syntax *syntax_member(const struct syntax *members, const char *name)
{
    while (members->name && !text_is(members->name, name))
        members++;
    return members->name ? members : NULL;
}

void syntax_list(const struct syntax *members, struct buf *out)
{
    for (const struct syntax *m = members; m->name; m++)
        buf_printf(out, "%s%s", m == members ? "" : " ", m->name);
}

int syntax_expect(const struct node *n, const char *name, const struct syntax *members, struct error *err)
{
    AUTO_BUF known = BUF_INIT(sizeof err->text);

    if (node_expect_map(n, name, NULL, err) < 0)
        return err->code;
    for (size_t i = 0; i < n->children.len; i++) {
        const struct node *child = &n->children.items[i];
        if (syntax_member(members, child->key))
            continue;
        syntax_list(members, &known);
        return node_fault(child, err, "unknown key \"%.80s\" in %s. Use one of: %s", child->key, name,
                          buf_text(&known));
    }
    return 0;
}
