/* Reads the agent's settings and instructions on the host. */
#include "run/carry/carried.h"

#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/hiding.h"
#include "policy/managed/managed.h"
#include "proto/json_relaxed.h"
#include "sandbox/covers.h"

static const char notice[] =
    "# You are running in a paddock sandbox\n"
    "\n"
    "The workspace is the real one. The home directory is a private one, and only some hosts can be "
    "reached.\n"
    "Keys and tokens in here are placeholders, which work on the hosts that they are meant for.\n"
    "\n"
    "When a file, a connection or a request is refused, run `paddock why`. It lists what was denied, and how "
    "the\n"
    "user can allow it. To ask beforehand: `paddock why read PATH`, `paddock why write PATH`,\n"
    "`paddock why connect HOST:PORT` or `paddock why request METHOD URL`.\n"
    "\n"
    "If `gh` asks for a login, do not log in: the user can start again with `paddock --profile github`.\n"
    "\n"
    "You cannot change the sandbox. Do not try to get around a denial: tell the user what you need, and the\n"
    "line that allows it.\n";

json_t *carry_parse_json(struct slice text, int *ret_line)
{
    AUTO_BUF strict = BUF_INIT(CARRIED_BYTES_MAX);
    json_error_t fault = { 0 };

    json_relax(text, &strict);
    json_t *value = strict.failure ? NULL : json_loadb(buf_text(&strict), strict.len, 0, &fault);
    *ret_line = fault.line; /* its text would quote the file */
    return value;
}

static int add_dumped(const char *bytes, size_t len, void *out)
{
    buf_add(out, slice_from(bytes, len));
    return 0;
}

void carry_dump_json(const json_t *value, struct buf *out)
{
    if (json_dump_callback(value, add_dumped, out, JSON_INDENT(2)) < 0)
        out->failure = -ENOMEM;
    buf_add_text(out, "\n");
}

/* A worktree's agent may keep its settings under the repository's main directory. */
static bool is_this_project(const struct setting *s, const char *dir)
{
    const struct workspace *w = &s->workspace;
    struct slice rest = slice_of(w->git_common ? w->git_common : "");

    return path_within(dir, w->root) || (slice_skip(&rest, dir) && slice_is(rest, "/.git"));
}

static bool keeps_project(const void *setting, struct slice name)
{
    char dir[PATH_MAX];

    return !slice_to_text(name, dir, sizeof dir) || is_this_project(setting, dir);
}

/* Other projects' history is most of a large file, and is not even parsed. */
static json_t *parse_thinned(const struct setting *s, const char *by_project, struct slice text,
                             int *ret_line)
{
    AUTO_BUF thin = BUF_INIT(CARRIED_BYTES_MAX);

    if (by_project)
        json_thin(text, by_project, keeps_project, s, &thin);

    json_t *top = thin.len > 0 && !thin.failure ? carry_parse_json(buf_slice(&thin), ret_line) : NULL;
    return top ? top : carry_parse_json(text, ret_line); /* whose lines are the file's */
}

static int narrow_json(const struct setting *s, const struct agent_settings *how, struct buf *text,
                       struct error *err)
{
    int line;
    json_auto_t *top = parse_thinned(s, how->by_project, buf_slice(text), &line);
    json_t *projects = how->by_project ? json_object_get(top, how->by_project) : NULL, *value;
    const char *dir;
    void *next;

    if (!top)
        return error_set(err, -EBADMSG, "line %d is not valid JSON", line);
    json_object_foreach_safe(projects, next, dir, value) if (!is_this_project(s, dir))
        json_object_del(projects, dir);
    for (size_t i = 0; i < how->omit.len; i++)
        json_object_del(top, how->omit.items[i]);
    buf_truncate(text, 0);
    carry_dump_json(top, text);
    return buf_check(text, err);
}

/* A file that is absent or hidden leaves `out` empty. */
static int read_source(const struct setting *s, const char *path, bool *ret_trusted, struct buf *out,
                       struct error *err)
{
    const char *source = agent_source(&s->policy, &s->places, path);
    const struct host h = { s };
    struct error untrusted;
    struct resolved r;

    if (host_resolve(&h, source, &r, err) < 0)
        return err->code;
    if (r.missing == ENOENT || r.missing == ENOTDIR ||
        hiding_entry(&s->policy, s->workspace.root, s->places.real_home, &r) ||
        managed_forbids_path(s->managed, KEY_READ, r.path))
        return 0;
    if (file_read_direct(r.path, out, &r.st, err) < 0)
        return err->code;
    *ret_trusted = host_resolve_trusted(&h, source, &r, &untrusted) == 0;
    return 0;
}

static int read_settings(const struct setting *s, struct carried *c, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CARRIED_BYTES_MAX);

    c->is_json = text_ends(c->path, ".json") || text_ends(c->path, ".jsonc");
    if (read_source(s, c->path, &c->is_trusted, &text, err) < 0)
        return err->code;
    if (slice_trim(buf_slice(&text)).len == 0)
        return 0;
    if (c->is_json && narrow_json(s, c->how, &text, err) < 0)
        return err->code;

    struct slice kept = slice_from(arena_copy(s->arena, buf_slice(&text)), text.len);
    if (!kept.ptr)
        return error_nomem(err);
    enum fields_format format = c->is_json                    ? FIELDS_JSON
                                : text_ends(c->path, ".toml") ? FIELDS_TOML
                                                              : fields_format_of(c->path, kept);
    if (fields_parse(s->arena, format, kept, &c->fields, err) < 0)
        return err->code;
    c->remarks = arena_alloc(s->arena, (c->fields.all.len + 1) * sizeof *c->remarks);
    return c->remarks ? 0 : error_nomem(err);
}

/* One broken file need not keep the agent from starting. */
static int leave_out(struct setting *s, const char *path, struct error *err)
{
    if (err->code == -ENOMEM)
        return err->code;
    return strings_add(s->arena, &s->notes,
                       arena_printf(s->arena, "%s is not carried in: %s", path, err->text), err);
}

static int keep(struct setting *s, const struct carried *c, struct error *err)
{
    struct carried *slot = LIST_PUSH(s->arena, &s->carried);

    if (!slot)
        return error_nomem(err);
    *slot = *c;
    return 0;
}

/* Prose is masked more leniently than a file of credentials. */
static bool would_reveal(const struct setting *s, const char *path)
{
    struct error reported_later;
    struct resolved r;

    if (!s->managed)
        return false;

    const char *source = agent_source(&s->policy, &s->places, path);
    return path_resolve(s->arena, source, &r, &reported_later) == 0 &&
           managed_forbids_path(s->managed, KEY_REVEAL, r.path) &&
           (cover_may_mask(source, path_name(source)) || cover_may_mask(r.path, path_name(r.path)));
}

static int add_instructions(struct setting *s, const struct entries *files, struct error *err)
{
    AUTO_BUF text = BUF_INIT(FIELDS_BYTES_MAX);
    struct carried c = { files->items[0].text };

    for (size_t i = 0; i < files->len && text.len == 0; i++) {
        if (would_reveal(s, files->items[i].text) ||
            read_source(s, files->items[i].text, &c.is_trusted, &text, err) == 0)
            continue;
        buf_free(&text);
        if (leave_out(s, files->items[i].text, err) < 0)
            return err->code;
    }
    const char *whole = arena_printf(s->arena, "%s%s%s", buf_text(&text), text.len > 0 ? "\n\n" : "", notice);
    if (!whole)
        return error_nomem(err);
    c.fields.text = slice_of(whole);
    return keep(s, &c, err);
}

static int carry_read(struct setting *s, struct error *err)
{
    const struct entries *settings = &s->policy.keys[KEY_AGENT_SETTINGS];
    const struct entries *instructions = &s->policy.keys[KEY_AGENT_INSTRUCTIONS];
    struct strings done = { 0 };

    /* Backwards, so that a later entry for a file replaces an earlier one. */
    for (size_t i = settings->len; i-- > 0;) {
        const struct entry *e = &settings->items[i];
        struct strings paths = { 0 };

        if (agent_expand(&s->policy, &s->places, e->text, &paths, err) < 0)
            return err->code;
        for (size_t k = 0; k < paths.len; k++) {
            struct carried c = { paths.items[k], e->detail, e->origin, .fields.text = slice_of("") };
            if (strings_have(&done, c.path))
                continue;
            if (strings_add(s->arena, &done, c.path, err) < 0 ||
                (read_settings(s, &c, err) < 0 ? leave_out(s, c.path, err) : keep(s, &c, err)) < 0)
                return err->code;
        }
    }
    return instructions->len > 0 ? add_instructions(s, instructions, err) : 0;
}

int carry_prepare(struct setting *s, struct error *err)
{
    struct carrying c = { s };

    if (carry_read(s, err) < 0 || carry_endpoints(&c, err) < 0 || carry_find_secrets(s, err) < 0 ||
        carry_mask(&c, err) < 0)
        return err->code;
    return carry_allow_bound(&c, err);
}
