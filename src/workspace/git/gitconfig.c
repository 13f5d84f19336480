#include "workspace/git/gitconfig.h"

#include "base/text.h"

struct parser {
    struct slice rest;
    size_t length, at; /* of the whole text, and of the current character in it */
    unsigned line;
    int c; /* the current character. The end of the text reads as endless newlines */
    bool ended;
    struct buf word;
};

static void next(struct parser *p)
{
    uint32_t byte = '\n';

    p->line += p->c == '\n';
    p->at = p->length - p->rest.len;
    if (!slice_skip(&p->rest, "\r\n"))
        p->ended = !slice_take_uint(&p->rest, 1, &byte);
    p->c = (int)byte;
}

static bool at_blank(const struct parser *p)
{
    return p->c == ' ' || p->c == '\t' || p->c == '\r';
}

static void skip_blanks(struct parser *p)
{
    while (at_blank(p))
        next(p);
}

static void skip_comment(struct parser *p)
{
    while (p->c != '\n')
        next(p);
}

static void keep(struct parser *p, int c)
{
    buf_add_uint(&p->word, 1, (uint8_t)c);
}

static int take_word(struct arena *a, struct parser *p, const char **ret, struct error *err)
{
    if (buf_check(&p->word, err) < 0)
        return err->code;
    *ret = arena_copy(a, buf_slice(&p->word));
    buf_truncate(&p->word, 0);
    return *ret ? 0 : error_nomem(err);
}

static int malformed(const struct parser *p, struct error *err)
{
    return error_set(err, -EINVAL, "line %u is malformed", p->line);
}

static int read_name(struct arena *a, struct parser *p, bool dotted, const char **ret, struct error *err)
{
    for (; ascii_is_alnum((char)p->c) || p->c == '-' || (dotted && p->c == '.'); next(p))
        keep(p, ascii_lower((char)p->c));
    skip_blanks(p);
    /* git takes a subsection of no section. */
    return p->word.len > 0 || (dotted && p->c == '"') ? take_word(a, p, ret, err) : malformed(p, err);
}

static int read_header(struct arena *a, struct parser *p, struct git_setting *s, struct error *err)
{
    s->header = p->at;
    next(p);
    s->subsection = NULL;
    if (read_name(a, p, true, &s->section, err) < 0)
        return err->code;
    if (p->c == '"') {
        for (next(p); p->c != '"'; next(p)) {
            if (p->c == '\\')
                next(p);
            if (p->c == '\n')
                return malformed(p, err);
            keep(p, p->c);
        }
        next(p);
        if (take_word(a, p, &s->subsection, err) < 0)
            return err->code;
    } else if (strchr(s->section, '.')) { /* the old form, [section.subsection] */
        char *dot = strchr(s->section, '.');
        *dot = '\0';
        s->subsection = dot + 1;
    }
    if (p->c != ']')
        return malformed(p, err);
    next(p);
    return 0;
}

static bool read_escape(struct parser *p)
{
    static const char spelt[] = "ntb\\\"", meant[] = "\n\t\b\\\"";

    next(p);
    const char *found = p->c ? strchr(spelt, p->c) : NULL;
    if (found)
        keep(p, meant[found - spelt]);
    return found || p->c == '\n';
}

static int read_value(struct arena *a, struct parser *p, const char **ret, struct error *err)
{
    bool quoted = false;
    size_t significant = 0;

    for (next(p); p->c != '\n' && (quoted || (p->c != '#' && p->c != ';')); next(p)) {
        if (!quoted && at_blank(p)) {
            if (p->word.len > 0)
                keep(p, p->c);
            continue;
        }
        if (p->c == '"')
            quoted = !quoted;
        else if (p->c != '\\')
            keep(p, p->c);
        else if (!read_escape(p))
            return malformed(p, err);
        significant = p->word.len;
    }
    buf_truncate(&p->word, significant);
    return quoted ? malformed(p, err) : take_word(a, p, ret, err);
}

static int read_setting(struct arena *a, struct parser *p, struct git_setting s, struct gitconfig *out,
                        struct error *err)
{
    s.start = p->at;
    if (read_name(a, p, false, &s.name, err) < 0)
        return err->code;
    if (p->c != '=' && p->c != '\n')
        return malformed(p, err);
    if (p->c == '=' && read_value(a, p, &s.value, err) < 0)
        return err->code;
    s.end = p->at;
    if (!s.section)
        return 0; /* git reads past a setting that has no section */

    struct git_setting *slot = LIST_PUSH(a, out);
    if (!slot)
        return error_nomem(err);
    *slot = s;
    return 0;
}

int gitconfig_parse(struct arena *a, struct slice text, struct gitconfig *out, struct error *err)
{
    struct parser p = { .rest = text, .length = text.len, .c = '\n', .word = BUF_INIT(GITCONFIG_BYTES_MAX) };
    struct git_setting current = { 0 };
    int r = 0;

    slice_skip(&p.rest, "\xef\xbb\xbf");
    while (r == 0 && !p.ended) {
        if (p.c == '\n' || at_blank(&p))
            next(&p);
        else if (p.c == '#' || p.c == ';')
            skip_comment(&p);
        else if (p.c == '[')
            r = read_header(a, &p, &current, err);
        else
            r = read_setting(a, &p, current, out, err);
    }
    buf_free(&p.word);
    return r;
}

bool git_setting_is(const struct git_setting *s, const char *section, const char *name)
{
    return s->value && !s->subsection && text_is(s->section, section) && text_is(s->name, name);
}

bool git_setting_includes(const struct git_setting *s)
{
    return s->value && text_among(s->section, "include includeif") && text_is(s->name, "path");
}

static void add_quoted(const char *text, struct buf *out)
{
    buf_add_text(out, "\"");
    for (const char *c = text; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            buf_add_text(out, "\\");
        buf_add(out, slice_from(*c == '\n' ? "n" : c, 1));
    }
    buf_add_text(out, "\"");
}

void git_setting_write(const struct git_setting *s, struct buf *out)
{
    buf_printf(out, "[%s%s", s->section, s->subsection ? " " : "");
    if (s->subsection)
        add_quoted(s->subsection, out);
    buf_printf(out, "] %s%s", s->name, s->value ? " = " : "");
    if (s->value)
        add_quoted(s->value, out);
    buf_add_text(out, "\n");
}

bool git_setting_same_section(const struct git_setting *a, const struct git_setting *b)
{
    return text_is(a->section, b->section) &&
           (a->subsection && b->subsection ? text_is(a->subsection, b->subsection)
                                           : a->subsection == b->subsection);
}

void git_setting_write_header(const struct git_setting *s, struct buf *out)
{
    buf_printf(out, "[%s%s", s->section, s->subsection ? " " : "");
    if (s->subsection)
        add_quoted(s->subsection, out);
    buf_add_text(out, "]\n");
}

void git_setting_write_assignment(const struct git_setting *s, struct buf *out)
{
    buf_printf(out, "%s%s", s->name, s->value ? " = " : "");
    if (!s->value)
        return;
    if (strpbrk(s->value, "\"\\#;\t\r\n") || s->value[0] == ' ' || text_ends(s->value, " "))
        add_quoted(s->value, out);
    else
        buf_add_text(out, s->value);
}
