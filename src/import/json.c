/* jansson judges the text and decodes its strings. It keeps the order of keys but not their lines, so the
 * text is stepped through beside its tree. */
#include "import/parse.h"

#include <jansson.h>

#include "proto/json_relaxed.h"

struct reader {
    struct arena *arena;
    struct slice rest; /* of well-formed JSON */
    unsigned line;
};

/* Takes the next string, literal or opening bracket. */
static struct slice next_token(struct reader *r)
{
    struct slice token = { 0 };
    size_t n = 1;

    while (r->rest.len > 0 && strchr(" \t\r\n,:]}", r->rest.ptr[0]) && slice_take(&r->rest, 1, &token))
        r->line += slice_is(token, "\n");

    const uint8_t *p = r->rest.ptr;
    if (r->rest.len > 0 && *p == '"') {
        while (n < r->rest.len && p[n] != '"')
            n += p[n] == '\\' ? 2 : 1;
        n++;
    } else if (r->rest.len > 0 && !strchr("[{", *p)) {
        while (n < r->rest.len && !strchr(" \t\r\n,]}", p[n]))
            n++;
    }
    return slice_take(&r->rest, n, &token) ? token : slice_of("");
}

static int read_value(struct reader *r, json_t *value, struct node *n, unsigned depth, struct error *err);

static int read_child(struct reader *r, const char *key, json_t *value, struct node *parent, unsigned depth,
                      struct error *err)
{
    struct node *child = LIST_PUSH(r->arena, &parent->children);

    if (!child || (key && !(child->key = arena_copy(r->arena, slice_of(key)))))
        return error_nomem(err);
    child->file = parent->file;
    if (key)
        next_token(r);
    return read_value(r, value, child, depth + 1, err);
}

static int read_value(struct reader *r, json_t *value, struct node *n, unsigned depth, struct error *err)
{
    struct slice token = next_token(r);

    n->line = r->line;
    if (!json_is_object(value) && !json_is_array(value)) {
        n->kind = json_is_null(value) ? NODE_EMPTY : NODE_TEXT;
        n->text = arena_copy(r->arena, json_is_string(value) ? slice_of(json_string_value(value)) : token);
        return n->text ? 0 : error_nomem(err);
    }
    if (depth == PARSE_DEPTH_MAX || json_object_size(value) > PARSE_KEYS_MAX)
        return node_fault(n, err, "nested more than %d deep, or has more than %d keys", PARSE_DEPTH_MAX,
                          PARSE_KEYS_MAX);
    n->kind = json_is_object(value) ? NODE_MAP : NODE_LIST;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (read_child(r, json_object_iter_key(at), json_object_iter_value(at), n, depth, err) < 0)
            return err->code;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (read_child(r, NULL, json_array_get(value, i), n, depth, err) < 0)
            return err->code;
    return 0;
}

int parse_json(struct arena *a, const char *file, struct slice text, struct node *ret, struct error *err)
{
    AUTO_BUF strict = BUF_INIT(text.len + KIB);
    json_error_t fault;

    json_relax(text, &strict);
    if (buf_check(&strict, err) < 0)
        return err->code;

    json_t *root = json_loadb(buf_text(&strict), strict.len, JSON_REJECT_DUPLICATES, &fault);
    if (!root)
        return error_set(err, -EINVAL, "%s:%d: this is not valid JSON: %s", file,
                         fault.line > 0 ? fault.line : 1, fault.text);
    *ret = (struct node){ .file = file };
    int result = read_value(&(struct reader){ a, buf_slice(&strict), 1 }, root, ret, 0, err);
    json_decref(root);
    return result;
}
