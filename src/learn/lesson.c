#include "learn/lesson.h"

#include "policy/document.h"

enum {
    LINES_MAX = 100,
    ITEM_BYTES_MAX = 1500
}; /* of each key and standing, so that the file stays in its limit */

/* As the loader would. *is_new says whether the policy lacks it. */
static int check_item(const struct lesson *l, const struct suggestion *s, bool *is_new, struct error *err)
{
    const struct entries *present = &l->setting->policy.keys[s->key];
    AUTO(arena) a = arena_new();
    struct policy scratch = { a };
    struct node n;

    *is_new = true;
    if (!a)
        return error_nomem(err);
    if (document_parse(a, "learned", slice_of(s->item), &n, err) < 0)
        return err->code;

    struct entry e = { .text = n.kind == NODE_MAP ? "" : n.text,
                       .node = n.kind == NODE_MAP ? &n : NULL,
                       .origin = { LAYER_POLICY_FLAG, "learned", 1 } };
    for (size_t i = 0; e.node && i < present->len; i++) {
        AUTO_BUF theirs = BUF_INIT(MIB);
        if (present->items[i].node && present->items[i].origin.layer != LAYER_DEFAULT)
            node_show(present->items[i].node, &theirs);
        *is_new &= !text_is(buf_text(&theirs), s->item);
    }
    return policy_add(&scratch, s->key, e, err);
}

int lesson_add(struct lesson *l, struct suggestion s, struct error *err)
{
    size_t alike = 0;
    bool is_new;

    if (!s.item)
        return error_nomem(err);
    if (check_item(l, &s, &is_new, err) < 0) {
        if (err->code == -ENOMEM)
            return err->code;
        s.withheld = true;
        s.note = "a policy cannot hold this";
    }
    if (!is_new)
        return 0;
    for (struct suggestion *old = l->all.items; old && old < l->all.items + l->all.len; old++) {
        if (old->key != s.key || old->withheld != s.withheld)
            continue;
        if (text_is(old->item, s.item)) {
            tally_add(&old->tally, &s.tally);
            return 0;
        }
        alike++;
    }
    if (alike == LINES_MAX || strlen(s.item) > ITEM_BYTES_MAX) {
        l->left_out++;
        return 0;
    }

    s.item = arena_copy(l->arena, slice_of(s.item));
    struct suggestion *slot = s.item ? LIST_PUSH(l->arena, &l->all) : NULL;
    if (!slot)
        return error_nomem(err);
    *slot = s;
    return 0;
}
