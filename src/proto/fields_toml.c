/* The fields of TOML. It checks no more than it needs in order to find every value. */
#include "proto/fields_reader.h"

#include "base/text.h"

static int read_value(struct fields_reader *r, struct field f, unsigned depth, struct error *err);

static struct slice take_until(struct slice *s, const char *stops)
{
    struct slice taken = { s->ptr, 0 };

    while (taken.len < s->len && !strchr(stops, s->ptr[taken.len]))
        taken.len++;
    *s = slice_from(s->ptr + taken.len, s->len - taken.len);
    return taken;
}

static bool accept(struct fields_reader *r, const char *token)
{
    while (slice_skip(&r->rest, " ") || slice_skip(&r->rest, "\t"))
        continue;
    return slice_skip(&r->rest, token);
}

/* A comment is a field, since people leave old keys in them. */
static int skip_lines(struct fields_reader *r, struct error *err)
{
    for (;;) {
        if (accept(r, "\n") || accept(r, "\r"))
            continue;
        if (!accept(r, "#"))
            return 0;

        struct slice comment = take_until(&r->rest, "\r\n");
        if (fields_add(r, (struct field){ FIELD_STRAY, .parent = "", .key = "" }, comment, comment, err) < 0)
            return err->code;
    }
}

/* Escapes that no key or secret needs, such as \u00e9, stay as they are spelt. */
static void take_escape(struct slice *s, struct buf *out)
{
    static const char escaped[] = "\"\\nrt", raw[] = "\"\\\n\r\t";
    const char *found = s->len > 0 ? strchr(escaped, s->ptr[0]) : NULL;

    buf_add(out, slice_from(found ? raw + (found - escaped) : "\\", 1));
    if (found)
        *s = slice_from(s->ptr + 1, s->len - 1);
}

/* Takes a string of any of the four kinds. *ret_quote is 0 if none begins here. */
static int read_string(struct fields_reader *r, char *ret_quote, struct buf *out, struct error *err)
{
    static const char *const marks[] = { "\"\"\"", "'''", "\"", "'" };
    const char *mark = NULL;
    struct slice c;

    for (size_t i = 0; !mark && i < COUNT(marks); i++)
        mark = accept(r, marks[i]) ? marks[i] : NULL;
    *ret_quote = (mark ? mark : "")[0];
    while (mark && !slice_skip(&r->rest, mark)) {
        if (!slice_take(&r->rest, 1, &c) || (!mark[1] && slice_is(c, "\n")))
            return fields_fault(r, "a string is not closed", err);
        if (mark[0] == '"' && slice_is(c, "\\"))
            take_escape(&r->rest, out);
        else
            buf_add(out, c);
    }
    for (int extra = 0; mark && mark[1] && extra < 2 && slice_skip(&r->rest, mark + 2); extra++)
        buf_add_text(out, mark + 2);
    return buf_check(out, err);
}

/* Reads a dotted key within f->parent, and leaves its last part in f->key. */
static int read_key(struct fields_reader *r, struct field *f, struct error *err)
{
    for (;;) {
        AUTO_BUF part = BUF_INIT(FIELD_NAME_MAX);
        char quote;

        if (read_string(r, &quote, &part, err) < 0)
            return err->code;

        struct slice text = quote ? buf_slice(&part) : take_until(&r->rest, " \t\r\n.=[]{},#\"'");
        if (!quote && text.len == 0)
            return fields_fault(r, "expected a key", err);
        if (!(f->key = arena_copy(r->arena, text)))
            return error_nomem(err);
        if (!accept(r, "."))
            return 0;
        if (fields_join(r, f->parent, f->key, &f->parent, err) < 0)
            return err->code;
    }
}

static int read_name(struct fields_reader *r, struct field *f, struct error *err)
{
    if (read_key(r, f, err) < 0)
        return err->code;
    return accept(r, "=") ? 0 : fields_fault(r, "expected =", err);
}

/* After the opening bracket. */
static int read_members(struct fields_reader *r, struct field whole, const char *closer, unsigned depth,
                        struct error *err)
{
    const char *parent;

    if (depth == FIELDS_DEPTH_MAX)
        return error_set(err, -EMSGSIZE, "it is nested more than %d deep", FIELDS_DEPTH_MAX);
    if (fields_join(r, whole.parent, whole.key, &parent, err) < 0)
        return err->code;
    for (size_t index = 0;; index++) {
        struct field member = { FIELD_VALUE, .parent = parent, .key = arena_printf(r->arena, "%zu", index) };

        if (skip_lines(r, err) < 0)
            return err->code;
        if (accept(r, closer))
            return 0;
        if ((*closer == '}' && read_name(r, &member, err) < 0) || read_value(r, member, depth + 1, err) < 0 ||
            skip_lines(r, err) < 0)
            return err->code;
        if (!accept(r, ","))
            return accept(r, closer) ? 0 : fields_fault(r, "expected a comma or a closing bracket", err);
    }
}

static int read_value(struct fields_reader *r, struct field f, unsigned depth, struct error *err)
{
    AUTO_BUF string = BUF_INIT(FIELDS_BYTES_MAX);

    if (accept(r, "{"))
        return read_members(r, f, "}", depth, err);
    if (accept(r, "["))
        return read_members(r, f, "]", depth, err);

    struct slice spelling = r->rest;
    if (read_string(r, &f.quote, &string, err) < 0)
        return err->code;
    spelling.len -= r->rest.len;
    if (!f.quote && (spelling = slice_trim(take_until(&r->rest, ",]}#\r\n\"'="))).len == 0)
        return fields_fault(r, "expected a value", err);
    return fields_add(r, f, spelling, f.quote ? buf_slice(&string) : spelling, err);
}

/* After the first bracket. The tables of an array share its name. */
static int read_header(struct fields_reader *r, const char **ret, struct error *err)
{
    const char *closer = accept(r, "[") ? "]]" : "]";
    struct field f = { .parent = "" };

    if (read_key(r, &f, err) < 0 || fields_join(r, f.parent, f.key, ret, err) < 0)
        return err->code;
    return accept(r, closer) ? 0 : fields_fault(r, "a table's name is not closed", err);
}

int fields_read_toml(struct fields_reader *r, struct error *err)
{
    const char *table = "";

    while (skip_lines(r, err) == 0) {
        struct field f = { FIELD_VALUE, .parent = table };

        if (r->rest.len == 0)
            return 0;
        if (accept(r, "[") ? read_header(r, &table, err) < 0
                           : read_name(r, &f, err) < 0 || read_value(r, f, 0, err) < 0)
            break;
    }
    return err->code;
}
