#include "proto/xml.h"

#include <stdlib.h>

#include "base/utf8.h"

static const struct {
    const char *spelling;
    char meaning;
} entities[] = { { "&amp;", '&' }, { "&lt;", '<' }, { "&gt;", '>' }, { "&quot;", '"' }, { "&apos;", '\'' } };

struct reader {
    struct arena *arena;
    struct slice all, rest;
};

static int fault(const struct reader *r, const char *problem, struct error *err)
{
    size_t line = 1;

    for (size_t i = 0; i < r->all.len - r->rest.len; i++)
        line += r->all.ptr[i] == '\n';
    return error_set(err, -EBADMSG, "line %zu: %s", line, problem);
}

/* Takes all that precedes `end`, and drops that. */
static bool take_until(struct slice *s, const char *end, struct slice *ret)
{
    const uint8_t *at = s->len > 0 ? memmem(s->ptr, s->len, end, strlen(end)) : NULL;

    return at && slice_take(s, (size_t)(at - s->ptr), ret) && slice_skip(s, end);
}

static struct slice take_other_than(struct slice *s, const char *set)
{
    struct slice taken = { 0 };
    size_t n = 0;

    while (n < s->len && !strchr(set, s->ptr[n]))
        n++;
    return slice_take(s, n, &taken) ? taken : slice_of("");
}

static bool take_reference(struct slice *s, struct buf *out)
{
    struct slice digits;
    char number[8], *end;

    for (size_t i = 0; i < COUNT(entities); i++) {
        if (slice_skip(s, entities[i].spelling)) {
            buf_add(out, slice_from(&entities[i].meaning, 1));
            return true;
        }
    }
    if (!slice_skip(s, "&#"))
        return false;

    int base = slice_skip(s, "x") ? 16 : 10;
    if (!slice_cut(s, ';', &digits) || !slice_to_text(digits, number, sizeof number) ||
        !ascii_is_alnum(*number))
        return false;

    uint32_t code = (uint32_t)strtoul(number, &end, base);
    if (*end || code == 0 || code > 0x10ffff)
        return false;
    utf8_add(out, code);
    return true;
}

/* Up to the next tag, or the end. */
static int read_text(struct reader *r, struct buf *out, struct error *err)
{
    for (struct slice part;;) {
        buf_add(out, take_other_than(&r->rest, "<&"));
        bool ok;
        if (r->rest.len > 0 && r->rest.ptr[0] == '&')
            ok = take_reference(&r->rest, out);
        else if (slice_skip(&r->rest, "<!--"))
            ok = take_until(&r->rest, "-->", &part);
        else if (slice_skip(&r->rest, "<?"))
            ok = take_until(&r->rest, "?>", &part);
        else if (!slice_skip(&r->rest, "<![CDATA["))
            return buf_check(out, err);
        else if ((ok = take_until(&r->rest, "]]>", &part)))
            buf_add(out, part);
        if (!ok)
            return fault(r, "an unknown &reference;, or a comment or section with no end", err);
    }
}

static int read_start_tag(struct reader *r, struct element *e, bool *ret_empty, struct error *err)
{
    struct slice name = slice_skip(&r->rest, "<") ? take_other_than(&r->rest, " \t\r\n/<>!") : slice_of(""),
                 value;

    if (name.len == 0)
        return fault(r, "expected an element", err);
    if (!(e->name = arena_copy(r->arena, name)))
        return error_nomem(err);
    for (;;) {
        (void)take_other_than(&r->rest, "\"'/<>");
        if ((*ret_empty = slice_skip(&r->rest, "/>")) || slice_skip(&r->rest, ">"))
            return 0;
        if (!(slice_skip(&r->rest, "\"") ? slice_cut(&r->rest, '"', &value)
                                         : slice_skip(&r->rest, "'") && slice_cut(&r->rest, '\'', &value)))
            return fault(r, "a tag has no end", err);
    }
}

static int read_element(struct reader *r, struct element *e, unsigned depth, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);
    bool ended = false;
    struct slice name;

    if (depth == XML_DEPTH_MAX)
        return fault(r, "elements are nested too deeply", err);
    if (read_start_tag(r, e, &ended, err) < 0)
        return err->code;
    while (!ended) {
        if (read_text(r, &text, err) < 0)
            return err->code;
        ended = slice_skip(&r->rest, "</");
        if (ended && !(slice_cut(&r->rest, '>', &name) && slice_is(slice_trim(name), e->name)))
            return fault(r, "the end tag does not match", err);

        struct element *child = ended ? NULL : LIST_PUSH(r->arena, &e->children);
        if (!ended && (child ? read_element(r, child, depth + 1, err) : error_nomem(err)) < 0)
            return err->code;
    }
    e->text = arena_copy(r->arena, slice_trim(buf_slice(&text)));
    return e->text ? 0 : error_nomem(err);
}

int xml_parse(struct arena *a, struct slice text, struct element *ret, struct error *err)
{
    struct reader r = { a, text, text };
    struct element root = { 0 };
    AUTO_BUF outside = BUF_INIT(MIB);

    if (slice_has(text, '\0'))
        return error_set(err, -EBADMSG, "it holds NUL bytes. If it is UTF-16, save it as UTF-8");
    slice_skip(&r.rest, "\xef\xbb\xbf");
    if (read_text(&r, &outside, err) < 0 || read_element(&r, &root, 0, err) < 0 ||
        read_text(&r, &outside, err) < 0)
        return err->code;
    if (r.rest.len > 0 || slice_trim(buf_slice(&outside)).len > 0)
        return fault(&r, "there is more than one element at the top", err);
    *ret = root;
    return 0;
}

const struct element *xml_child(const struct element *e, const char *name)
{
    static const struct element none = { "", "" };

    for (size_t i = 0; i < e->children.len; i++)
        if (text_is(e->children.items[i].name, name))
            return &e->children.items[i];
    return &none;
}

void xml_write(struct buf *out, const char *name, const char *text)
{
    if (!*text)
        return;
    buf_printf(out, "<%s>", name);
    for (; *text; text++) {
        size_t i = 0;
        while (i < COUNT(entities) && entities[i].meaning != *text)
            i++;
        buf_add(out, i < COUNT(entities) ? slice_of(entities[i].spelling) : slice_from(text, 1));
    }
    buf_printf(out, "</%s>\n", name);
}
