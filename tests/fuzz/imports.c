/* Other sandboxes' settings, and the readers of JSON and TOML that they go through. */
#include <jansson.h>

#include "import/import.h"
#include "import/parse.h"
#include "policies.h"

/* The first line is the format's name, or else the file's. What comes out loads, and is safe to show. */
static void import(struct arena *a, struct slice in)
{
    const char *first = take_line(a, &in);
    bool is_path = first[0] == '/';
    struct import_request request = {
        "f", is_path ? first : "/work/f", in, is_path ? NULL : first, "/home", "/work", is_path ? "/sub" : ""
    };
    struct imported out = { BUF_INIT(16 * MIB), BUF_INIT(16 * MIB) };
    struct policy p;
    struct error err;

    if (accepted(import_policy(a, &request, &out, &err), &err)) {
        HOLDS(is_inert(buf_slice(&out.policy), "\n") && is_inert(buf_slice(&out.remarks), "\n"));
        HOLDS(policy_of(a, buf_slice(&out.policy), &p));

        /* No format has these, so they could only come from text that broke out of its place. */
        HOLDS(p.keys[KEY_CHECKS].len == 0 && p.keys[KEY_MCP].len == 0 && p.keys[KEY_AGENT_COMMAND].len == 0);
    } else {
        HOLDS(strstr(err.text, "f cannot be imported") != err.text); /* what it had made did not load */
    }
    buf_free(&out.policy);
    buf_free(&out.remarks);
}

static bool agree(const struct node *n, const json_t *value)
{
    if (json_is_string(value))
        return n->kind == NODE_TEXT && text_is(n->text, json_string_value(value));
    if (!json_is_object(value) && !json_is_array(value))
        return value && n->kind == (json_is_null(value) ? NODE_EMPTY : NODE_TEXT);
    if (n->kind != (json_is_object(value) ? NODE_MAP : NODE_LIST) ||
        n->children.len != json_object_size(value) + json_array_size(value))
        return false;
    for (size_t i = 0; i < n->children.len; i++) {
        const struct node *child = &n->children.items[i];

        if (!agree(child,
                   n->kind == NODE_MAP ? json_object_get(value, child->key) : json_array_get(value, i)))
            return false;
    }
    return true;
}

/* What jansson reads too, it reads alike. */
static void json(struct arena *a, struct slice in)
{
    json_auto_t *theirs = json_loadb((const char *)in.ptr, in.len, 0, NULL);
    struct node ours = { 0 };
    struct error err;

    if (!slice_has(in, 0) && accepted(parse_json(a, "f", in, &ours, &err), &err) && theirs)
        HOLDS(agree(&ours, theirs));
}

static void check_keys(const struct node *n)
{
    for (size_t i = 0; i < n->children.len; i++) {
        HOLDS(n->kind != NODE_MAP || node_child(n, n->children.items[i].key) == &n->children.items[i]);
        check_keys(&n->children.items[i]);
    }
}

/* No key is doubled, however it was spelt. */
static void toml(struct arena *a, struct slice in)
{
    struct node root = { 0 };
    struct error err;

    if (!slice_has(in, 0) && accepted(parse_toml(a, "f", in, &root, &err), &err))
        check_keys(&root);
}

TARGET(imports, { 'i', import }, { 'j', json }, { 't', toml });
