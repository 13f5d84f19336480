#include "policy/document.h"

#include <yaml.h>

#include "base/text.h"

struct reader {
    struct arena *arena;
    struct slice text;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    unsigned line;
};

static const char quote_it[] = "a value that starts with *, & or ! needs quotes, as in \"*.example.com\"";

static unsigned line_at(struct slice text, size_t offset)
{
    unsigned line = 1;

    for (size_t i = 0; i < offset && i < text.len; i++)
        line += text.ptr[i] == '\n';
    return line;
}

static const char *likely_cure(struct slice text, unsigned line)
{
    struct slice rest = text, found = { 0 };

    while (line > 0 && slice_next_field(&rest, '\n', &found))
        line--;
    if (slice_has(found, '\t'))
        return "Indent with spaces, not tabs";
    if (text.len > 0 && memmem(text.ptr, text.len, "\xc2\xa0", 2))
        return "The file holds no-break spaces, as pasted text may. Replace them with plain ones";
    if (slice_skip(&found, "```"))
        return "Remove the Markdown fence";
    return "Check the indentation and brackets, and quote any value that holds [ ] { } : or #";
}

static int syntax_error(struct reader *r, struct error *err)
{
    const yaml_parser_t *p = &r->parser;

    if (p->error == YAML_MEMORY_ERROR)
        return error_nomem(err);
    if (p->error == YAML_READER_ERROR) {
        r->line = line_at(r->text, p->problem_offset);
        return error_set(err, -EINVAL, "%s. Save the file as plain UTF-8 text", p->problem);
    }
    r->line = (unsigned)p->problem_mark.line + 1;
    if (p->context &&
        (strstr(p->context, "alias") || strstr(p->context, "anchor") || strstr(p->context, "tag")))
        return error_set(err, -EINVAL, "%s", quote_it);
    if (p->context && p->context_mark.line != p->problem_mark.line)
        return error_set(err, -EINVAL, "%s %s that starts on line %zu. %s", p->problem, p->context,
                         p->context_mark.line + 1, likely_cure(r->text, r->line));
    return error_set(err, -EINVAL, "%s. %s", p->problem, likely_cure(r->text, r->line));
}

static bool is_decorated(const yaml_event_t *e)
{
    switch (e->type) {
    case YAML_SCALAR_EVENT:
        return e->data.scalar.anchor || e->data.scalar.tag;
    case YAML_SEQUENCE_START_EVENT:
        return e->data.sequence_start.anchor || e->data.sequence_start.tag;
    case YAML_MAPPING_START_EVENT:
        return e->data.mapping_start.anchor || e->data.mapping_start.tag;
    default:
        return e->type == YAML_ALIAS_EVENT;
    }
}

static int advance(struct reader *r, struct error *err)
{
    yaml_event_delete(&r->event);
    if (!yaml_parser_parse(&r->parser, &r->event))
        return syntax_error(r, err);
    r->line = (unsigned)r->event.start_mark.line + 1;
    if (is_decorated(&r->event))
        return error_set(err, -EINVAL, "anchors, aliases and tags are not accepted; %s", quote_it);
    return 0;
}

static int read_scalar(struct reader *r, const char **ret, struct error *err)
{
    struct slice value = slice_from(r->event.data.scalar.value, r->event.data.scalar.length);

    if (slice_has(value, 0))
        return error_set(err, -EINVAL, "a value holds a NUL character. Remove it");
    *ret = arena_copy(r->arena, value);
    return *ret ? 0 : error_nomem(err);
}

static int read_key(struct reader *r, const struct node *map, struct node *child, struct error *err)
{
    if (r->event.type != YAML_SCALAR_EVENT)
        return error_set(err, -EINVAL, "a key must be plain text. Quote a value that starts with [ or {");
    if (map->children.len > DOCUMENT_KEYS_MAX)
        return error_set(err, -E2BIG, "more than %d keys in one mapping", DOCUMENT_KEYS_MAX);
    if (read_scalar(r, &child->key, err) < 0)
        return err->code;
    for (const struct node *earlier = map->children.items; earlier != child; earlier++)
        if (text_is(earlier->key, child->key))
            return error_set(err, -EINVAL,
                             "the key \"%.80s\" is doubled; it is also on line %u. Merge the two", child->key,
                             earlier->line);
    return advance(r, err);
}

/* Reads the node that the current event begins. */
static int read_node(struct reader *r, struct node *n, unsigned depth, struct error *err)
{
    if (r->event.type == YAML_SCALAR_EVENT) {
        if (read_scalar(r, &n->text, err) < 0)
            return err->code;
        bool plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        n->kind = plain && (!*n->text || text_among(n->text, "~ null Null NULL")) ? NODE_EMPTY : NODE_TEXT;
        n->folded = plain && r->event.end_mark.line > r->event.start_mark.line;
        return 0;
    }
    if (depth == NODE_DEPTH_MAX)
        return error_set(err, -E2BIG, "nested more deeply than the limit of %d levels", NODE_DEPTH_MAX);

    n->kind = r->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    while (advance(r, err) == 0) {
        if (r->event.type == YAML_MAPPING_END_EVENT || r->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        struct node *child = LIST_PUSH(r->arena, &n->children);
        if (!child)
            return error_nomem(err);
        child->file = n->file;
        child->line = r->line;
        if ((n->kind == NODE_MAP && read_key(r, n, child, err) < 0) ||
            read_node(r, child, depth + 1, err) < 0)
            break;
    }
    return err->code;
}

static int read_stream(struct reader *r, struct node *ret, struct error *err)
{
    bool seen = false;

    while (advance(r, err) == 0) {
        if (r->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (seen)
            return error_set(err, -EINVAL, "a second document starts here. Remove the \"---\" line");
        seen = true;
        if (advance(r, err) < 0)
            break;
        ret->line = r->line;
        if (read_node(r, ret, 0, err) < 0)
            break;
    }
    return err->code;
}

int document_parse(struct arena *a, const char *file, struct slice text, struct node *ret, struct error *err)
{
    struct reader r = { .arena = a, .text = text, .line = 1 };

    if (!yaml_parser_initialize(&r.parser))
        return error_nomem(err);
    yaml_parser_set_input_string(&r.parser, text.ptr, text.len);
    *ret = (struct node){ NODE_EMPTY, file, .line = 1, .text = "" };
    int result = read_stream(&r, ret, err);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return result < 0 ? error_wrap(err, "%s:%u", file, r.line) : 0;
}
