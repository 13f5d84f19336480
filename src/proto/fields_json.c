/* The fields of JSON (RFC 8259). jansson cannot say where a value stands in the text. */
#include "proto/fields_reader.h"

#include "base/text.h"
#include "base/utf8.h"

static int read_value(struct fields_reader *r, struct field f, unsigned depth, struct error *err);

static void skip_space(struct fields_reader *r)
{
    while (slice_skip(&r->rest, " ") || slice_skip(&r->rest, "\n") || slice_skip(&r->rest, "\t") ||
           slice_skip(&r->rest, "\r"))
        continue;
}

static bool accept(struct fields_reader *r, const char *token)
{
    skip_space(r);
    return slice_skip(&r->rest, token);
}

static bool take_code_unit(struct slice *s, uint32_t *ret)
{
    static const char hex[] = "0123456789abcdef";
    struct slice digits;

    if (!slice_take(s, 4, &digits))
        return false;
    *ret = 0;
    for (size_t i = 0; i < digits.len; i++) {
        const char *digit = strchr(hex, ascii_lower((char)digits.ptr[i]));
        if (!digit)
            return false;
        *ret = *ret * 16 + (uint32_t)(digit - hex);
    }
    return true;
}

/* After the backslash. */
static bool take_escape(struct slice *s, struct buf *out)
{
    static const char escaped[] = "\"\\/bfnrt", raw[] = "\"\\/\b\f\n\r\t";
    uint32_t code, low;

    if (!slice_skip(s, "u")) {
        const char *found = slice_take_uint(s, 1, &code) ? strchr(escaped, (int)code) : NULL;
        if (found)
            buf_add(out, slice_from(raw + (found - escaped), 1));
        return found;
    }
    if (!take_code_unit(s, &code) || code == 0)
        return false;

    struct slice pair = *s;
    if ((code & 0xfc00) == 0xd800 && slice_skip(&pair, "\\u") && take_code_unit(&pair, &low) &&
        (low & 0xfc00) == 0xdc00) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        *s = pair;
    }
    utf8_add(out, code);
    return true;
}

/* After the opening quote. */
static int read_string(struct fields_reader *r, struct buf *out, struct error *err)
{
    for (uint32_t c; !slice_skip(&r->rest, "\"");) {
        if (r->rest.len == 0 || r->rest.ptr[0] < ' ' || !slice_take_uint(&r->rest, 1, &c))
            return fields_fault(r, "a string is not closed", err);
        if (c != '\\')
            buf_add_uint(out, 1, c);
        else if (!take_escape(&r->rest, out))
            return fields_fault(r, "a string has an unknown escape, or a NUL", err);
    }
    return buf_check(out, err);
}

static int read_key(struct fields_reader *r, const char **ret, struct error *err)
{
    AUTO_BUF key = BUF_INIT(FIELDS_BYTES_MAX);

    if (!accept(r, "\""))
        return fields_fault(r, "expected a key in double quotes", err);
    if (read_string(r, &key, err) < 0)
        return err->code;
    *ret = arena_copy(r->arena, buf_slice(&key));
    return accept(r, ":") ? 0 : fields_fault(r, "expected a colon", err);
}

/* After the opening bracket. */
static int read_members(struct fields_reader *r, struct field whole, const char *closer, unsigned depth,
                        struct error *err)
{
    struct field member = { FIELD_VALUE };
    size_t index = 0;

    if (depth == FIELDS_DEPTH_MAX)
        return error_set(err, -EMSGSIZE, "it is nested more than %d deep", FIELDS_DEPTH_MAX);
    if (accept(r, closer))
        return 0;
    if (fields_join(r, whole.parent, whole.key, &member.parent, err) < 0)
        return err->code;
    do {
        if (*closer == ']')
            member.key = arena_printf(r->arena, "%zu", index++);
        else if (read_key(r, &member.key, err) < 0)
            return err->code;
        if (read_value(r, member, depth + 1, err) < 0)
            return err->code;
    } while (accept(r, ","));
    return accept(r, closer) ? 0 : fields_fault(r, "expected a comma or a closing bracket", err);
}

static bool take_literal(struct slice *s)
{
    struct slice number;
    size_t len = 0;

    if (slice_skip(s, "true") || slice_skip(s, "false") || slice_skip(s, "null"))
        return true;
    while (len < s->len && strchr(len > 0 ? "0123456789+-.eE" : "0123456789-", s->ptr[len]))
        len++;
    return len > 0 && slice_take(s, len, &number);
}

static int read_value(struct fields_reader *r, struct field f, unsigned depth, struct error *err)
{
    AUTO_BUF string = BUF_INIT(FIELDS_BYTES_MAX);

    if (accept(r, "{"))
        return read_members(r, f, "}", depth, err);
    if (accept(r, "["))
        return read_members(r, f, "]", depth, err);

    struct slice spelling = r->rest;
    f.quote = accept(r, "\"") ? '"' : '\0';
    if (f.quote && read_string(r, &string, err) < 0)
        return err->code;
    if (!f.quote && !take_literal(&r->rest))
        return fields_fault(r, "expected a JSON value", err);
    spelling.len -= r->rest.len;
    return fields_add(r, f, spelling, f.quote ? buf_slice(&string) : spelling, err);
}

int fields_read_json(struct fields_reader *r, struct error *err)
{
    if (read_value(r, (struct field){ .parent = "", .key = "" }, 0, err) < 0)
        return err->code;
    skip_space(r);
    return r->rest.len == 0 ? 0 : fields_fault(r, "there is more after the JSON value", err);
}
