#include "policy/agent.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/secret.h"

int agent_check_text(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    return *e->text ? 0 : error_set(err, -EINVAL, "the value is empty. Write one, or remove it");
}

int agent_check_command(struct arena *a, struct entry *e, struct error *err)
{
    if (strpbrk(e->text, "/ "))
        return error_set(err, -EINVAL, "\"%.80s\": write the program's name alone, as it is on PATH",
                         e->text);
    return agent_check_text(a, e, err);
}

static int check_texts(const struct node *map, const char *name, struct error *err)
{
    if (map && node_expect_map(map, name, NULL, err) < 0)
        return err->code;
    for (size_t i = 0; map && i < map->children.len; i++)
        if (node_expect_text(&map->children.items[i], map->children.items[i].key, err) < 0)
            return err->code;
    return 0;
}

int agent_check_switches(struct arena *a, struct entry *e, struct error *err)
{
    struct agent_switches *s = arena_alloc(a, sizeof *s);

    if (!s)
        return error_nomem(err);
    if (!e->node)
        return error_set(err, -EINVAL, "write it as {arguments: [...], env: {NAME: VALUE}}");
    s->env = node_child(e->node, "env");
    if (syntax_expect(e->node, e->node->key, syntax_switches, err) < 0 ||
        node_to_strings(a, node_child(e->node, "arguments"), &s->arguments, err) < 0 ||
        check_texts(s->env, "env", err) < 0)
        return err->code;
    for (size_t i = 0; s->env && i < s->env->children.len; i++)
        if (policy_keys[KEY_SET].check(a, &(struct entry){ .text = s->env->children.items[i].key }, err) < 0)
            return node_blame(&s->env->children.items[i], err);
    e->detail = s;
    return 0;
}

int agent_check_path(struct arena *a, struct entry *e, struct error *err)
{
    struct slice rest = slice_of(e->text), part;
    bool ok = slice_skip(&rest, "~/") && rest.len > 0 && !text_ends(e->text, "/");

    (void)a;
    while (ok && slice_next_field(&rest, '/', &part))
        ok = part.len > 0 && !slice_is(part, ".") && !slice_is(part, "..") &&
             (rest.len == 0 || !slice_has(part, '*'));
    return ok ? 0
              : error_set(
                    err, -EINVAL,
                    "\"%.200s\": write a plain path that starts with ~/. Only its last part may have a *",
                    e->text);
}

int agent_check_moved(struct arena *a, struct entry *e, struct error *err)
{
    if (e->value[0] != '$' || !ascii_is_alpha(e->value[1]))
        return error_set(err, -EINVAL, "\"%.200s\": write $VARIABLE or $VARIABLE/PATH", e->value);
    return agent_check_path(a, e, err);
}

int agent_check_settings(struct arena *a, struct entry *e, struct error *err)
{
    struct agent_settings *s = arena_alloc(a, sizeof *s);

    e->detail = s;
    if (!s || !e->node)
        return s ? agent_check_path(a, e, err) : error_nomem(err);
    if (syntax_expect(e->node, "settings", syntax_settings, err) < 0)
        return err->code;

    const struct node *file = node_child(e->node, "file"), *by_project = node_child(e->node, "by_project");
    if (!file)
        return node_fault(e->node, err, "the entry names no file. Add \"file: ~/PATH\"");
    s->keys = node_child(e->node, "keys");
    if (node_expect_text(file, "file", err) < 0 || check_texts(s->keys, "keys", err) < 0 ||
        (by_project && node_expect_text(by_project, "by_project", err) < 0) ||
        node_to_strings(a, node_child(e->node, "omit"), &s->omit, err) < 0 ||
        node_to_strings(a, node_child(e->node, "mask"), &s->mask, err) < 0)
        return err->code;
    e->text = file->text;
    s->by_project = by_project ? by_project->text : NULL;
    if ((by_project || s->omit.len > 0) && !text_ends(e->text, ".json") && !text_ends(e->text, ".jsonc"))
        return node_fault(e->node, err, "by_project and omit work only on a .json file. Remove them");
    return agent_check_path(a, e, err) < 0 ? node_blame(e->node, err) : 0;
}

int agent_check_endpoint(struct arena *a, struct entry *e, struct error *err)
{
    struct agent_endpoint *p = arena_alloc(a, sizeof *p);

    if (!p)
        return error_nomem(err);
    if (!e->node)
        return error_set(err, -EINVAL, "write an endpoint as {url: $VARIABLE, secrets: [NAME]}");
    if (syntax_expect(e->node, "an endpoint", syntax_endpoint, err) < 0 ||
        node_to_bool(node_child(e->node, "allow"), &p->allow, err) < 0 ||
        node_to_strings(a, node_child(e->node, "url"), &p->urls, err) < 0 ||
        node_to_strings(a, node_child(e->node, "secrets"), &p->secrets, err) < 0 ||
        node_to_strings(a, node_child(e->node, "variables"), &p->variables, err) < 0)
        return err->code;
    if (p->urls.len == 0)
        return node_fault(e->node, err, "the endpoint has no url. Add \"url: $VARIABLE\", or a field's name");
    for (size_t i = 0; i < p->urls.len; i++)
        if (strstr(p->urls.items[i], "://"))
            return node_fault(
                e->node, err,
                "url says where your own URL is kept: $VARIABLE, or a field's name. Put a fixed "
                "host under network.allow");
    for (size_t i = 0; i < p->secrets.len; i++)
        if (secret_check_name(p->secrets.items[i], err) < 0)
            return node_blame(e->node, err);
    e->detail = p;
    return 0;
}

const char *agent_source(const struct policy *p, const struct places *places, const char *path)
{
    const struct entries *moved = &p->keys[KEY_AGENT_MOVED];
    struct arena *a = p->arena;

    for (size_t i = moved->len; i-- > 0;) {
        const struct entry *e = &moved->items[i];
        if (!path_within(path, e->text))
            continue;

        size_t len = strcspn(e->value, "/");
        const char *name = arena_copy(a, slice_from(e->value + 1, len - 1));
        const char *dir = name ? getenv(name) : NULL;
        if (!name)
            return NULL;
        if (dir && (dir[0] == '/' || text_starts(dir, "~/"))) /* a relative one would be the workspace's */
            return path_expand(a, arena_printf(a, "%s%s%s", dir, e->value + len, path + strlen(e->text)), "/",
                               places->home);
    }
    return path_expand(a, path, "/", places->home);
}

int agent_expand(const struct policy *p, const struct places *places, const char *path, struct strings *out,
                 struct error *err)
{
    if (!strchr(path, '*'))
        return strings_add(p->arena, out, path, err);

    const char *parent = path_parent(p->arena, path);
    const char *dir = parent ? agent_source(p, places, parent) : NULL;
    AUTO_DIR listing = dir ? opendir(dir) : NULL;
    size_t first = out->len;

    if (!dir)
        return error_nomem(err);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (fnmatch(path_name(path), e->d_name, FNM_PERIOD) == 0 &&
            strings_add(p->arena, out, path_join(p->arena, parent, e->d_name), err) < 0)
            return err->code;
    if (out->len > first)
        qsort(out->items + first, out->len - first, sizeof *out->items, strings_order);
    return 0;
}

bool agent_is_copied(const struct policy *p, const char *path)
{
    static const enum key keys[] = { KEY_AGENT_SETTINGS, KEY_AGENT_INSTRUCTIONS };

    for (size_t k = 0; k < COUNT(keys); k++)
        for (size_t i = 0; i < p->keys[keys[k]].len; i++)
            if (fnmatch(p->keys[keys[k]].items[i].text, path, FNM_PATHNAME | FNM_PERIOD) == 0)
                return true;
    return false;
}
