#include "proto/json_body.h"

#include "base/text.h"

bool json_body_type_is(const struct http_head *h, const char *media_type)
{
    struct slice parameter;

    if (http_count(h, "content-type") != 1 || !slice_is_nocase(http_media_type(h), media_type))
        return false;

    struct slice rest = http_find(h, "content-type")->value;
    if (!slice_cut(&rest, ';', &parameter))
        return true;
    rest = slice_trim(rest);
    return rest.len == 0 || slice_is_nocase(rest, "charset=utf-8") ||
           slice_is_nocase(rest, "charset=\"utf-8\"");
}

/* jansson recurses, and its own limit is far deeper. */
static bool is_shallow(struct slice text)
{
    bool in_string = false;
    size_t depth = 0;

    for (size_t i = 0; i < text.len && depth <= JSON_BODY_DEPTH_MAX; i++) {
        uint8_t c = text.ptr[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == '[' || c == '{')
            depth++;
        else if ((c == ']' || c == '}') && depth > 0)
            depth--;
    }
    return depth <= JSON_BODY_DEPTH_MAX;
}

int json_body_parse(struct slice text, json_t **ret, struct error *err)
{
    json_error_t fault;

    if (!is_shallow(text))
        return error_set(err, -EBADMSG, "its JSON is nested more than %d deep", JSON_BODY_DEPTH_MAX);
    *ret = json_loadb(text.len > 0 ? (const char *)text.ptr : "", text.len, JSON_REJECT_DUPLICATES, &fault);
    if (*ret)
        return 0;

    switch (json_error_code(&fault)) {
    case json_error_out_of_memory:
        return error_nomem(err);
    case json_error_duplicate_key:
        return error_set(err, -EBADMSG, "its JSON has a key twice");
    case json_error_null_character:
    case json_error_null_byte_in_key:
        return error_set(err, -EBADMSG, "its JSON has a NUL in a string");
    default:
        return error_set(err, -EBADMSG, "its JSON is malformed at byte %d", fault.position);
    }
}

/* The next character that counts, in lower case; -1 at the end. */
static int next_significant(struct slice *key)
{
    uint32_t c;

    for (;;) {
        /* The two characters outside ASCII that Unicode folds into it: the long s and the kelvin sign. */
        if (slice_skip(key, "\xc5\xbf"))
            return 's';
        if (slice_skip(key, "\xe2\x84\xaa"))
            return 'k';
        if (!slice_take_uint(key, 1, &c) || c == '[' || c == 0)
            return -1;
        if (!slice_has(slice_of("_-. "), (uint8_t)c))
            return (uint8_t)ascii_lower((char)c);
    }
}

bool json_body_key_is_like(struct slice key, const char *name)
{
    struct slice other = slice_of(name);
    int c;

    do {
        c = next_significant(&key);
        if (c != next_significant(&other))
            return false;
    } while (c >= 0);
    return true;
}

bool json_body_has_only(const json_t *object, const char *keys)
{
    JSON_BODY_EACH (object, i)
        if (!text_among(json_object_iter_key(i), keys))
            return false;
    return true;
}

bool json_body_has_lookalike(const json_t *object, const char *name)
{
    JSON_BODY_EACH (object, i) {
        const char *key = json_object_iter_key(i);
        if (!text_is(key, name) && json_body_key_is_like(slice_of(key), name))
            return true;
    }
    return false;
}

bool json_body_mentions(const json_t *value, const char *name)
{
    for (size_t i = 0; i < json_body_batch_size(value); i++) {
        const json_t *item = json_body_batch_item(value, i);
        if (json_object_get(item, name) || json_body_has_lookalike(item, name))
            return true;
    }
    return false;
}

size_t json_body_batch_size(const json_t *value)
{
    return json_is_array(value) ? json_array_size(value) : 1;
}

const json_t *json_body_batch_item(const json_t *value, size_t i)
{
    return json_is_array(value) ? json_array_get(value, i) : value;
}
