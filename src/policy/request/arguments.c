#include "policy/request/arguments.h"

#include "base/text.h"
#include "policy/request/glob.h"
#include "proto/url.h"

enum { NUMBER_TEXT_MAX = 32 };

int arguments_check(struct arena *a, const struct node *n, struct error *err)
{
    if (n->kind != NODE_MAP)
        return node_fault(n, err, "args: write each argument with its pattern, such as {path: \"docs/**\"}");
    for (size_t i = 0; i < n->children.len; i++) {
        const struct node *child = &n->children.items[i];
        struct strings globs = { 0 };
        if ((child->kind == NODE_MAP ? arguments_check(a, child, err) : globs_read(a, child, &globs, err)) <
            0)
            return err->code;
    }
    return 0;
}

/* For a value that is neither an object nor an array. */
static struct slice spell(const json_t *value, char out[NUMBER_TEXT_MAX])
{
    if (json_is_string(value))
        return slice_from(json_string_value(value), json_string_length(value));
    if (json_is_integer(value))
        text_format(out, NUMBER_TEXT_MAX, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        text_format(out, NUMBER_TEXT_MAX, "%.15g", json_real_value(value));
    else
        return slice_of(json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    return slice_of(out);
}

enum detour {
    DETOUR_NONE,
    DETOUR_SPELLING, /* another spelling of some path: "./a", "a//b", "%61" */
    DETOUR_UPWARDS,  /* it may leave where it began */
};

/* Parsers of URLs drop tabs and line ends wherever they stand, and end the path at "?" or "#". */
static enum detour find_detour(struct slice text)
{
    AUTO_BUF decoded = BUF_INIT(text.len + 1);
    size_t dots = 0, others = 0;

    (void)url_decode(text, URL_PATH, &decoded);
    bool respelt = decoded.len != text.len;
    buf_add_text(&decoded, "#");
    for (size_t i = 0; i < decoded.len; i++) {
        uint8_t c = decoded.data[i];
        if (!slice_has(slice_of("/\\?#;"), c)) {
            dots += c == '.';
            others += c != '.' && c > ' ';
            respelt |= c < ' ';
            continue;
        }
        if (dots >= 2 && others == 0)
            return DETOUR_UPWARDS;
        bool doubled = c == '/' && i > 0 && decoded.data[i - 1] == '/' && !memchr(decoded.data, ':', i);
        respelt |= c == '\\' || doubled || (dots == 1 && others == 0);
        dots = others = 0;
    }
    return decoded.failure ? DETOUR_UPWARDS : respelt ? DETOUR_SPELLING : DETOUR_NONE;
}

static bool is_anything(const struct node *n)
{
    return n->kind == NODE_TEXT && (text_is(n->text, "*") || text_is(n->text, "**"));
}

static bool glob_allows(const char *glob, struct slice text)
{
    return slice_is(text, glob) ||
           (glob_matches(glob, text, GLOB_PLAIN) && find_detour(text) != DETOUR_UPWARDS);
}

static bool glob_denies(const char *glob, struct slice text)
{
    return glob_matches(glob, text, GLOB_FLAT | GLOB_ANY_CASE) ||
           (strchr(glob, '/') && find_detour(text) != DETOUR_NONE);
}

static bool any_glob(const struct node *n, const json_t *value, bool (*test)(const char *, struct slice))
{
    char number[NUMBER_TEXT_MAX];
    const struct node *globs;

    for (size_t i = 0, len = node_items(n, &globs); i < len; i++)
        if (test(globs[i].text, spell(value, number)))
            return true;
    return false;
}

/* JSON-RPC also passes arguments by position, and then they are named 0, 1, ... */
static const json_t *argument(const json_t *arguments, const char *name)
{
    uint64_t position;

    if (json_is_array(arguments) && slice_to_u64(slice_of(name), &position))
        return json_array_get(arguments, (size_t)position);
    return json_object_get(arguments, name);
}

/* What is left out takes the server's default, which could be anything. */
static bool value_allowed(const struct node *n, const json_t *value)
{
    if (is_anything(n))
        return true;
    if (n->kind == NODE_MAP)
        return arguments_allowed(n, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!value_allowed(n, json_array_get(value, i)))
            return false;
    if (json_is_array(value))
        return json_array_size(value) > 0;
    return value && !json_is_object(value) && any_glob(n, value, glob_allows);
}

bool arguments_allowed(const struct node *n, const json_t *arguments)
{
    for (size_t i = 0; i < n->children.len; i++) {
        const struct node *child = &n->children.items[i];
        if (json_body_has_lookalike(arguments, child->key) ||
            !value_allowed(child, argument(arguments, child->key)))
            return false;
    }
    return true;
}

static bool value_denied(const struct node *n, const json_t *value)
{
    if (n->kind == NODE_MAP)
        return arguments_denied(n, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (value_denied(n, json_array_get(value, i)))
            return true;
    JSON_BODY_EACH (value, i)
        if (value_denied(n, json_object_iter_value(i)))
            return true;
    return value && !json_is_array(value) && !json_is_object(value) && any_glob(n, value, glob_denies);
}

/* By name where the rule counts, or the other way about, any of the values could be the one that it means. */
static bool is_passed_otherwise(const json_t *arguments, const char *name)
{
    return ascii_is_digit(*name) ? json_is_object(arguments) : json_is_array(arguments);
}

bool arguments_denied(const struct node *n, const json_t *arguments)
{
    if (json_is_string(arguments)) /* some servers decode a string where they expected an object */
        return true;
    for (size_t i = 0; i < n->children.len; i++) {
        const struct node *child = &n->children.items[i];
        bool unclear = is_passed_otherwise(arguments, child->key);
        if (!json_body_has_lookalike(arguments, child->key) && !(unclear && child->kind == NODE_MAP) &&
            !value_denied(child, unclear ? arguments : argument(arguments, child->key)))
            return false;
    }
    return true;
}
