/* The fields of YAML, from libyaml's events. */
#include "proto/fields_reader.h"

#include <yaml.h>

struct yaml_reader {
    struct fields_reader *reader;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t characters; /* that lie before reader->rest */
};

/* libyaml's marks count characters, not bytes. */
static void advance(struct yaml_reader *y, yaml_mark_t to)
{
    struct slice *rest = &y->reader->rest;

    for (; y->characters < to.index && rest->len > 0; y->characters++) {
        do
            *rest = slice_from(rest->ptr + 1, rest->len - 1);
        while (rest->len > 0 && (rest->ptr[0] & 0xc0) == 0x80);
    }
}

/* To the start of the current event. libyaml keeps no comments, and a key may have been commented out. */
static int pass_comments(struct yaml_reader *y, struct error *err)
{
    struct slice gap = y->reader->rest, line, before;

    advance(y, y->event.start_mark);
    gap.len -= y->reader->rest.len;
    while (slice_next_field(&gap, '\n', &line)) {
        if (!slice_cut(&line, '#', &before))
            continue;
        line = slice_trim(line);
        if (line.len > 0 &&
            fields_add(y->reader, (struct field){ FIELD_STRAY, "", "", "" }, line, line, err) < 0)
            return err->code;
    }
    return 0;
}

static int next(struct yaml_reader *y, struct error *err)
{
    yaml_event_delete(&y->event);
    if (yaml_parser_parse(&y->parser, &y->event))
        return 0;
    if (y->parser.error == YAML_MEMORY_ERROR)
        return error_nomem(err);
    advance(y, y->parser.problem_mark);
    return fields_fault(y->reader, y->parser.problem, err);
}

/* Less the anchor and the tag. */
static struct slice without_properties(struct slice s)
{
    while (s.len > 0 && (s.ptr[0] == '&' || s.ptr[0] == '!')) {
        while (s.len > 0 && s.ptr[0] > ' ')
            s = slice_from(s.ptr + 1, s.len - 1);
        s = slice_trim(s);
    }
    return s;
}

static struct slice scalar(const struct yaml_reader *y)
{
    return slice_from(y->event.data.scalar.value, y->event.data.scalar.length);
}

static int read_scalar(struct yaml_reader *y, struct field f, struct error *err)
{
    struct slice spelling = y->reader->rest;

    advance(y, y->event.end_mark);
    spelling.len -= y->reader->rest.len;
    spelling = without_properties(slice_trim(spelling));
    if (spelling.len == 0)
        return 0;
    if (spelling.ptr[0] == '"' || spelling.ptr[0] == '\'')
        f.quote = (char)spelling.ptr[0];
    return fields_add(y->reader, f, spelling, scalar(y), err);
}

static int read_node(struct yaml_reader *y, struct field f, unsigned depth, struct error *err);

static int read_members(struct yaml_reader *y, struct field whole, unsigned depth, struct error *err)
{
    bool is_map = y->event.type == YAML_MAPPING_START_EVENT;
    struct arena *a = y->reader->arena;
    struct field member = { FIELD_VALUE };

    if (depth == FIELDS_DEPTH_MAX)
        return error_set(err, -EMSGSIZE, "it is nested more than %d deep", FIELDS_DEPTH_MAX);
    if (fields_join(y->reader, whole.parent, whole.key, &member.parent, err) < 0)
        return err->code;
    for (size_t index = 0;; index++) {
        if (next(y, err) < 0)
            return err->code;
        if (y->event.type == YAML_MAPPING_END_EVENT || y->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (pass_comments(y, err) < 0)
            return err->code;
        if (is_map && y->event.type != YAML_SCALAR_EVENT)
            return fields_fault(y->reader, "a key is not plain text", err);
        member.key = is_map ? arena_copy(a, scalar(y)) : arena_printf(a, "%zu", index);
        if (is_map)
            advance(y, y->event.end_mark);
        if ((is_map && next(y, err) < 0) || read_node(y, member, depth + 1, err) < 0)
            return err->code;
    }
}

/* The one that the current event begins, if it begins one. */
static int read_node(struct yaml_reader *y, struct field f, unsigned depth, struct error *err)
{
    if (pass_comments(y, err) < 0)
        return err->code;
    switch (y->event.type) {
    case YAML_SCALAR_EVENT:
        return read_scalar(y, f, err);
    case YAML_MAPPING_START_EVENT:
    case YAML_SEQUENCE_START_EVENT:
        return read_members(y, f, depth, err);
    case YAML_ALIAS_EVENT: /* its value stands under another name, where a mask would miss it */
        return fields_fault(y->reader, "an alias (*name) is not supported. Write the value out", err);
    default:
        return 0;
    }
}

int fields_read_yaml(struct fields_reader *r, struct error *err)
{
    struct yaml_reader y = { r };
    int result = 0;

    if (!yaml_parser_initialize(&y.parser))
        return error_nomem(err);
    yaml_parser_set_input_string(&y.parser, r->rest.ptr, r->rest.len);
    yaml_parser_set_encoding(&y.parser, YAML_UTF8_ENCODING);
    while (result == 0 && y.event.type != YAML_STREAM_END_EVENT)
        result =
            next(&y, err) < 0 ? err->code : read_node(&y, (struct field){ .parent = "", .key = "" }, 0, err);
    yaml_event_delete(&y.event);
    yaml_parser_delete(&y.parser);
    return result;
}
