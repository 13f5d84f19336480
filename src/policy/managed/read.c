/* Makes a ceiling of one file. Its keys are checked by the loader of every other policy. */
#include "policy/managed/managed.h"

#include <pwd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/checks.h"
#include "policy/document.h"
#include "policy/load.h"
#include "policy/preset.h"

struct reader {
    struct arena *arena;
    const char *workspace;
    const char *home; /* once it has been needed */
    struct load load;
    struct ceiling ceiling;
};

/* Where the first key is capped, the second would be a way round it. */
static const enum key closures[][2] = {
    { KEY_WORKSPACE, KEY_WRITE },  { KEY_READ, KEY_WRITE },       { KEY_READ, KEY_SOCKETS },
    { KEY_X11, KEY_SOCKETS },      { KEY_WAYLAND, KEY_SOCKETS },  { KEY_BUS, KEY_SOCKETS },
    { KEY_SOUND, KEY_SOCKETS },    { KEY_SSH_KEYS, KEY_SOCKETS }, { KEY_SSH_HOSTS, KEY_SOCKETS },
    { KEY_ALLOW, KEY_HOST_PORTS },
};

static struct origin origin_of(const struct node *n)
{
    return (struct origin){ LAYER_MANAGED, n->file, n->line };
}

/* Elsewhere ~ is $HOME, which the user could set to move a bound, or to move out from under a hide. */
static int spell_out_home(struct reader *r, struct node *n, struct error *err)
{
    for (size_t i = 0; i < n->children.len; i++)
        if (spell_out_home(r, &n->children.items[i], err) < 0)
            return err->code;

    bool negated = n->kind == NODE_TEXT && n->text[0] == '!';
    if (n->kind != NODE_TEXT || !(text_is(n->text, "~") || text_starts(n->text + negated, "~/")))
        return 0;
    if (!r->home) {
        const struct passwd *user = getpwuid(geteuid());
        struct resolved home;
        if (!user || user->pw_dir[0] != '/')
            return node_fault(n, err, "~ has no meaning, since the system knows no home of user %u",
                              geteuid());
        if (path_resolve(r->arena, user->pw_dir, &home, err) < 0)
            return err->code;
        if (strpbrk(home.path, "*?["))
            return node_fault(n, err, "~ is %s, which would be read as a pattern", home.path);
        r->home = home.path;
    }
    n->text = arena_printf(r->arena, "%s%s%s", negated ? "!" : "", r->home, n->text + negated + 1);
    return n->text ? 0 : error_nomem(err);
}

/* A link that the user could change is not followed. As it is written, the path then holds nothing. */
static int add_path(struct reader *r, struct bound *b, const char *text, struct error *err)
{
    const char *path = path_expand(r->arena, text, r->workspace, "/");
    struct resolved found;
    struct error users;

    if (path_resolve(r->arena, path, &found, err) < 0)
        return err->code;
    for (size_t i = 0; i < found.links.len; i++)
        if (link_check_only_root(r->arena, found.links.items[i].path, &users) < 0)
            return strings_add(r->arena, &b->paths, path_clean(r->arena, path), err);
    return strings_add(r->arena, &b->paths, found.path, err);
}

static int add_paths(struct reader *r, struct bound *b, const struct entries *all, bool may_be_relative,
                     struct error *err)
{
    for (const struct entry *e = all->items; e && e < all->items + all->len; e++) {
        if (!may_be_relative && e->text[0] != '/' &&
            error_set(err, -EINVAL, "\"%s\" would move with the workspace. Start it with / or ~/", e->text) <
                0)
            return policy_blame(e, err);
        if (add_path(r, b, e->text, err) < 0)
            return err->code;
    }
    return 0;
}

static int read_own_key(struct reader *r, const struct node *n, enum managed_own_key key, struct error *err)
{
    const struct node *items = n;
    bool is_list = managed_own_keys[key].shape == SHAPE_LIST, flag = false;

    for (size_t i = 0, len = is_list ? node_items(n, &items) : 1; i < len; i++) {
        struct entry *e = LIST_PUSH(r->arena, &r->ceiling.own[key]);
        if (!e)
            return error_nomem(err);
        if ((is_list ? node_expect_text(&items[i], n->key, err) : node_to_bool(n, &flag, err)) < 0)
            return err->code;
        *e = (struct entry){ items[i].text, .number = flag, .origin = origin_of(&items[i]) };
        if (is_list && policy_keys[KEY_READ].check(r->arena, e, err) < 0)
            return node_blame(&items[i], err);
    }
    if (key != OWN_WORKSPACES)
        return 0;
    r->ceiling.workspaces.origin = origin_of(n);
    return add_paths(r, &r->ceiling.workspaces, &r->ceiling.own[key], false, err);
}

static bool is_named(const struct key_info *k, const struct node *section, const struct node *n)
{
    return text_is(k->section, section->key) && text_is(k->name, n == section ? "" : n->key);
}

/* `n` is the section itself, if that is one key. */
static int read_key(struct reader *r, const struct node *section, const struct node *n, struct error *err)
{
    struct node alone = *section;
    char name[KEY_TEXT_MAX];

    for (enum managed_own_key key = 0; key < OWN_KEYS; key++)
        if (is_named(&managed_own_keys[key], section, n))
            return read_own_key(r, n, key, err);
    for (enum key key = 0; key < KEYS; key++) {
        const struct managed_key *k = &managed_keys[key];
        if (!is_named(&policy_keys[key], section, n))
            continue;
        if (k->how <= MANAGED_NOT)
            return node_fault(n, err, "%s cannot be managed%s%s. To hand out a default, put it in %s",
                              key_text(&policy_keys[key], name), k->instead ? ": " : "",
                              k->instead ? k->instead : "", SYSTEM_CONFIG "/policy.yaml");
        if (k->how == MANAGED_LISTS)
            r->ceiling.bounds[key].origin = origin_of(n);
    }
    if (n != section) {
        alone.children.items = (struct node *)n;
        alone.children.len = 1;
    }
    return load_section(&r->load, &alone, err);
}

static int read_section(struct reader *r, const struct node *section, struct error *err)
{
    const char *only_key = NULL; /* of a section that no other policy has */
    bool has_keys = false;

    for (enum key key = 0; key < KEYS; key++)
        has_keys |= *policy_keys[key].name && text_is(policy_keys[key].section, section->key);
    for (enum managed_own_key key = 0; !has_keys && key < OWN_KEYS; key++)
        if (text_is(managed_own_keys[key].section, section->key))
            only_key = managed_own_keys[key].name;
    if (!has_keys && !only_key)
        return read_key(r, section, section, err);
    if (node_expect_map(section, section->key, only_key, err) < 0)
        return err->code;
    for (size_t i = 0; i < section->children.len; i++)
        if (read_key(r, section, &section->children.items[i], err) < 0)
            return err->code;
    return 0;
}

static int read_root(struct reader *r, const struct node *root, struct error *err)
{
    const struct node *version = node_child(root, "version"), *extends = node_child(root, "extends");

    if (!version)
        return node_fault(root, err, "the version is missing. Start the file with the line \"version: 1\"");
    if (version->kind != NODE_TEXT || !text_is(version->text, "1"))
        return node_fault(version, err,
                          "this paddock reads only \"version: 1\". Write that, or upgrade paddock");
    if (extends)
        return node_fault(extends, err, "a managed policy extends nothing. Put further files in %s",
                          MANAGED_DIRECTORY);
    for (size_t i = 0; i < root->children.len; i++) {
        struct node *n = &root->children.items[i];
        if ((text_among(n->key, "files rules vm") && spell_out_home(r, n, err) < 0) ||
            (n != version && read_section(r, n, err) < 0))
            return err->code;
    }
    return 0;
}

/* The line that holds the key below its widest value, or NULL. */
static const struct origin *capping(const struct ceiling *c, enum key key)
{
    if (c->bounds[key].origin.file)
        return &c->bounds[key].origin;
    if (c->policy.keys[key].len == 0 || text_among(policy_choice(&c->policy, key)->text, "write true"))
        return NULL;
    return &policy_choice(&c->policy, key)->origin;
}

static void close_list(struct ceiling *c, enum key key, enum key because, const struct origin *origin)
{
    c->bounds[key] = (struct bound){ *origin, policy_keys[because].name };
}

static int bound_network(struct ceiling *c, struct error *err)
{
    static const enum key grants[] = { KEY_ALLOW, KEY_HOST_PORTS, KEY_PUBLISH, KEY_SSH_HOSTS };
    const struct entries *allow = &c->policy.keys[KEY_ALLOW];
    const struct entry *preset = policy_last(&c->policy, KEY_PRESET);

    for (size_t i = 0; i < allow->len; i++)
        if (allow->items[i].rule->ask || allow->items[i].rule->audit)
            return node_fault(allow->items[i].node, err,
                              "a ceiling neither asks nor audits. Remove that, or put the entry in %s",
                              SYSTEM_CONFIG "/policy.yaml");
    for (size_t i = 0; preset && preset->number == NET_NONE && i < COUNT(grants); i++) {
        const struct entries *all = &c->policy.keys[grants[i]];
        if (all->len > 0 && error_set(err, -EINVAL, "%s cannot be reached under the preset none. Use locked",
                                      all->items[0].text) < 0)
            return policy_blame(all->items, err);
        if (grants[i] != KEY_SSH_HOSTS)
            close_list(c, grants[i], KEY_PRESET, &preset->origin);
    }
    return preset && preset->number == NET_BALANCED && c->bounds[KEY_ALLOW].origin.file
               ? preset_add_balanced(&c->policy, err)
               : 0;
}

/* Switches the key off, unless there is no cause or the file has it. */
static int close_switch(struct ceiling *c, enum key key, const struct origin *by, struct error *err)
{
    return by && c->policy.keys[key].len == 0
               ? policy_add(&c->policy, key, (struct entry){ "false", .origin = *by }, err)
               : 0;
}

static int close_switches(struct ceiling *c, struct error *err)
{
    /* Which socket each of these opens is up to a variable, so it could be any. */
    for (enum key key = KEY_X11; key <= KEY_SOUND; key++)
        if (close_switch(c, key, capping(c, KEY_SOCKETS), err) < 0)
            return err->code;
    return close_switch(c, KEY_VM_DOCKER, capping(c, KEY_VM_ROOT), err); /* an engine makes anyone root */
}

static int bound_all(struct reader *r, struct error *err)
{
    static const enum key paths[] = { KEY_READ, KEY_WRITE, KEY_SOCKETS, KEY_REVEAL };
    struct ceiling *c = &r->ceiling;

    for (size_t i = 0; i < COUNT(paths); i++)
        if (add_paths(r, &c->bounds[paths[i]], &c->policy.keys[paths[i]], paths[i] == KEY_REVEAL, err) < 0)
            return err->code;
    for (size_t i = 0; i < COUNT(closures); i++) {
        const struct origin *by = capping(c, closures[i][0]);
        if (by && !c->bounds[closures[i][1]].origin.file)
            close_list(c, closures[i][1], closures[i][0], by);
    }
    return close_switches(c, err) < 0 ? err->code : bound_network(c, err);
}

/* The earlier file's entry that says otherwise than `e`, or NULL. */
static const struct entry *find_rival(const struct policy *earlier, enum key key, const struct entry *e)
{
    if (managed_keys[key].how == MANAGED_ADDS && policy_keys[key].shape == SHAPE_MAP)
        return named_find(earlier, key, slice_of(e->text));
    if (managed_keys[key].how != MANAGED_FIXES || earlier->keys[key].len == 0)
        return NULL;

    const struct entry *other = policy_choice(earlier, key);
    return e->node || other->node || !text_is(e->text, other->text) ? other : NULL;
}

/* Neither may win, or a further file could undo an earlier one. */
static int check_agreement(const struct policy *earlier, const struct policy *p, struct error *err)
{
    char name[KEY_TEXT_MAX];

    for (enum key key = 0; key < KEYS; key++) {
        for (size_t i = 0; i < p->keys[key].len; i++) {
            const struct entry *e = &p->keys[key].items[i], *rival = find_rival(earlier, key, e);
            if (rival &&
                error_set(err, -EINVAL, "%s:%u sets this part of %s too. Keep one of the two",
                          rival->origin.file, rival->origin.line, key_text(&policy_keys[key], name)) < 0)
                return policy_blame(e, err);
        }
    }
    return 0;
}

int managed_read(struct managed *m, struct arena *a, const char *file, const char *workspace,
                 struct error *err)
{
    struct reader r = { a, workspace, .load = { LAYER_MANAGED, .policy.arena = a } };
    AUTO_BUF bytes = BUF_INIT(POLICY_BYTES_MAX);
    struct node root;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &bytes, err) < 0 || strings_add(a, &r.load.policy.files, file, err) < 0 ||
        document_parse(a, file, buf_slice(&bytes), &root, err) < 0 || read_root(&r, &root, err) < 0)
        return err->code;
    r.ceiling.policy = r.load.policy;

    /* A check that the user could define would pass whenever the user liked. */
    if (checks_cover_rules(&r.ceiling.policy, err) < 0 || bound_all(&r, err) < 0)
        return err->code;
    for (size_t i = 0; i < m->ceilings.len; i++)
        if (check_agreement(&m->ceilings.items[i].policy, &r.ceiling.policy, err) < 0)
            return err->code;

    struct ceiling *slot = LIST_PUSH(a, &m->ceilings);
    if (!slot)
        return error_nomem(err);
    *slot = r.ceiling;
    return 0;
}
