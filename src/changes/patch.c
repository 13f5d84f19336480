#include "changes/patch.h"

#include <stdlib.h>

#include <limits.h>

#include "base/escape.h"
#include "proto/line_diff.h"

#define TEXT_BYTES_MAX (16 * MIB)
#define SMALL_BYTES (256 * KIB)

enum { CONTEXT = 3 };

struct pen {
    struct buf *out;
    bool colour;
};

bool patch_wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return isatty(fd) && !(refusal && *refusal) && terminal && !text_is(terminal, "dumb");
}

const char *patch_verb(const struct change *c)
{
    struct version old = c->before;
    struct error doubt;
    bool same = false;

    if (!c->before.at || !c->after.at)
        return c->after.at ? "added" : "deleted";
    if (c->before.kind != c->after.kind)
        return "type";
    old.mode = c->after.mode;
    return c->before.mode != c->after.mode && version_same(&old, &c->after, &same, &doubt) == 0 && same
               ? "mode"
               : "modified";
}

static void set_colour(struct pen p, const char *code)
{
    if (p.colour)
        buf_printf(p.out, "\033[%sm", code);
}

static void write_line(struct pen p, char sign, struct slice text)
{
    bool ends = text.ptr[text.len - 1] == '\n';
    struct slice part;

    text.len -= ends;
    if (sign != ' ')
        set_colour(p, sign == '+' ? "32" : "31");
    buf_add(p.out, slice_from(&sign, 1));
    while (slice_cut(&text, '\t', &part)) {
        escape_display(p.out, part);
        buf_add_text(p.out, "\t");
    }
    escape_display(p.out, text);
    if (sign != ' ')
        set_colour(p, "");
    buf_add_text(p.out, ends ? "\n" : "\n\\ No newline at end of file\n");
}

struct position {
    size_t old, new;
};

static bool differs_at(const struct lines *old, const struct lines *new, struct position at)
{
    return (at.old < old->len && old->items[at.old].changed) ||
           (at.new < new->len &&new->items[at.new].changed);
}

/* `at` is on a changed line. */
static struct position end_of_hunk(const struct lines *old, const struct lines *new, struct position at)
{
    for (size_t equal = 0;;) {
        if (at.old < old->len && old->items[at.old].changed) {
            at.old++, equal = 0;
        } else if (at.new < new->len &&new->items[at.new].changed) {
            at.new ++, equal = 0;
        } else if (at.old < old->len && equal < 2 * (size_t)CONTEXT) {
            at.old++, at.new ++, equal++;
        } else {
            size_t excess = equal > CONTEXT ? equal - CONTEXT : 0;
            return (struct position){ at.old - excess, at.new - excess };
        }
    }
}

static void write_hunk(struct pen p, const struct lines *old, const struct lines *new, struct position at,
                       struct position end)
{
    set_colour(p, "36");
    buf_printf(p.out, "@@ -%zu,%zu +%zu,%zu @@", at.old + (end.old > at.old), end.old - at.old,
               at.new + (end.new > at.new), end.new - at.new);
    set_colour(p, "");
    buf_add_text(p.out, "\n");
    while (at.old < end.old || at.new < end.new) {
        if (at.old < end.old && old->items[at.old].changed)
            write_line(p, '-', old->items[at.old++].text);
        else if (new->items[at.new].changed)
            write_line(p, '+', new->items[at.new ++].text);
        else
            write_line(p, ' ', new->items[at.new ++].text), at.old++;
    }
}

static void write_hunks(struct pen p, const struct lines *old, const struct lines *new)
{
    for (struct position at = { 0 }; at.old < old->len || at.new < new->len;) {
        if (!differs_at(old, new, at)) {
            at.old++, at.new ++;
            continue;
        }
        size_t lead = at.old < CONTEXT ? at.old : CONTEXT;
        struct position end = end_of_hunk(old, new, at);
        write_hunk(p, old, new, (struct position){ at.old - lead, at.new - lead }, end);
        at = end;
    }
}

/* Every line is coloured by itself, for the pager's sake. */
static PRINTF(2, 3) void write_heading(struct pen p, const char *fmt, ...)
{
    AUTO_BUF line = BUF_INIT(MIB);
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(&line, fmt, ap);
    va_end(ap);
    set_colour(p, "1");
    escape_display(p.out, buf_slice(&line));
    set_colour(p, "");
    buf_add_text(p.out, "\n");
}

static unsigned git_mode(const struct version *v)
{
    return v->kind == IS_LINK ? S_IFLNK : S_IFREG | v->mode;
}

static void write_headings(struct pen p, const char *name, const struct version *old,
                           const struct version *new)
{
    write_heading(p, "diff --git a/%s b/%s", name, name);
    if (!old->at || !new->at) {
        write_heading(p, "%s file mode %o", old->at ? "deleted" : "new", git_mode(old->at ? old : new));
    } else if (old->mode != new->mode) {
        write_heading(p, "old mode %o", git_mode(old));
        write_heading(p, "new mode %o", git_mode(new));
    }
}

/* A shell runs a script with a stray NUL in it, so one must not be enough to keep a file from view. */
static bool is_binary(struct slice text, enum class class)
{
    size_t nuls = 0;

    for (size_t i = 0; i < text.len; i++)
        nuls += text.ptr[i] == 0;
    if (text.len <= SMALL_BYTES && (class == CLASS_GUARDED || slice_skip(&text, "#!")))
        return false;
    return nuls > 0 && (text.len > SMALL_BYTES || nuls > text.len / 512 + 1);
}

static size_t count_changed(const struct lines *all)
{
    size_t n = 0;

    for (size_t i = 0; i < all->len; i++)
        n += all->items[i].changed;
    return n;
}

static int render(const struct item *item, const struct version *old, const struct version *new, struct pen p,
                  struct patch_count *count, struct error *err)
{
    const char *name = item->name + (item->name[0] == '/');
    AUTO_BUF old_text = BUF_INIT(TEXT_BYTES_MAX);
    AUTO_BUF new_text = BUF_INIT(TEXT_BYTES_MAX);
    AUTO(arena) a = arena_new();
    struct lines old_lines, new_lines;
    bool large = (size_t)old->size > TEXT_BYTES_MAX || (size_t) new->size > TEXT_BYTES_MAX;

    if (!a)
        return error_nomem(err);
    if (!large && (version_read(old, &old_text, err) < 0 || version_read(new, &new_text, err) < 0))
        return err->code;
    if (p.out)
        write_headings(p, name, old, new);
    if (!large && old_text.len == new_text.len &&
        memcmp(buf_text(&old_text), buf_text(&new_text), old_text.len) == 0)
        return 0;
    if (large || is_binary(buf_slice(&old_text), item->class) ||
        is_binary(buf_slice(&new_text), item->class)) {
        count->binary = true;
        if (p.out)
            buf_printf(p.out, "%s, not shown: %jd bytes, from %jd\n", large ? "Large" : "Binary",
                       (intmax_t) new->size, (intmax_t)old->size);
        return 0;
    }
    if (line_diff(a, buf_slice(&old_text), buf_slice(&new_text), &old_lines, &new_lines, err) < 0)
        return err->code;
    count->removed += count_changed(&old_lines);
    count->added += count_changed(&new_lines);
    if (p.out) {
        write_heading(p, "--- %s%s", old->at ? "a/" : "/dev/null", old->at ? name : "");
        write_heading(p, "+++ %s%s", new->at ? "b/" : "/dev/null", new->at ? name : "");
        write_hunks(p, &old_lines, &new_lines);
    }
    return 0;
}

/* A masked file is displayed as the workload saw it, without the secrets. */
static int prefer_shown(const struct version **v, struct version *shown, char path[PATH_MAX],
                        struct error *err)
{
    if (!(*v)->at || !text_format(path, PATH_MAX, "%s.shown", (*v)->at))
        return 0;
    if (version_at(path, shown, err) < 0)
        return err->code;
    *v = shown->at ? shown : *v;
    return 0;
}

int patch_render(const struct item *item, bool colour, struct buf *out, struct patch_count *ret,
                 struct error *err)
{
    static const struct version none = { IS_ABSENT };
    const struct version *old = &item->change->before, *new = &item->change->after;
    struct patch_count count = { 0 };
    struct pen p = { out, colour };
    char paths[2][PATH_MAX];
    struct version shown[2];
    int r = 0;

    if (item->change->held && !item->change->held->before_unknown &&
        (prefer_shown(&old, &shown[0], paths[0], err) < 0 ||
         prefer_shown(&new, &shown[1], paths[1], err) < 0))
        return err->code;
    old = old->kind == IS_FILE || old->kind == IS_LINK ? old : &none;
    new = new->kind == IS_FILE || new->kind == IS_LINK ? new : &none;
    if (old->at && new->at && old->kind != new->kind) {
        r = render(item, old, &none, p, &count, err);
        old = &none;
    }
    if (r == 0 && (old->at || new->at))
        r = render(item, old, new, p, &count, err);
    if (ret)
        *ret = count;
    return r < 0 ? error_wrap(err, "%s", item->name) : 0;
}
