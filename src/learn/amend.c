/* Puts a lesson's lines into the text of a policy. A file is only ever added to, so its comments stay. */
#include "learn/lesson.h"

#include "policy/document.h"
#include "policy/load.h"

enum { COMMENT_COLUMN = 44 };

/* A new key goes to the top of its section, so each section's are in reverse. */
static const enum key keys[] = { KEY_SOCKETS, KEY_WRITE, KEY_READ, KEY_HOST_PORTS, KEY_ALLOW };

static const char heading[] =
    "# Made by `paddock learn` from what a command tried to do. Read it before you use it.\n"
    "version: 1\n";

/* Where a key's new lines go. */
struct place {
    size_t offset;
    int section_indent, key_indent, item_indent; /* the first two are -1 if that line is there already */
    bool in_brackets;
};

static void write_comment(const struct suggestion *s, size_t line_start, struct buf *out)
{
    size_t width = out->len - line_start;

    buf_printf(out, "%*s# ", width + 2 < COMMENT_COLUMN ? (int)(COMMENT_COLUMN - width) : 2, "");
    if (s->tally.count == 1)
        buf_add_text(out, "once");
    else if (s->tally.count > 1)
        buf_printf(out, "%lu times", s->tally.count);
    for (size_t i = 0; i < COUNT(s->tally.programs) && s->tally.programs[i]; i++) {
        buf_add_text(out, i == 0 ? ", by " : ", ");
        for (const char *c = s->tally.programs[i]; *c; c++) /* so that no name can pass for a note */
            buf_add(out, slice_from(ascii_is_alnum(*c) || strchr("._+-", *c) ? c : "?", 1));
    }
    if (s->note)
        buf_printf(out, "%s%s", s->tally.count > 0 ? "; " : "", s->note);
    buf_add_text(out, "\n");
}

/* What the user has once seen commented out, or has commented out since, is not pressed on them again. */
static bool is_declined(struct slice old, const struct suggestion *s)
{
    struct slice line;

    while (slice_next_field(&old, '\n', &line)) {
        line = slice_trim(line);
        if (!slice_skip(&line, "#"))
            continue;
        line = slice_trim(line);
        slice_skip(&line, "- ");
        if (slice_skip(&line, s->item) && (line.len == 0 || strchr(" ,", line.ptr[0])))
            return true;
    }
    return false;
}

/* Returns how many are in force. */
static size_t write_items(const struct lesson *l, enum key key, struct slice old, const struct place *p,
                          struct buf *out)
{
    size_t in_force = 0;

    for (int withheld = 0; withheld <= 1; withheld++) {
        for (size_t i = 0; i < l->all.len; i++) {
            const struct suggestion *s = &l->all.items[i];
            size_t start = out->len;
            if (s->key != key || s->withheld != withheld || is_declined(old, s))
                continue;
            buf_printf(out, "%*s%s%s%s%s", p->item_indent, "", withheld ? "# " : "",
                       p->in_brackets ? "" : "- ", s->item, p->in_brackets ? "," : "");
            write_comment(s, start, out);
            in_force += !withheld;
        }
    }
    return in_force;
}

/* The offset of a line, counted from 1. */
static size_t line_start(const char *text, unsigned line)
{
    const char *p = text;

    for (; line > 1 && strchr(p, '\n'); line--)
        p = strchr(p, '\n') + 1;
    return (size_t)(p - text);
}

static int indent_of(const char *text, const struct node *n)
{
    return (int)strspn(text + line_start(text, n->line), " ");
}

/* What follows "KEY:" on its line, less spaces; NULL if the line does not begin so. */
static const char *after_key(const char *text, const struct node *n)
{
    const char *p = text + line_start(text, n->line) + indent_of(text, n);

    if (!text_starts(p, n->key) || p[strlen(n->key)] != ':')
        return NULL;
    p += strlen(n->key) + 1;
    return p + strspn(p, " \t");
}

static bool opens_block(const char *text, const struct node *n)
{
    const char *rest = after_key(text, n);

    return rest && strchr("#\r\n", *rest) && n->kind != NODE_TEXT;
}

static bool find_place(const char *text, const struct node *section, const struct node *list,
                       struct place *ret)
{
    if (!section) {
        *ret = (struct place){ strlen(text), 0, 2, 4 };
        return true;
    }
    if (!opens_block(text, section))
        return false;
    if (!list) {
        int indent = section->children.len > 0 ? indent_of(text, &section->children.items[0]) : 2;
        *ret = (struct place){ line_start(text, section->line + 1), -1, indent, indent + 2 };
        return true;
    }

    const char *rest = after_key(text, list);
    *ret = (struct place){ line_start(text, list->line + 1), -1, -1, indent_of(text, list) + 2 };
    if (rest && *rest == '[') {
        ret->offset = (size_t)(rest + 1 - text);
        ret->in_brackets = true;
        return true;
    }
    if (list->children.len > 0)
        ret->item_indent = indent_of(text, &list->children.items[0]);
    return opens_block(text, list);
}

static const struct node *find_list(const struct node *root, enum key key, const struct node **ret_section)
{
    *ret_section = node_child(root, policy_keys[key].section);
    return *ret_section ? node_child(*ret_section, policy_keys[key].name) : NULL;
}

static int no_place(const char *name, enum key key, struct error *err)
{
    return error_set(
        err, -ENOTSUP,
        "%s: there is no place to add to %s.%s. Write it as a list, with each key on a line of its own", name,
        policy_keys[key].section, policy_keys[key].name);
}

static int amend_key(const struct lesson *l, enum key key, const char *name, struct buf *file,
                     struct error *err)
{
    AUTO_BUF items = BUF_INIT(POLICY_BYTES_MAX);
    const struct node *section, *unused;
    struct place p = { 0 };
    struct node root;

    const char *text = arena_copy(l->arena, buf_slice(file));
    if (!text)
        return error_nomem(err);
    if (document_parse(l->arena, name, slice_of(text), &root, err) < 0)
        return err->code;

    const struct node *list = find_list(&root, key, &section);
    bool has_place = find_place(text, section, list, &p);
    size_t expected = node_items(list, &unused) + write_items(l, key, slice_of(text), &p, &items);
    if (items.len == 0)
        return buf_check(&items, err);
    if (!has_place)
        return no_place(name, key, err);

    buf_truncate(file, p.offset);
    buf_add_text(file, p.in_brackets ? "\n" : "");
    if (p.section_indent >= 0)
        buf_printf(file, "%s:\n", policy_keys[key].section);
    if (p.key_indent >= 0)
        buf_printf(file, "%*s%s:\n", p.key_indent, "", policy_keys[key].name);
    buf_add(file, buf_slice(&items));
    buf_printf(file, "%*s%s", p.in_brackets ? p.item_indent : 0, "", text + p.offset);
    if (buf_check(&items, err) < 0 || buf_check(file, err) < 0)
        return err->code;

    /* YAML has more layouts than are known here, so the result is read back. */
    if (document_parse(l->arena, name, buf_slice(file), &root, err) < 0 ||
        node_items(find_list(&root, key, &section), &unused) != expected)
        return no_place(name, key, err);
    return 0;
}

int lesson_amend(const struct lesson *l, const char *name, struct slice old, struct buf *out,
                 struct error *err)
{
    AUTO_BUF file = BUF_INIT(POLICY_BYTES_MAX);

    buf_add(&file, old.len > 0 ? old : slice_of(heading));
    if (!text_ends(buf_text(&file), "\n"))
        buf_add_text(&file, "\n");
    for (size_t i = 0; i < COUNT(keys); i++)
        if (amend_key(l, keys[i], name, &file, err) < 0)
            return err->code;
    buf_add(out, buf_slice(&file));
    return buf_check(out, err);
}
