#include "policy/node.h"

#include "base/escape.h"
#include "base/text.h"

int node_fault(const struct node *n, struct error *err, const char *fmt, ...)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(&text, fmt, ap);
    va_end(ap);
    return error_set(err, -EINVAL, "%s:%u: %s", n->file, n->line, buf_text(&text));
}

int node_blame(const struct node *n, struct error *err)
{
    return error_wrap(err, "%s:%u", n->file, n->line);
}

const struct node *node_child(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->children.len; i++)
        if (text_is(map->children.items[i].key, key))
            return &map->children.items[i];
    return NULL;
}

size_t node_items(const struct node *n, const struct node **ret)
{
    *ret = n && n->kind == NODE_LIST ? n->children.items : n;
    if (!n || n->kind == NODE_EMPTY)
        return n && text_is(n->text, "~"); /* most likely meant as the home, and so refused */
    return n->kind == NODE_LIST ? n->children.len : 1;
}

int node_expect_text(const struct node *n, const char *name, struct error *err)
{
    if (n->kind == NODE_EMPTY && *n->text)
        return node_fault(n, err, "%s: YAML reads %s as no value. Write \"%s\", in quotes", name, n->text,
                          n->text);
    if (n->kind == NODE_EMPTY)
        return node_fault(n, err, "%s: a value is missing. Write one, or remove the line", name);
    if (n->kind != NODE_TEXT)
        return node_fault(n, err, "%s: expected a single value. Quote one that holds [ ] { } or \": \"",
                          name);
    /* A list whose dashes were forgotten folds into one value, and as a pattern it would match nothing. */
    if (n->folded)
        return node_fault(
            n, err, "%s: one value runs over several lines. Start each item with \"- \", or quote it", name);
    return 0;
}

int node_expect_map(const struct node *n, const char *name, const char *keys, struct error *err)
{
    if (n->kind != NODE_MAP && n->kind != NODE_EMPTY)
        return node_fault(n, err, "%s: expected \"key: value\" lines, indented beneath it", name);
    for (size_t i = 0; keys && i < n->children.len; i++)
        if (!text_among(n->children.items[i].key, keys))
            return node_fault(&n->children.items[i], err, "unknown key \"%.80s\" in %s. Use one of: %s",
                              n->children.items[i].key, name, keys);
    return 0;
}

int node_to_bool(const struct node *n, bool *ret, struct error *err)
{
    if (!n)
        return 0;
    if (n->kind != NODE_TEXT || !text_among(n->text, "true True TRUE false False FALSE"))
        return node_fault(n, err, "%s: write true or false", n->key ? n->key : "this value");
    *ret = ascii_lower(n->text[0]) == 't';
    return 0;
}

int node_to_strings(struct arena *a, const struct node *n, struct strings *out, struct error *err)
{
    const struct node *items;

    for (size_t i = 0, len = node_items(n, &items); i < len; i++)
        if (node_expect_text(&items[i], n->key ? n->key : "a list", err) < 0 ||
            strings_add(a, out, items[i].text, err) < 0)
            return err->code;
    return 0;
}

/* A list of one is its item, but for the words that some keys read differently alone. */
static const struct node *unwrapped(const struct node *n)
{
    const struct node *item = n && n->kind == NODE_LIST && n->children.len == 1 ? n->children.items : NULL;

    return item && item->kind == NODE_TEXT && !text_among(item->text, "true True TRUE false False FALSE * **")
               ? item
               : n;
}

bool node_same(const struct node *a, const struct node *b)
{
    a = unwrapped(a);
    b = unwrapped(b);
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->children.len != b->children.len)
        return false;
    for (size_t i = 0; i < a->children.len; i++) {
        const struct node *child = &a->children.items[i];
        if (!node_same(child, a->kind == NODE_MAP ? node_child(b, child->key) : &b->children.items[i]))
            return false;
    }
    return a->kind != NODE_TEXT || text_is(a->text, b->text);
}

/* libyaml takes a colon within brackets for the end of a key. */
static void show_text(const char *text, struct buf *out)
{
    (strchr(text, ':') ? escape_yaml_quoted : escape_yaml)(out, text);
}

void node_show(const struct node *n, struct buf *out)
{
    if (n->kind == NODE_EMPTY || n->kind == NODE_TEXT) {
        if (n->kind == NODE_TEXT)
            show_text(n->text, out);
        else
            buf_add_text(out, "null");
        return;
    }
    buf_add_text(out, n->kind == NODE_MAP ? "{" : "[");
    for (size_t i = 0; i < n->children.len; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        if (n->kind == NODE_MAP) {
            show_text(n->children.items[i].key, out);
            buf_add_text(out, ": ");
        }
        node_show(&n->children.items[i], out);
    }
    buf_add_text(out, n->kind == NODE_MAP ? "}" : "]");
}

void node_encode(const struct node *n, struct buf *out)
{
    buf_add_uint(out, 1, n->kind);
    buf_add_uint(out, 4, n->line);
    buf_add_counted(out, 4, slice_of(n->key ? n->key : ""));
    buf_add_counted(out, 4, slice_of(n->text ? n->text : ""));
    buf_add_uint(out, 4, (uint32_t)n->children.len);
    for (size_t i = 0; i < n->children.len; i++)
        node_encode(&n->children.items[i], out);
}

static int decode(struct arena *a, struct slice *in, unsigned depth, struct node *n, struct error *err)
{
    uint32_t kind, line, count;
    struct slice key, text;

    if (depth > NODE_DEPTH_MAX || !slice_take_uint(in, 1, &kind) || kind > NODE_MAP ||
        !slice_take_uint(in, 4, &line) || !slice_take_counted(in, 4, &key) ||
        !slice_take_counted(in, 4, &text) || !slice_take_uint(in, 4, &count))
        return error_set(err, -EBADMSG, "a malformed piece of policy arrived");
    *n = (struct node){ kind, n->file, line, arena_copy(a, key), arena_copy(a, text) };
    if (!n->key || !n->text)
        return error_nomem(err);
    while (n->children.len < count) {
        struct node *child = LIST_PUSH(a, &n->children);
        if (!child)
            return error_nomem(err);
        child->file = n->file;
        if (decode(a, in, depth + 1, child, err) < 0)
            return err->code;
    }
    return 0;
}

int node_decode(struct arena *a, struct slice *in, const char *file, struct node *ret, struct error *err)
{
    ret->file = file ? file : "the policy";
    return decode(a, in, 0, ret, err);
}
