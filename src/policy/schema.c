/* A function that makes JSON gives NULL without memory, and one that is handed such a NULL notes it. */
#include "policy/schema.h"

#include <jansson.h>

enum { TABLES_MAX = 128 };

/* Each table is written once, under `definitions`. That also lets one hold itself. */
struct writer {
    json_t *definitions;
    struct {
        const struct syntax *members;
        char name[80];
    } tables[TABLES_MAX];
    size_t len;
    bool failed;
};

static json_t *value_of(struct writer *w, const struct syntax *s, const char *name);

static void set(struct writer *w, json_t *object, const char *key, json_t *value)
{
    w->failed |= json_object_set_new(object, key, value) < 0;
}

static void add(struct writer *w, json_t *array, json_t *value)
{
    w->failed |= json_array_append_new(array, value) < 0;
}

/* Appends to the object's array of that name, which may be new. */
static void add_to(struct writer *w, json_t *object, const char *key, json_t *value)
{
    if (!json_object_get(object, key))
        set(w, object, key, json_array());
    add(w, json_object_get(object, key), value);
}

static json_t *any_of(json_t *list)
{
    if (json_array_size(list) != 1)
        return json_pack("{so}", "anyOf", list);

    json_t *only = json_incref(json_array_get(list, 0));
    json_decref(list);
    return only;
}

static json_t *closed_map(void)
{
    return json_pack("{ss sb s{}}", "type", "object", "additionalProperties", false, "properties");
}

static void add_members(struct writer *w, json_t *map, const struct syntax *members)
{
    for (const struct syntax *m = members; m->name; m++) {
        set(w, json_object_get(map, "properties"), m->name, value_of(w, m, m->name));
        if (m->is & SYNTAX_REQUIRED)
            add_to(w, map, "required", json_string(m->name));
        if (m->is & (SYNTAX_ONE_OF | SYNTAX_SOME_OF))
            add_to(w, map, m->is & SYNTAX_ONE_OF ? "oneOf" : "anyOf",
                   json_pack("{s[s]}", "required", m->name));
        if (m->needs)
            add_to(w, map, "allOf", json_pack("{s{s[s]}}", "dependencies", m->name, m->needs));
    }
}

static json_t *table_of(struct writer *w, const struct syntax *s, const char *name)
{
    size_t i = 0;

    while (i < w->len && w->tables[i].members != s->members)
        i++;
    if (i == TABLES_MAX)
        return NULL;
    if (i == w->len) {
        w->tables[w->len++].members = s->members;
        text_format(w->tables[i].name, sizeof w->tables[i].name,
                    json_object_get(w->definitions, name) ? "%s-%zu" : "%s", name, i);

        json_t *map = s->is & SYNTAX_MAP ? closed_map() : json_pack("{ss}", "type", "object");
        set(w, w->definitions, w->tables[i].name, json_incref(map));
        if (s->is & SYNTAX_MAP)
            add_members(w, map, s->members);
        else
            set(w, map, "additionalProperties", value_of(w, s->members, name));
        json_decref(map);
    }
    return json_pack("{ss+}", "$ref", "#/definitions/", w->tables[i].name);
}

/* The loader takes every single value as text, so quotes change nothing. A pattern accepts the quoted
 * spelling of a number or a flag, and keeps it out of what an editor offers. */
static void add_quoted(struct writer *w, json_t *kinds, const char *pattern)
{
    add(w, kinds, json_pack("{ss ss++}", "type", "string", "pattern", "^(", pattern, ")$"));
}

static void add_choices(struct writer *w, json_t *kinds, const char *choices)
{
    struct slice rest = slice_of(choices), word;
    json_t *list = json_array();
    char text[32];
    uint64_t number;

    while (slice_next_field(&rest, ' ', &word) && slice_to_text(word, text, sizeof text)) {
        json_t *plain = slice_to_u64(word, &number)      ? json_integer((json_int_t)number)
                        : text_among(text, "false true") ? json_boolean(text_is(text, "true"))
                                                         : json_string(text);
        if (!json_is_string(plain))
            add_quoted(w, kinds, text);
        add(w, list, plain);
    }
    add(w, kinds, json_pack("{so}", "enum", list));
}

/* What one value, or one item of a list, may be. */
static json_t *kinds_of(struct writer *w, const struct syntax *s, const char *name)
{
    json_t *kinds = json_array();

    if (s->choices)
        add_choices(w, kinds, s->choices);
    else if (s->is & SYNTAX_TEXT)
        add(w, kinds, json_pack("{s[sss]}", "type", "string", "number", "boolean"));
    if (s->is & SYNTAX_FLAG) {
        add(w, kinds, json_pack("{ss}", "type", "boolean"));
        add_quoted(w, kinds, "true|True|TRUE|false|False|FALSE");
    }
    if (s->is & SYNTAX_PORT) {
        add(w, kinds, json_pack("{ss si si}", "type", "integer", "minimum", 1, "maximum", UINT16_MAX));
        add_quoted(w, kinds, "[0-9]+");
    }
    if (s->is & (SYNTAX_MAP | SYNTAX_NAMES))
        add(w, kinds, table_of(w, s, name));
    if (s->is & SYNTAX_SECTION)
        add(w, kinds, json_pack("{ss+}", "$ref", "#/properties/", name));
    return kinds;
}

static json_t *described(struct writer *w, json_t *value, const char *about)
{
    /* Draft 7 ignores what stands beside a reference. */
    if (about && json_object_get(value, "$ref"))
        value = json_pack("{s[o]}", "allOf", value);
    if (about)
        set(w, value, "description", json_string(about));
    return value;
}

static json_t *value_of(struct writer *w, const struct syntax *s, const char *name)
{
    json_t *kinds = s->is & SYNTAX_WORDS ? json_array() : kinds_of(w, s, name);

    if (s->is & (SYNTAX_LIST | SYNTAX_WORDS)) {
        struct syntax item = *s;
        item.is &= ~(unsigned)SYNTAX_NAMES;
        item.members = s->in_list ? s->in_list : s->members;

        json_t *list = json_pack("{ss so}", "type", "array", "items", any_of(kinds_of(w, &item, name)));
        if (s->is & SYNTAX_FILLED)
            set(w, list, "minItems", json_integer(1));
        add(w, kinds, list);
    }
    if (s->is & SYNTAX_EMPTY)
        add(w, kinds, json_pack("{ss}", "type", "null"));
    return described(w, any_of(kinds), s->about);
}

/* As load.c reads a key. */
static json_t *key_of(struct writer *w, const struct key_info *k)
{
    static const struct syntax each_text[] = { { "", SYNTAX_TEXT } };
    struct syntax s = { *k->name ? k->name : k->section, k->is, k->about, k->members, k->choices };

    if (k->shape == SHAPE_MAP) {
        s.is = SYNTAX_NAMES;
        s.members = k->members ? k->members : each_text;
    } else if (!s.is) {
        s.is = SYNTAX_TEXT | (k->members ? SYNTAX_MAP : 0U);
    }
    s.is |= k->shape == SHAPE_LIST ? SYNTAX_LIST | SYNTAX_EMPTY : k->shape == SHAPE_MAP ? SYNTAX_EMPTY : 0U;
    return value_of(w, &s, s.name);
}

static void add_key(struct writer *w, json_t *sections, const struct key_info *k)
{
    if (!*k->name) {
        set(w, sections, k->section, key_of(w, k));
        return;
    }
    if (!json_object_get(sections, k->section)) {
        set(w, sections, k->section, closed_map());
        set(w, json_object_get(sections, k->section), "type", json_pack("[ss]", "object", "null"));
    }

    json_t *section = json_object_get(sections, k->section);
    if (k->about_section)
        set(w, section, "description", json_string(k->about_section));
    set(w, json_object_get(section, "properties"), k->name, key_of(w, k));
}

static int append(const char *bytes, size_t len, void *out)
{
    buf_add(out, slice_from(bytes, len));
    return 0;
}

int schema_write(const char *title, const struct syntax *top, const struct key_info *keys, size_t count,
                 struct buf *out, struct error *err)
{
    struct writer w = { json_object() };
    json_t *root = json_pack("{ss ss}", "$schema", "http://json-schema.org/draft-07/schema#", "title", title);

    w.failed = json_object_update_new(root, closed_map()) < 0;
    add_members(&w, root, top);
    for (size_t i = 0; i < count; i++)
        add_key(&w, json_object_get(root, "properties"), &keys[i]);
    set(&w, root, "definitions", w.definitions);
    w.failed |= json_dump_callback(root, append, out, JSON_INDENT(2)) < 0;
    json_decref(root);
    buf_add_text(out, "\n");
    return w.failed ? error_nomem(err) : buf_check(out, err);
}
