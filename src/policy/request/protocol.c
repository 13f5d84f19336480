#include "policy/request/protocol.h"

#include "base/escape.h"
#include "base/text.h"

static int add_path(struct arena *a, struct clause *c, struct slice text, struct error *err)
{
    struct decoded_path *path = LIST_PUSH(a, &c->paths);

    return path ? route_parse_path(a, text, path, err) : error_nomem(err);
}

static int read_paths(struct arena *a, const struct node *n, struct clause *c, struct error *err)
{
    struct slice usual = slice_of(c->protocol->usual_paths), path;
    struct strings written = { 0 };

    c->paths_are_usual = !n;
    while (!n && slice_next_field(&usual, ' ', &path))
        if (add_path(a, c, path, err) < 0)
            return err->code;
    if (globs_read(a, n, &written, err) < 0)
        return err->code;
    if (n && written.len == 0)
        return node_fault(n, err, "path: the list is empty. Name the endpoint, or remove the key");
    for (size_t i = 0; i < written.len; i++)
        if (add_path(a, c, slice_of(written.items[i]), err) < 0)
            return node_blame(n, err);
    return 0;
}

int clause_parse(struct arena *a, const struct protocol *protocol, const struct node *n, bool deny,
                 struct clause *ret, struct error *err)
{
    *ret = (struct clause){ protocol, deny };
    if (n->kind == NODE_EMPTY) {
        AUTO_BUF keys = BUF_INIT(sizeof err->text);
        syntax_list(protocol->keys, &keys);
        return node_fault(n, err, "%s: a value is missing. Give it some of: %s", n->key, buf_text(&keys));
    }
    if (syntax_expect(n, protocol->key, protocol->keys, err) < 0 ||
        (protocol->usual_paths && read_paths(a, node_child(n, "path"), ret, err) < 0))
        return err->code;
    return protocol->parse(a, n, ret, err);
}

bool clause_reaches(const struct clause *c, const struct reading *r)
{
    for (size_t i = 0; i < c->paths.len; i++)
        if (route_path_allows(&c->paths.items[i], r))
            return true;
    return c->paths.len == 0;
}

bool clause_may_reach(const struct clause *c, const struct reading *r)
{
    for (size_t i = 0; i < c->paths.len; i++)
        if (route_path_denies(&c->paths.items[i], r))
            return true;
    return c->paths.len == 0;
}

bool clause_has_same_paths(const struct clause *a, const struct clause *b)
{
    if (a->paths.len != b->paths.len || a->paths_are_usual != b->paths_are_usual)
        return false;
    for (size_t i = 0; i < a->paths.len; i++)
        if (!text_is(a->paths.items[i].whole, b->paths.items[i].whole))
            return false;
    return true;
}

bool clause_covers(const struct clause *wide, const struct clause *c)
{
    return wide && clause_has_same_paths(wide, c) && c->protocol->covers(wide, c);
}

static bool has_marker(const struct protocol *protocol, const struct reading *r)
{
    struct slice rest = slice_of(protocol->markers), word;
    char marker[32];

    while (slice_next_field(&rest, ' ', &word) && slice_to_text(word, marker, sizeof marker))
        if (reading_parameter(r, marker, NULL) || json_body_mentions(r->json, marker))
            return true;
    return false;
}

/* Servers differ on which Content-Type counts, and some only look for a word in it. */
static bool type_resembles(const struct reading *r, const char *glob)
{
    const struct http_head *h = r->request->head;

    for (size_t i = 0; i < h->fields.len; i++)
        if (json_body_key_is_like(h->fields.items[i].name, "content-type") &&
            glob_matches(glob, h->fields.items[i].value, GLOB_FLAT | GLOB_ANY_CASE))
            return true;
    return false;
}

/* A deny rule that names no path must not be void because the server's endpoint is an unusual one. */
int clause_watches(const struct clause *c, struct reading *r, struct error *err)
{
    if (!c->protocol->concerns(r, true))
        return 0;
    if (clause_may_reach(c, r))
        return 1;
    if (!c->paths_are_usual)
        return 0;
    if (r->request->websocket || type_resembles(r, "*application/graphql*"))
        return 1;
    if (r->request->extent != BODY_NONE && type_resembles(r, "*json*") && reading_json(r, err) < 0)
        return err->code;
    return has_marker(c->protocol, r);
}

int acts_add(struct arena *a, struct acts *acts, struct act act, struct error *err)
{
    struct act *item = LIST_PUSH(a, acts);

    if (!item)
        return error_nomem(err);
    *item = act;
    return 0;
}

void acts_suggest(const struct acts *acts, const char *key, struct slice (*pick)(const struct act *act),
                  struct buf *out)
{
    AUTO_BUF list = BUF_INIT(out->max);
    char text[GLOB_BYTES_MAX];

    for (size_t i = 0; i < acts->len && !list.failure; i++) {
        AUTO_BUF item = BUF_INIT(out->max);
        if (!slice_to_text(pick(&acts->items[i]), text, sizeof text) || !*text)
            continue;
        escape_yaml_quoted(&item, text);
        if (!strstr(buf_text(&list), buf_text(&item)))
            buf_printf(&list, "%s%s", list.len > 0 ? ", " : "", buf_text(&item));
    }
    if (list.len > 0)
        buf_printf(out, ", %s: [%s]", key, buf_text(&list));
}
