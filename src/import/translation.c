#include "import/translation.h"

#include "base/escape.h"
#include "policy/document.h"
#include "policy/load.h"

enum { ITEMS_MAX = 5000, TEXT_MAX = 8 * 1024 * 1024 };

void out_of_memory(struct translation *t)
{
    if (!t->failure.code)
        t->failure.code = error_nomem(&t->failure);
}

static const char *keep(struct translation *t, const struct buf *text)
{
    const char *copy = text->failure ? NULL : arena_copy(t->arena, buf_slice(text));

    if (!copy)
        out_of_memory(t);
    return copy ? copy : "";
}

const char *make_text(struct translation *t, const char *fmt, ...)
{
    AUTO_BUF text = BUF_INIT(TEXT_MAX);
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(&text, fmt, ap);
    va_end(ap);
    return keep(t, &text);
}

const char *as_yaml(struct translation *t, const char *text)
{
    AUTO_BUF yaml = BUF_INIT(TEXT_MAX);

    node_show(&(struct node){ NODE_TEXT, .text = text }, &yaml);
    return keep(t, &yaml);
}

const char *as_yaml_list(struct translation *t, const struct strings *texts)
{
    AUTO_BUF yaml = BUF_INIT(TEXT_MAX);

    buf_add_text(&yaml, "[");
    for (size_t i = 0; i < texts->len; i++)
        buf_printf(&yaml, "%s%s", i > 0 ? ", " : "", as_yaml(t, texts->items[i]));
    buf_add_text(&yaml, "]");
    return keep(t, &yaml);
}

void add_text(struct translation *t, struct strings *list, const char *text)
{
    struct error err;

    if (strings_add(t->arena, list, text, &err) < 0)
        out_of_memory(t);
}

static void name_node(const struct node *n, struct buf *out)
{
    if (n && (n->key || n->kind == NODE_TEXT))
        buf_printf(out, "%.200s: ", n->key ? n->key : n->text);
}

void remark(struct translation *t, const struct node *n, enum remark_kind kind, const char *fmt, ...)
{
    AUTO_BUF text = BUF_INIT(TEXT_MAX);
    struct remark *r = LIST_PUSH(t->arena, &t->remarks);
    va_list ap;

    name_node(n, &text);
    va_start(ap, fmt);
    buf_vprintf(&text, fmt, ap);
    va_end(ap);
    if (r)
        *r = (struct remark){ kind, n ? n->line : 0, keep(t, &text) };
    else
        out_of_memory(t);
}

void give_up(struct translation *t, const struct node *n, const char *fmt, ...)
{
    AUTO_BUF text = BUF_INIT(TEXT_MAX);
    va_list ap;

    name_node(n, &text);
    va_start(ap, fmt);
    buf_vprintf(&text, fmt, ap);
    va_end(ap);
    if (!t->failure.code)
        t->failure.code =
            error_set(&t->failure, -EINVAL, "%s:%u: %s", t->request->name, n ? n->line : 1, buf_text(&text));
}

const struct node *get_node(const struct node *map, const char *key)
{
    const struct node *n = node_child(map, key);

    return n && n->kind != NODE_EMPTY ? n : NULL;
}

const struct node *get_map(struct translation *t, const struct node *map, const char *key)
{
    const struct node *n = get_node(map, key);

    if (n && n->kind != NODE_MAP)
        give_up(t, n, "expected keys with values");
    return n && n->kind == NODE_MAP ? n : NULL;
}

const char *text_of(struct translation *t, const struct node *n)
{
    if (n->kind != NODE_TEXT || n->folded)
        give_up(t, n, "expected a single value");
    return n->kind == NODE_TEXT ? n->text : "";
}

const char *get_text(struct translation *t, const struct node *map, const char *key)
{
    return get_node(map, key) ? text_of(t, get_node(map, key)) : NULL;
}

bool get_flag(struct translation *t, const struct node *map, const char *key, bool otherwise)
{
    struct error err;

    if (node_to_bool(get_node(map, key), &otherwise, &err) < 0)
        give_up(t, get_node(map, key), "write true or false");
    return otherwise;
}

const char *get_choice(struct translation *t, const struct node *map, const char *key, const char *choices)
{
    const char *text = get_text(t, map, key);

    if (text && text_among(text, choices))
        return text;
    if (text)
        give_up(t, get_node(map, key), "\"%.80s\" is unknown. Use one of: %s", text, choices);
    return make_text(t, "%.*s", (int)strcspn(choices, " "), choices);
}

const struct node *next_item(const struct node *n, const struct node *previous, bool pairs)
{
    if (!n || n->kind == NODE_EMPTY)
        return NULL;
    if (n->kind != (pairs ? NODE_MAP : NODE_LIST))
        return previous || pairs ? NULL : n;

    size_t next = previous ? (size_t)(previous - n->children.items) + 1 : 0;
    return next < n->children.len ? &n->children.items[next] : NULL;
}

static bool is_unset(const struct node *n)
{
    return n->kind == NODE_EMPTY || (n->kind == NODE_TEXT ? text_is(n->text, "false") : n->children.len == 0);
}

bool account_for(struct translation *t, const struct node *map, const char *translated,
                 const struct lost_keys *lost)
{
    bool all_known = true;

    if (map && map->kind != NODE_MAP)
        give_up(t, map, "expected keys with values");
    EACH_PAIR (n, map) {
        const struct lost_keys *row = lost;

        if (text_among(n->key, translated) || text_among(n->key, "$schema _comment"))
            continue;
        while (row && row->keys && !text_among(n->key, row->keys) && !text_is(row->keys, "*"))
            row++;
        if (!row || !row->keys) {
            remark(t, n, LOSS_UNKNOWN, "if it restricts something, add that by hand");
            all_known = false;
        } else if (!is_unset(n) || text_is(row->keys, "*")) {
            remark(t, n, row->kind, "%s", row->why);
        }
    }
    return all_known;
}

/* The loader's own verdict on a policy of that one item. */
static int try_item(enum key key, const char *yaml, struct error *err)
{
    static const char *const openers[] = { [SHAPE_SINGLE] = "", [SHAPE_LIST] = "[", [SHAPE_MAP] = "{" };
    static const char *const closers[] = { [SHAPE_SINGLE] = "", [SHAPE_LIST] = "]", [SHAPE_MAP] = "}" };
    const struct key_info *k = &policy_keys[key];
    AUTO(arena) scratch = arena_new();
    AUTO_BUF text = BUF_INIT(TEXT_MAX);
    struct load load = { LAYER_POLICY_FLAG, .policy.arena = scratch };
    struct node root;

    if (!scratch)
        return error_nomem(err);
    buf_printf(&text, "%s: ", k->section);
    if (*k->name)
        buf_printf(&text, "{%s: ", k->name);
    buf_printf(&text, "%s%s%s%s", openers[k->shape], yaml, closers[k->shape], *k->name ? "}" : "");
    if (buf_check(&text, err) < 0 || document_parse(scratch, "", buf_slice(&text), &root, err) < 0)
        return err->code;
    return load_section(&load, root.children.items, err);
}

bool put_item(struct translation *t, const struct node *from, enum key key, const char *yaml)
{
    struct strings *items = &t->items[key];
    bool is_ordered = key == KEY_HIDE || key == KEY_GUARD; /* a pattern can undo an earlier one */
    struct error err;

    if (items->len == ITEMS_MAX)
        give_up(t, from, "this makes more than %d entries of one kind", ITEMS_MAX);
    if (t->failure.code)
        return false;
    if (try_item(key, yaml, &err) < 0) {
        const char *why = err.text + (text_starts(err.text, ":1: ") ? strlen(":1: ") : 0);
        if (policy_keys[key].effect == WIDENS)
            remark(t, from, LOSS_DROPPED, "%s", why);
        else
            give_up(t, from, "this restriction cannot be kept: %s", why);
        return false;
    }
    if (policy_keys[key].shape == SHAPE_SINGLE)
        items->len = 0;
    if (is_ordered || !strings_have(items, yaml))
        add_text(t, items, yaml);
    return true;
}

void put_variable(struct translation *t, const struct node *from, const char *name, const char *value)
{
    const char *start = make_text(t, "%s: ", as_yaml(t, name));
    struct strings *set = &t->items[KEY_SET];
    size_t earlier = set->len;

    if (!put_item(t, from, KEY_SET, make_text(t, "%s%s", start, as_yaml(t, value))) || set->len == earlier)
        return;
    for (size_t i = 0; i < earlier; i++)
        if (text_starts(set->items[i], start))
            set->items[i] = set->items[--set->len];
}
