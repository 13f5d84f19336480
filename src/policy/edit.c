#include "policy/edit.h"

#include <yaml.h>

#include "base/escape.h"
#include "policy/document.h"

static const char *const path[] = { "network", "allow" };
enum { DEPTH = COUNT(path) };

/* Where a node is in the text. */
struct place {
    enum { ABSENT, NOTHING, SCALAR, SEQUENCE, MAPPING } kind;
    bool flow;
    size_t column;
    size_t start, end; /* `end` follows its last content, which for a flow node excludes the bracket */
    size_t closed;     /* and this includes it */
    bool filled;
};

struct survey {
    struct slice text;
    yaml_parser_t parser;
    yaml_event_t event;
    yaml_mark_t last;               /* the end of the latest scalar or bracket */
    struct place places[DEPTH + 1]; /* the root, and then those of `path` */
};

/* libyaml counts characters, and not the byte order mark. */
static size_t offset_of(struct slice text, yaml_mark_t mark)
{
    struct slice rest = text, line;

    slice_skip(&rest, "\xef\xbb\xbf");
    for (size_t n = 0; n < mark.line; n++)
        if (!slice_cut(&rest, '\n', &line))
            return text.len;

    size_t at = text.len - rest.len;
    for (size_t n = 0; n < mark.column && at < text.len; n++)
        for (at++; at < text.len && (text.ptr[at] & 0xc0) == 0x80;)
            at++;
    return at;
}

static bool advance(struct survey *s)
{
    yaml_event_delete(&s->event);
    return yaml_parser_parse(&s->parser, &s->event) && s->event.type != YAML_STREAM_END_EVENT;
}

/* For the node that the current event begins. `depth` is its place on the path, or more than DEPTH. */
static bool walk(struct survey *s, size_t depth)
{
    const yaml_event_t *e = &s->event;
    bool map = e->type == YAML_MAPPING_START_EVENT, scalar = e->type == YAML_SCALAR_EVENT;
    bool flow = map ? e->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                    : !scalar && e->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    struct place p = { scalar ? SCALAR : map ? MAPPING : SEQUENCE, flow, e->start_mark.column };
    yaml_mark_t start = e->start_mark;

    if (scalar && e->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (e->data.scalar.length == 0 || text_among((const char *)e->data.scalar.value, "~ null Null NULL")))
        p.kind = NOTHING;
    if (scalar || flow)
        s->last = e->end_mark;
    while (!scalar) {
        if (!advance(s))
            return false;
        if (e->type == YAML_MAPPING_END_EVENT || e->type == YAML_SEQUENCE_END_EVENT)
            break;
        bool on_path = map && depth < DEPTH && text_is((const char *)e->data.scalar.value, path[depth]);
        if ((map && !advance(s)) || !walk(s, on_path ? depth + 1 : DEPTH + 1))
            return false;
        p.filled = true;
    }

    yaml_mark_t end = s->last;
    if (flow)
        s->last = e->end_mark;
    if (depth <= DEPTH) {
        p.start = offset_of(s->text, start);
        p.end = offset_of(s->text, end);
        p.closed = offset_of(s->text, s->last);
        s->places[depth] = p;
    }
    return true;
}

/* The text has been through document_parse, so its keys are scalars and its depth is bounded. */
static bool survey(struct survey *s)
{
    if (!yaml_parser_initialize(&s->parser))
        return false;
    yaml_parser_set_input_string(&s->parser, s->text.ptr, s->text.len);

    bool ok = true;
    while (ok && s->event.type != YAML_MAPPING_START_EVENT)
        ok = advance(s);
    ok = ok && walk(s, 0);
    yaml_event_delete(&s->event);
    yaml_parser_delete(&s->parser);
    return ok;
}

static void copy(struct slice text, size_t from, size_t to, struct buf *out)
{
    buf_add(out, slice_from(text.ptr + from, to - from));
}

/* Lines for the keys of `path` from `depth` on, and for the item, after the line that holds `after`. */
static void add_lines(struct slice text, size_t after, size_t depth, size_t column, const char *item,
                      struct buf *out)
{
    const char *end = slice_contains(text, slice_of("\r\n")) ? "\r\n" : "\n";

    while (after < text.len && text.ptr[after - 1] != '\n')
        after++;
    copy(text, 0, after, out);
    buf_add_text(out, text.ptr[after - 1] == '\n' ? "" : end);
    for (; depth < DEPTH; depth++, column += 2)
        buf_printf(out, "%*s%s:%s", (int)column, "", path[depth], end);
    buf_printf(out, "%*s- %s%s", (int)column, "", item, end);
    copy(text, after, text.len, out);
}

/* The value that the node at `depth` would have if it held only the item. It is JSON too. */
static void add_flow(size_t depth, bool bracketed, const char *item, struct buf *out)
{
    bool list = depth == DEPTH;

    buf_add_text(out, !bracketed ? "" : list ? "[" : "{");
    buf_printf(out, list ? "%s" : "\"%s\": ", list ? item : path[depth]);
    if (!list)
        add_flow(depth + 1, true, item, out);
    buf_add_text(out, !bracketed ? "" : list ? "]" : "}");
}

static void insert(const struct survey *s, const char *item, struct buf *out)
{
    size_t depth = DEPTH;

    while (depth > 0 && s->places[depth].kind == ABSENT)
        depth--;

    const struct place *p = &s->places[depth], *parent = &s->places[depth > 0 ? depth - 1 : 0];
    if (p->kind == NOTHING && p->start == p->end && !parent->flow) {
        add_lines(s->text, p->end, depth, parent->column + 2, item, out);
    } else if (p->kind == NOTHING) {
        copy(s->text, 0, p->start, out);
        buf_add_text(out, p->start == p->end ? " " : "");
        add_flow(depth, true, item, out);
        copy(s->text, p->end, s->text.len, out);
    } else if (depth == DEPTH && p->kind != SEQUENCE) { /* one value counts as a list of one */
        copy(s->text, 0, p->start, out);
        buf_add_text(out, "[");
        copy(s->text, p->start, p->closed, out);
        buf_printf(out, ", %s]", item);
        copy(s->text, p->closed, s->text.len, out);
    } else if (p->flow) {
        copy(s->text, 0, p->end, out);
        buf_add_text(out, p->filled ? ", " : "");
        add_flow(depth, false, item, out);
        copy(s->text, p->end, s->text.len, out);
    } else {
        add_lines(s->text, p->end, depth, p->column, item, out);
    }
}

/* All that the document says, as if network.allow had one more item, unless that is NULL. */
static void spell(const struct node *n, size_t depth, const char *more, struct buf *out)
{
    const struct node *items;

    if (depth == DEPTH) {
        for (size_t i = 0, len = node_items(n, &items); i < len; i++) {
            node_show(&items[i], out);
            buf_add_text(out, "\n");
        }
        if (more) {
            node_show(&(struct node){ NODE_TEXT, .text = more }, out);
            buf_add_text(out, "\n");
        }
        return;
    }
    for (size_t i = 0; n && i < n->children.len; i++) {
        const struct node *child = &n->children.items[i];
        if (child->key && text_is(child->key, path[depth]))
            continue;
        buf_printf(out, "%zu %s: ", depth, child->key ? child->key : "");
        node_show(child, out);
        buf_add_text(out, "\n");
    }
    spell(node_child(n, path[depth]), depth + 1, more, out);
}

static bool differs_by(struct arena *a, const struct node *old, struct slice text, const char *item)
{
    AUTO_BUF wanted = BUF_INIT(16 * MIB);
    AUTO_BUF found = BUF_INIT(16 * MIB);
    struct error malformed;
    struct node root;

    if (document_parse(a, "", text, &root, &malformed) < 0)
        return false;
    spell(old, 0, item, &wanted);
    spell(&root, 0, NULL, &found);
    return !wanted.failure && !found.failure && text_is(buf_text(&wanted), buf_text(&found));
}

int edit_add_allow(struct arena *a, const char *file, struct slice text, const char *item, struct buf *out,
                   struct error *err)
{
    AUTO_BUF quoted = BUF_INIT(MIB);
    struct survey s = { text };
    struct node old;

    escape_yaml_quoted(&quoted, item);
    if (buf_check(&quoted, err) < 0 || document_parse(a, file, text, &old, err) < 0 ||
        node_expect_map(&old, "a policy", NULL, err) < 0)
        return err->code;

    const struct node *network = node_child(&old, path[0]);
    if (network && node_expect_map(network, path[0], NULL, err) < 0)
        return err->code;
    if (survey(&s))
        insert(&s, buf_text(&quoted), out);
    if (buf_check(out, err) < 0)
        return err->code;
    if (!differs_by(a, &old, buf_slice(out), item))
        return error_set(err, -ENOTSUP,
                         "%s has a layout that paddock cannot add to. Add %s to network.allow there", file,
                         buf_text(&quoted));
    return 0;
}
