/* The run's moves, for a reader. */
#include "changes/commits_parts.h"

#include "base/escape.h"
#include "run/json.h"

enum { SUBJECTS_MAX = 20, MOVES_EXAMINED_MAX = 30, SHORT_ID = 10 };

static bool holds_commits(const struct move *m)
{
    return text_starts(m->name, BRANCHES) || (text_is(m->name, "HEAD") && ref_is_id(slice_of(m->to)));
}

/* A line for each commit that `tip` leads to, and none of `others`. What is broken is left to `apply`. */
static int list(const struct host_git *g, const char *tip, struct slice others, struct buf *out,
                struct error *err)
{
    AUTO_BUF input = BUF_INIT(REFS_BYTES_MAX);
    int status;

    if (!ref_is_id(slice_of(tip)))
        return 0;
    buf_printf(&input, "%s\n", tip);
    buf_add(&input, others);
    if (buf_check(&input, err) < 0)
        return err->code;
    return host_git_run(
        g, GIT_WORDS("log", "--stdin", "--ignore-missing", "--abbrev=10", "--format=%h %<(200,trunc)%s"),
        buf_slice(&input), out, &status, err);
}

static void exclude_all(const struct refs *refs, struct buf *out)
{
    for (size_t i = 0; i < refs->len; i++)
        if (ref_is_id(slice_of(refs->items[i].value)))
            buf_printf(out, "^%s\n", refs->items[i].value);
}

/* A branch is measured against its other end; one that comes or goes, against all the refs. */
static int examine(const struct commits *c, const struct host_git *g, struct move *m, struct error *err)
{
    struct arena *a = c->setting->arena;
    AUTO_BUF before = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF after = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF gained = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_BUF lost = BUF_INIT(GIT_OUTPUT_MAX);
    struct slice line;

    if (ref_is_id(slice_of(m->from)) && *m->to) {
        buf_printf(&before, "^%s\n", m->from);
        buf_printf(&after, "^%s\n", m->to);
    } else {
        exclude_all(&c->base, &before);
        exclude_all(&c->after, &after);
    }
    if (list(g, m->to, buf_slice(&before), &gained, err) < 0 ||
        list(g, m->from, buf_slice(&after), &lost, err) < 0)
        return err->code;

    m->subjects = (struct strings){ 0 };
    m->gained = m->lost = 0;
    for (struct slice rest = buf_slice(&gained); slice_next_field(&rest, '\n', &line);)
        if (m->gained++ < SUBJECTS_MAX &&
            strings_add(a, &m->subjects, arena_copy(a, slice_trim(line)), err) < 0)
            return err->code;
    for (struct slice rest = buf_slice(&lost); slice_next_field(&rest, '\n', &line);)
        m->lost++;
    return 0;
}

static void add_name(struct buf *out, const char *name)
{
    struct slice rest = slice_of(name);

    if (slice_skip(&rest, BRANCHES))
        buf_add_text(out, "branch ");
    else if (slice_skip(&rest, "refs/tags/"))
        buf_add_text(out, "tag ");
    else if (slice_skip(&rest, "refs/remotes/"))
        buf_add_text(out, "remote branch ");
    else
        slice_skip(&rest, "refs/");
    escape_display(out, rest);
}

static void add_value(struct buf *out, const char *before, const char *value)
{
    if (!*value)
        return;
    buf_add_text(out, before);
    if (text_starts(value, REF_SYMBOLIC))
        add_name(out, value + strlen(REF_SYMBOLIC));
    else
        buf_printf(out, "%.*s", SHORT_ID, value);
}

static void add_move(const struct move *m, struct buf *out)
{
    buf_printf(out, "  %-8s  ", !*m->from ? "new" : !*m->to ? "deleted" : "moved");
    add_name(out, m->name);
    add_value(out, "  ", m->from);
    add_value(out, *m->from ? " -> " : "  ", m->to);
    if (m->lost > 0)
        buf_printf(out, "  (drops %zu commit%s)", m->lost, m->lost == 1 ? "" : "s");
    if (!m->arrives) {
        buf_add_text(out, "  [the host has moved on: left out]");
    } else if (!text_is(m->arrives, m->name)) {
        buf_add_text(out, "  [the host has moved on: arrives as ");
        add_name(out, m->arrives);
        buf_add_text(out, "]");
    }
    buf_add_text(out, "\n");
    for (size_t i = 0; i < m->subjects.len; i++) {
        buf_add_text(out, "              ");
        escape_display(out, slice_of(m->subjects.items[i]));
        buf_add_text(out, "\n");
    }
    if (m->gained > m->subjects.len)
        buf_printf(out, "              and %zu more\n", m->gained - m->subjects.len);
}

int commits_examine(struct commits *c, struct error *err)
{
    AUTO_HOST_GIT g = { 0 };
    size_t examined = 0;

    for (size_t i = 0; i < c->moves.len; i++) {
        struct move *m = &c->moves.items[i];
        if (holds_commits(m) && examined++ < MOVES_EXAMINED_MAX &&
            ((!g.dir && commits_open_unverified(c, &g, err) < 0) || examine(c, &g, m, err) < 0))
            return error_wrap(err, "cannot list the run's commits");
    }
    return 0;
}

void commits_describe(const struct commits *c, struct buf *out)
{
    for (size_t i = 0; i < c->moves.len; i++)
        add_move(&c->moves.items[i], out);
    for (size_t i = 0; i < c->notes.len; i++)
        buf_printf(out, "  %s\n", c->notes.items[i]);
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_escaped(text) : json_null();
}

static json_t *move_as_json(const struct move *m)
{
    json_auto_t *subjects = json_array();

    for (size_t i = 0; i < m->subjects.len; i++)
        if (json_array_append_new(subjects, json_escaped(m->subjects.items[i])) < 0)
            return NULL;
    return json_pack("{s:o, s:o, s:o, s:o, s:I, s:I, s:O}", "name", json_escaped(m->name), "before",
                     text_or_null(m->from), "after", text_or_null(m->to), "arrives_as",
                     text_or_null(m->arrives), "gained", (json_int_t)m->gained, "dropped",
                     (json_int_t)m->lost, "commits", subjects);
}

json_t *commits_as_json(const struct commits *c)
{
    json_auto_t *all = json_array();

    for (size_t i = 0; i < c->moves.len; i++)
        if (json_array_append_new(all, move_as_json(&c->moves.items[i])) < 0)
            return NULL;
    return MOVE(all);
}
