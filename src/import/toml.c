/* TOML 1.1. Numbers and dates stay as they are spelt, and a table may be added to later on. */
#include "import/parse.h"

#include "base/utf8.h"

/* A table's `text`, once a header or a pair of braces has defined it. */
static const char defined[] = "";

struct reader {
    struct arena *arena;
    const char *file;
    struct slice rest;
    unsigned line;
};

static int read_value(struct reader *r, struct node *n, unsigned depth, struct error *err);

static int fault(const struct reader *r, const char *problem, struct error *err)
{
    return error_set(err, -EINVAL, "%s:%u: this is not valid TOML: %s", r->file, r->line, problem);
}

/* Takes letters, digits and those of `more`. */
static struct slice take_word(struct reader *r, const char *more)
{
    struct slice word = { r->rest.ptr, 0 };

    while (word.len < r->rest.len && (ascii_is_alnum((char)word.ptr[word.len]) ||
                                      (word.ptr[word.len] && strchr(more, word.ptr[word.len]))))
        word.len++;
    r->rest = slice_from(word.ptr + word.len, r->rest.len - word.len);
    return word;
}

static bool accept(struct reader *r, const char *token)
{
    while (slice_skip(&r->rest, " ") || slice_skip(&r->rest, "\t"))
        continue;
    return slice_skip(&r->rest, token);
}

/* Takes a comment, if there is one, and the end of the line. The last line needs none. */
static bool accept_line_end(struct reader *r)
{
    struct slice comment;

    if (accept(r, "#") ? !slice_next_field(&r->rest, '\n', &comment) : !accept(r, "\n") && !accept(r, "\r\n"))
        return false;
    r->line++;
    return true;
}

static void skip_lines(struct reader *r)
{
    while (accept_line_end(r))
        continue;
}

static bool take_code_point(struct reader *r, size_t digits, struct buf *out)
{
    static const char hex[] = "0123456789abcdef";
    uint32_t code = 0, c;

    while (digits-- > 0) {
        const char *digit = slice_take_uint(&r->rest, 1, &c) && c ? strchr(hex, ascii_lower((char)c)) : NULL;
        if (!digit)
            return false;
        code = code * 16 + (uint32_t)(digit - hex);
    }
    if (code == 0 || code > 0x10ffff)
        return false;
    utf8_add(out, code);
    return true;
}

/* After the backslash. */
static bool take_escape(struct reader *r, bool multiline, struct buf *out)
{
    static const char escaped[] = "\"\\befnrt", raw[] = "\"\\\b\033\f\n\r\t";
    uint32_t c;

    if (!slice_take_uint(&r->rest, 1, &c) || !c)
        return false;
    if (strchr("xuU", (int)c))
        return take_code_point(r, c == 'x' ? 2 : c == 'u' ? 4 : 8, out);

    const char *found = strchr(escaped, (int)c);
    if (found) {
        buf_add(out, slice_from(raw + (found - escaped), 1));
        return true;
    }
    if (!multiline || !strchr(" \t\r\n", (int)c))
        return false;
    r->line += c == '\n';
    while (accept(r, "\n") || accept(r, "\r\n"))
        r->line++;
    return true;
}

/* Takes a string of any of the four kinds. *ret is NULL if none begins here. */
static int read_string(struct reader *r, const char **ret, struct error *err)
{
    static const char *const marks[] = { "\"\"\"", "'''", "\"", "'" };
    AUTO_BUF text = BUF_INIT(r->rest.len + KIB);
    const char *mark = NULL;
    struct slice c;

    *ret = NULL;
    for (size_t i = 0; !mark && i < COUNT(marks); i++)
        mark = accept(r, marks[i]) ? marks[i] : NULL;
    if (!mark)
        return 0;

    struct reader start = *r;
    if (mark[1] && (slice_skip(&r->rest, "\n") || slice_skip(&r->rest, "\r\n")))
        r->line++;
    while (!slice_skip(&r->rest, mark)) {
        if (!slice_take(&r->rest, 1, &c) || (!mark[1] && slice_is(c, "\n")) || !*c.ptr)
            return fault(&start, "a string is not closed", err);
        r->line += slice_is(c, "\n");
        if (mark[0] == '\'' || !slice_is(c, "\\"))
            buf_add(&text, c);
        else if (!take_escape(r, mark[1], &text))
            return fault(r, "a string has an unknown escape. Write \\\\ for a backslash", err);
    }
    for (int extra = 0; mark[1] && extra < 2 && slice_skip(&r->rest, mark + 2); extra++)
        buf_add_text(&text, mark + 2);
    if (!utf8_is_valid(buf_slice(&text)))
        return fault(r, "a string is not UTF-8. Save the file as that", err);
    *ret = text.failure ? NULL : arena_copy(r->arena, buf_slice(&text));
    return *ret ? 0 : error_nomem(err);
}

static int add_child(struct reader *r, struct node **at, const char *key, struct error *err)
{
    if (key && (*at)->children.len == PARSE_KEYS_MAX)
        return fault(r, "a table has too many keys", err);

    struct node *child = LIST_PUSH(r->arena, &(*at)->children);
    if (!child)
        return error_nomem(err);
    *child = (struct node){ NODE_EMPTY, r->file, r->line, key };
    *at = child;
    return 0;
}

/* Moves *at from a table to what a dotted key names within it, which is NODE_EMPTY if it is new. */
static int read_key(struct reader *r, struct node **at, unsigned *depth, struct error *err)
{
    do {
        const char *key;

        if ((*at)->kind == NODE_LIST && (*at)->text == defined)
            *at = &(*at)->children.items[(*at)->children.len - 1];
        if ((*at)->kind != NODE_EMPTY && (*at)->kind != NODE_MAP)
            return fault(r, "a key that has a value is used as a table", err);
        (*at)->kind = NODE_MAP;
        if (++*depth > PARSE_DEPTH_MAX)
            return fault(r, "it is nested too deeply", err);
        if (read_string(r, &key, err) < 0)
            return err->code;
        if (!key && (key = arena_copy(r->arena, take_word(r, "_-"))) && !*key)
            return fault(r, "expected a key", err);
        if (!key)
            return error_nomem(err);

        const struct node *known = node_child(*at, key);
        if (known)
            *at = (*at)->children.items + (known - (*at)->children.items);
        else if (add_child(r, at, key, err) < 0)
            return err->code;
    } while (accept(r, "."));
    return 0;
}

static int read_pair(struct reader *r, struct node *table, unsigned depth, struct error *err)
{
    if (read_key(r, &table, &depth, err) < 0)
        return err->code;
    if (!accept(r, "="))
        return fault(r, "expected = after the key", err);
    if (table->kind != NODE_EMPTY)
        return fault(r, "this key is doubled", err);
    return read_value(r, table, depth, err);
}

/* After the opening bracket. */
static int read_members(struct reader *r, struct node *n, unsigned depth, struct error *err)
{
    const char *closer = n->kind == NODE_MAP ? "}" : "]";

    if (depth >= PARSE_DEPTH_MAX)
        return fault(r, "it is nested too deeply", err);
    do {
        struct node *item = n;

        skip_lines(r);
        if (accept(r, closer))
            return 0;
        if (n->kind == NODE_MAP
                ? read_pair(r, n, depth, err) < 0
                : add_child(r, &item, NULL, err) < 0 || read_value(r, item, depth + 1, err) < 0)
            return err->code;
        skip_lines(r);
    } while (accept(r, ","));
    return accept(r, closer) ? 0 : fault(r, "expected a comma or a closing bracket", err);
}

static int read_value(struct reader *r, struct node *n, unsigned depth, struct error *err)
{
    n->kind = accept(r, "{") ? NODE_MAP : accept(r, "[") ? NODE_LIST : NODE_TEXT;
    if (n->kind != NODE_TEXT) {
        n->text = n->kind == NODE_MAP ? defined : NULL;
        return read_members(r, n, depth, err);
    }
    if (read_string(r, &n->text, err) < 0)
        return err->code;
    if (n->text)
        return 0;
    if (!(n->text = arena_copy(r->arena, slice_trim(take_word(r, "_+-.: ")))))
        return error_nomem(err);

    const char *bare = n->text + (*n->text == '+' || *n->text == '-');
    if (!ascii_is_digit(*bare) && !text_among(bare, "true false inf nan"))
        return fault(r, "expected a value. Text goes in straight quotes", err);
    return 0;
}

/* After the first bracket. Moves *at from the top to the table. */
static int read_header(struct reader *r, struct node **at, unsigned *depth, struct error *err)
{
    bool is_array = slice_skip(&r->rest, "[");

    *depth = 0;
    if (read_key(r, at, depth, err) < 0)
        return err->code;
    if (!accept(r, is_array ? "]]" : "]"))
        return fault(r, "a table's name is not closed", err);

    struct node *n = *at;
    if (n->kind != NODE_EMPTY &&
        (n->kind != (is_array ? NODE_LIST : NODE_MAP) || (n->text == defined) != is_array))
        return fault(r, "this table is doubled. Merge the two", err);
    n->kind = NODE_LIST;
    n->text = defined;
    if (is_array && add_child(r, at, NULL, err) < 0)
        return err->code;
    (*at)->kind = NODE_MAP;
    return 0;
}

int parse_toml(struct arena *a, const char *file, struct slice text, struct node *ret, struct error *err)
{
    struct reader r = { a, file, text, 1 };
    struct node *table = ret;
    unsigned depth = 0;

    *ret = (struct node){ NODE_MAP, file, 1 };
    slice_skip(&r.rest, "\xef\xbb\xbf");
    for (skip_lines(&r); r.rest.len > 0; skip_lines(&r)) {
        bool is_header = accept(&r, "[");

        table = is_header ? ret : table;
        if ((is_header ? read_header(&r, &table, &depth, err) : read_pair(&r, table, depth, err)) < 0)
            return err->code;
        if (!accept_line_end(&r) && r.rest.len > 0)
            return fault(&r, "expected the end of the line", err);
    }
    return 0;
}
