#include "import/import.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/path.h"
#include "import/parse.h"
#include "import/translation.h"
#include "policy/document.h"
#include "policy/load.h"

enum notation { IN_JSON, IN_TOML, IN_YAML };

static const struct format {
    const char *name, *title;
    enum notation notation;
    const char *signs;  /* keys at the top that give it away */
    const char *unless; /* and those that rule it out */
    void (*read)(struct translation *t, const struct node *root);
} formats[] = {
    { "srt", "srt's settings", IN_JSON, "network filesystem credentials", "version process containment",
      read_srt },
    { "claude", "Claude Code's settings", IN_JSON, "sandbox permissions", "", read_claude },
    { "codex", "Codex's configuration", IN_TOML,
      "sandbox_mode sandbox_workspace_write default_permissions permissions approval_policy model profile "
      "projects shell_environment_policy",
      "", read_codex },
    { "cursor", "Cursor's sandbox settings", IN_JSON,
      "type networkPolicy additionalReadwritePaths additionalReadonlyPaths readBoundary disableTmpWrite", "",
      read_cursor },
    { "mxc", "an MXC configuration", IN_JSON, "process containment containerId",
      "filesystem_policy network_policies", read_mxc },
    { "openshell", "an OpenShell policy", IN_YAML,
      "filesystem_policy network_policies network_middlewares landlock", "", read_openshell },
};

/* By the first line that is no comment, and failing that by the name. */
static enum notation guess_notation(const struct import_request *r)
{
    struct slice rest = r->text, line, key;

    slice_skip(&rest, "\xef\xbb\xbf");
    while (slice_next_field(&rest, '\n', &line)) {
        line = slice_trim(line);
        if (line.len == 0 || slice_skip(&line, "#"))
            continue;
        if (slice_skip(&line, "{") || slice_skip(&line, "/"))
            return text_ends(r->path, ".yaml") || text_ends(r->path, ".yml") ? IN_YAML : IN_JSON;
        if (!text_ends(r->path, ".json") &&
            (slice_skip(&line, "[") || (slice_cut(&line, '=', &key) && !slice_has(key, ':'))))
            return IN_TOML;
        break;
    }
    return text_ends(r->path, ".json") ? IN_JSON : text_ends(r->path, ".toml") ? IN_TOML : IN_YAML;
}

static int parse(struct arena *a, const struct import_request *r, enum notation notation, struct node *ret,
                 struct error *err)
{
    static int (*const parsers[])(
        struct arena *, const char *, struct slice, struct node *,
        struct error *) = { [IN_JSON] = parse_json, [IN_TOML] = parse_toml, [IN_YAML] = document_parse };

    if (slice_has(r->text, '\0'))
        return error_set(err, -EINVAL, "%s:1: the file holds NUL bytes. If it is UTF-16, save it as UTF-8",
                         r->name);
    if (slice_trim(r->text).len == 0)
        return error_set(err, -EINVAL, "%s:1: the file is empty", r->name);
    if (parsers[notation](a, r->name, r->text, ret, err) < 0)
        return err->code;
    return ret->kind == NODE_MAP ? 0 : node_fault(ret, err, "expected keys with values");
}

static bool has_any(const struct node *map, const char *keys)
{
    EACH_PAIR (n, map)
        if (text_among(n->key, keys))
            return true;
    return false;
}

/* NULL unless exactly one fits. JSON is YAML too. */
static const struct format *recognise(const struct node *root, enum notation notation)
{
    const struct format *found = NULL;

    for (const struct format *f = formats; f < formats + COUNT(formats); f++) {
        if ((f->notation != notation && (f->notation != IN_YAML || notation != IN_JSON)) ||
            !has_any(root, f->signs) || has_any(root, f->unless))
            continue;
        if (found)
            return NULL;
        found = f;
    }
    return found;
}

static const struct format *format_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT(formats); i++)
        if (text_is(formats[i].name, name))
            return &formats[i];
    return NULL;
}

/* paddock's defaults allow things that no format does. */
static void close_defaults(struct translation *t)
{
    if (t->has_no_network) {
        t->items[KEY_ALLOW].len = t->items[KEY_HOST_PORTS].len = t->items[KEY_PRESET].len = 0;
        t->asks = false;
    }
    if (t->items[KEY_PRESET].len == 0)
        put_item(t, NULL, KEY_PRESET, "locked");
    if (!t->asks)
        put_item(t, NULL, KEY_UNLISTED, "deny");
    put_item(t, NULL, KEY_CLIPBOARD, "none");
}

/* Losses by their lines, and then the notes. */
static int compare_remarks(const void *left, const void *right)
{
    const struct remark *a = left, *b = right;

    if ((a->kind == REMARK_NOTE) != (b->kind == REMARK_NOTE))
        return a->kind == REMARK_NOTE ? 1 : -1;
    return a->line != b->line ? (a->line > b->line ? 1 : -1) : strcmp(a->text, b->text);
}

static void write_remarks(struct translation *t, struct imported *out)
{
    static const char *const labels[] = {
        [LOSS_DROPPED] = "dropped",         [LOSS_NARROWED] = "narrowed", [LOSS_UNKNOWN] = "unknown key",
        [LOSS_UNENFORCED] = "NOT ENFORCED", [REMARK_NOTE] = "note",
    };

    if (t->remarks.len > 0)
        qsort(t->remarks.items, t->remarks.len, sizeof *t->remarks.items, compare_remarks);
    for (size_t i = 0; i < t->remarks.len; i++) {
        const struct remark *r = &t->remarks.items[i];
        AUTO_BUF line = BUF_INIT(16 * KIB);

        if (i > 0 && compare_remarks(r - 1, r) == 0)
            continue;
        if (r->line)
            buf_printf(&line, "line %u: ", r->line);
        buf_printf(&line, "%s: ", labels[r->kind]);
        escape_display(&line, slice_from(r->text, strnlen(r->text, 2 * KIB)));
        buf_printf(&out->remarks, "  %s\n", buf_text(&line));
        buf_printf(&out->policy, "# %s\n", buf_text(&line));
        out->losses += r->kind != REMARK_NOTE;
    }
}

static void write_items(const struct translation *t, struct buf *out)
{
    const char *section = "";

    buf_add_text(out, "version: 1\n");
    for (enum key key = 0; key < KEYS; key++) {
        const struct key_info *k = &policy_keys[key];
        const struct strings *items = &t->items[key];

        if (items->len == 0)
            continue;
        if (!text_is(section, k->section))
            buf_printf(out, "\n%s:\n", section = k->section);
        if (*k->name)
            buf_printf(out, "  %s:%s", k->name, k->shape == SHAPE_SINGLE ? " " : "\n");
        for (size_t i = 0; i < items->len; i++)
            buf_printf(out, "%s%s\n",
                       k->shape == SHAPE_SINGLE ? ""
                       : k->shape == SHAPE_LIST ? "    - "
                       : *k->name               ? "    "
                                                : "  ",
                       items->items[i]);
    }
}

static int load_result(struct arena *a, const struct buf *policy, struct error *err)
{
    struct load load = { LAYER_POLICY_FLAG, .policy.arena = a };
    struct node root;

    if (buf_check(policy, err) < 0 || document_parse(a, "the result", buf_slice(policy), &root, err) < 0)
        return err->code;
    EACH_PAIR (section, &root)
        if (!text_is(section->key, "version") && load_section(&load, section, err) < 0)
            return err->code;
    return 0;
}

int import_policy(struct arena *a, const struct import_request *request, struct imported *ret,
                  struct error *err)
{
    const struct format *format = format_named(request->format);
    enum notation notation = format ? format->notation : guess_notation(request);
    struct translation t = { a, request };
    struct node root = { 0 };

    if (request->format && !format)
        return error_set(err, -EINVAL, "there is no format \"%.80s\". Use " IMPORT_FORMATS, request->format);
    if (parse(a, request, notation, &root, err) < 0)
        return err->code;
    if (!format && !(format = recognise(&root, notation)))
        return error_set(err, -EINVAL, "cannot tell the format of %s. Name it with --from: " IMPORT_FORMATS,
                         request->name);
    format->read(&t, &root);
    files_settle(&t);
    close_defaults(&t);
    if (t.failure.code) {
        *err = t.failure;
        return err->code;
    }
    buf_printf(&ret->policy, "# Imported from %s, ", format->title);
    escape_display(&ret->policy, slice_of(path_name(request->path)));
    buf_add_text(&ret->policy, "\n");
    write_remarks(&t, ret);
    write_items(&t, &ret->policy);
    if (load_result(a, &ret->policy, err) < 0 || buf_check(&ret->remarks, err) < 0)
        return error_wrap(err, "%s cannot be imported", request->name);
    return 0;
}
