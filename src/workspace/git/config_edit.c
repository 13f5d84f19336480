#include "workspace/git/config_edit.h"

#include "base/text.h"

int config_read(struct arena *a, struct slice text, struct config_text *ret, struct error *err)
{
    *ret = (struct config_text){ text };
    if (slice_has(text, '\0'))
        return error_set(err, -EINVAL, "it is not text");
    return gitconfig_parse(a, text, &ret->all, err);
}

bool config_same_key(const struct git_setting *a, const struct git_setting *b)
{
    return text_is(a->name, b->name) && git_setting_same_section(a, b);
}

bool config_same_value(const struct git_setting *a, const struct git_setting *b)
{
    return a->value && b->value ? text_is(a->value, b->value) : a->value == b->value;
}

static const struct git_setting *next_value(const struct gitconfig *in, const struct git_setting *key,
                                            size_t *at)
{
    while (*at < in->len)
        if (config_same_key(&in->items[(*at)++], key))
            return &in->items[*at - 1];
    return NULL;
}

bool config_agree(const struct gitconfig *a, const struct gitconfig *b, const struct git_setting *key)
{
    for (size_t i = 0, k = 0;;) {
        const struct git_setting *left = next_value(a, key, &i), *right = next_value(b, key, &k);
        if (!left || !right)
            return !left && !right;
        if (!config_same_value(left, right))
            return false;
    }
}

struct editor {
    struct slice text;
    size_t done; /* how much of the text has been copied or dropped */
    struct buf *out;
};

static void keep_until(struct editor *e, size_t at)
{
    if (at > e->done)
        buf_add(e->out, slice_from(e->text.ptr + e->done, at - e->done));
    e->done = at;
}

static size_t after_line(struct slice text, size_t at)
{
    while (at < text.len && text.ptr[at++] != '\n')
        continue;
    return at;
}

static bool has_comment(struct slice text, const struct git_setting *s)
{
    return s->end < text.len && (text.ptr[s->end] == '#' || text.ptr[s->end] == ';');
}

/* With its line if it has that to itself, and then with its section's line if nothing else is under that. */
static void drop(struct editor *e, const struct git_setting *s)
{
    const uint8_t *text = e->text.ptr;
    size_t from = s->start, to = after_line(e->text, s->end);

    while (from > 0 && (text[from - 1] == ' ' || text[from - 1] == '\t'))
        from--;
    if (from < 2 || text[from - 1] != '\n' || has_comment(e->text, s)) {
        from = s->start;
        to = s->end;
    } else if (after_line(e->text, s->header) == from && text[from - 2] == ']' && s->header >= e->done &&
               (to == e->text.len || text[to] == '[')) {
        from = s->header;
    }
    keep_until(e, from);
    e->done = to;
}

static void replace(struct editor *e, const struct git_setting *old, const struct git_setting *new)
{
    keep_until(e, old->start);
    git_setting_write_assignment(new, e->out);
    buf_add_text(e->out, has_comment(e->text, old) ? " " : "");
    e->done = old->end;
}

/* Moves to where a new line of the key's section belongs, and starts that section if there is none. */
static void open_section(struct editor *e, const struct gitconfig *all, const struct git_setting *key)
{
    const struct git_setting *last = NULL;

    for (size_t i = 0; i < all->len; i++)
        if (git_setting_same_section(&all->items[i], key))
            last = &all->items[i];
    keep_until(e, last ? after_line(e->text, last->end) : e->text.len);
    if (e->out->len > 0 && e->out->data[e->out->len - 1] != '\n')
        buf_add_text(e->out, "\n");
    if (!last)
        git_setting_write_header(key, e->out);
}

int config_set(struct arena *a, struct config_text *t, const struct git_setting *key,
               const struct gitconfig *from, struct error *err)
{
    AUTO_BUF out = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct editor e = { t->text, 0, &out };
    const struct git_setting *old, *new;
    size_t i = 0, k = 0, expected = t->all.len;
    struct config_text result;

    while ((old = next_value(&t->all, key, &i))) {
        if (!(new = next_value(from, key, &k))) {
            drop(&e, old);
            expected--;
        } else if (!config_same_value(old, new)) {
            replace(&e, old, new);
        }
    }
    for (bool first = true; (new = next_value(from, key, &k)); first = false, expected++) {
        if (first)
            open_section(&e, &t->all, key);
        buf_add_text(&out, "\t");
        git_setting_write_assignment(new, &out);
        buf_add_text(&out, "\n");
    }
    keep_until(&e, t->text.len);
    if (buf_check(&out, err) < 0)
        return err->code;

    const char *text = arena_copy(a, buf_slice(&out));
    if (!text)
        return error_nomem(err);
    if (config_read(a, slice_from(text, out.len), &result, err) < 0)
        return err->code;

    /* As when the text ends in a backslash, which would swallow the next line. */
    if (result.all.len != expected || !config_agree(&result.all, from, key))
        return error_set(err, -EINVAL, "%s.%s cannot be set in that text", key->section, key->name);
    *t = result;
    return 0;
}
