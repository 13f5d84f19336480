/* Finds out which of the optional secrets the user has, and allows the requests of those that are bound. */
#include "run/carry/carried.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/hiding.h"
#include "policy/managed/managed.h"
#include "run/credentials/kept_logins.h"

/* Afresh, since the list may be another node's too. */
static struct node *grow(struct arena *a, struct node *n, const struct node *items, size_t len)
{
    struct node *copy = arena_alloc(a, (len + 1) * sizeof *copy);

    if (!copy)
        return NULL;
    if (len > 0)
        memcpy(copy, items, len * sizeof *copy);
    n->children.items = copy;
    n->children.len = len + 1;
    return &copy[len];
}

int carry_node_add(struct arena *a, struct node *map, const char *key, const char *item, struct error *err)
{
    const struct node *old = node_child(map, key), *items = NULL;
    size_t at = old ? (size_t)(old - map->children.items) : map->children.len, len = node_items(old, &items);
    struct node text = { NODE_TEXT, map->file, map->line, key, item };

    if (!grow(a, map, map->children.items, map->children.len))
        return error_nomem(err);

    struct node *slot = &map->children.items[at];
    *slot = text;
    if (!old)
        return 0;
    map->children.len--;
    *slot = (struct node){ NODE_LIST, old->file, old->line, key };

    struct node *last = grow(a, slot, items, len);
    if (!last)
        return error_nomem(err);
    *last = text;
    for (size_t i = 0; i <= len; i++)
        slot->children.items[i].key = NULL;
    return 0;
}

int carry_node_secret(struct arena *a, const char *name, struct origin origin, struct node *ret,
                      struct error *err)
{
    *ret = (struct node){ NODE_MAP, origin.file, origin.line, name };
    return carry_node_add(a, ret, "from", "env", err) < 0 ? err->code
                                                          : carry_node_add(a, ret, "optional", "true", err);
}

/* Local servers take a stock word, such as "ollama", that is too short to have a placeholder. */
static int look_in_env(struct setting *s, struct secret *secret, struct error *err)
{
    const char *value = getenv(secret->key);
    size_t len = value ? slice_trim(slice_of(value)).len : 0;

    secret->absent = len < BINDING_VALUE_MIN;
    if (len == 0 || !secret->absent)
        return 0;
    if (policy_add(&s->policy, KEY_PASS, (struct entry){ secret->key, .origin = secret->origin }, err) < 0)
        return err->code;
    return strings_add(
        s->arena, &s->notes,
        arena_printf(s->arena, "%s is shorter than %d bytes, too short to mask, and is passed in as it is",
                     secret->key, BINDING_VALUE_MIN),
        err);
}

/* A file that is there but cannot be read counts as present, so that the run says what is wrong with it. */
static bool is_missing_from_file(const struct setting *s, const struct secret *secret)
{
    const char *name = secret->login ? secret->login->fields[TOKEN_ACCESS] : secret->field;
    AUTO(arena) a = arena_new();
    struct error unreadable;
    struct fields fields;
    struct resolved r;

    if (!a ||
        path_resolve(a, path_expand(a, secret->file, s->workspace.root, s->places.home), &r, &unreadable) < 0)
        return false;
    if (r.missing || !name || login_file_read(a, r.path, &fields, &unreadable) < 0)
        return r.missing == ENOENT || r.missing == ENOTDIR;

    const struct field *f = fields_find(&fields, name);
    return !f || !*f->value || (!f->quote && text_is(f->value, "null"));
}

static int follow_move(struct setting *s, struct secret *secret, struct error *err)
{
    const char *source = agent_source(&s->policy, &s->places, secret->file);
    const char *usual = path_expand(s->arena, secret->file, "/", s->places.home);

    if (!source || !usual)
        return error_nomem(err);
    if (!text_is(source, usual)) {
        secret->shown_at = secret->file;
        secret->file = source;
    }
    return 0;
}

static void mark_login(struct setting *s, const struct secret *secret)
{
    for (size_t i = 0; i < s->carried.len; i++)
        if (text_is(s->carried.items[i].path, secret->shown_at ? secret->shown_at : secret->file))
            s->carried.items[i].is_login = true;
}

/* The rest of a login's file is shown inside. If it may not be, it is as if it were not there. */
static int check_login_is_readable(struct setting *s, struct secret *secret, struct error *err)
{
    struct resolved r;

    if (!s->managed || secret->absent)
        return 0;
    if (path_resolve(s->arena, path_expand(s->arena, secret->file, s->workspace.root, s->places.home), &r,
                     err) < 0)
        return err->code;

    const struct entry *hide = hiding_entry(&s->policy, s->workspace.root, s->places.real_home, &r);
    const struct origin *by = hide && hide->origin.layer == LAYER_MANAGED
                                  ? &hide->origin
                                  : managed_forbids_path(s->managed, KEY_READ, r.path);
    secret->absent = by != NULL;
    return by && !secret->optional ? managed_refuse(by, err, "the login in %s", r.path) : 0;
}

static int find_login(struct setting *s, struct secret *secret, struct error *err)
{
    bool exists = !secret->absent;

    if (exists && s->logs_in_anew)
        return error_set(
            err, -EEXIST,
            "--login: your login is in %s, which no sandbox may replace. Log in anew without paddock",
            secret->file);
    if (!exists && secret->login->may_be_kept && kept_login_stand_in(s, secret, &exists, err) < 0)
        return err->code;
    if (exists)
        mark_login(s, secret);
    return 0;
}

int carry_find_secrets(struct setting *s, struct error *err)
{
    const struct secret *found;

    for (size_t at = 0; (found = policy_next_secret(&s->policy, &at));) {
        struct secret *secret = arena_alloc(s->arena, sizeof *secret);
        if (!secret)
            return error_nomem(err);
        *secret = *found;
        policy_secret_named(&s->policy, found->name)->detail = secret;

        if (secret->source == SECRET_FILE && text_starts(secret->file, "~/") &&
            follow_move(s, secret, err) < 0)
            return err->code;
        if (secret->optional && secret->source == SECRET_FILE)
            secret->absent = is_missing_from_file(s, secret);
        else if (secret->optional && look_in_env(s, secret, err) < 0)
            return err->code;
        if (secret->login && (check_login_is_readable(s, secret, err) < 0 || find_login(s, secret, err) < 0))
            return err->code;
    }
    return 0;
}

static int allow_hosts(const struct carrying *c, const struct secret *secret, const struct net_rules *hosts,
                       struct error *err)
{
    struct policy *p = &c->setting->policy;

    for (size_t i = 0; i < hosts->len; i++) {
        struct node *rule = arena_alloc(p->arena, sizeof *rule);
        if (strings_have(&c->own_hosts, hosts->items[i].text))
            continue;
        if (!rule)
            return error_nomem(err);
        *rule = (struct node){ NODE_MAP, secret->allow->file, secret->allow->line };
        if (carry_node_add(p->arena, rule, "host", hosts->items[i].text, err) < 0)
            return err->code;

        struct node *requests = grow(p->arena, rule, rule->children.items, rule->children.len);
        if (!requests)
            return error_nomem(err);
        *requests = *secret->allow;
        requests->key = "requests";
        if (policy_add(p, KEY_ALLOW, (struct entry){ "", .node = rule, .origin = secret->origin }, err) < 0)
            return err->code;
    }
    return 0;
}

static bool is_bound(const struct carrying *c, const struct entry *e)
{
    const struct secret *secret = e->detail;

    return e == policy_secret_named(&c->setting->policy, e->text) &&
           (!secret->absent || strings_have(&c->bound, secret->name));
}

/* Who has a key has no need of a login, and so must ask for one. */
static bool must_be_asked_for(const struct carrying *c, const struct secret *login)
{
    const struct entries *all = &c->setting->policy.keys[KEY_SECRETS];

    if (!login->kept || c->setting->logs_in_anew || file_exists(AT_FDCWD, login->file))
        return false;
    for (size_t i = 0; i < all->len; i++) {
        const struct secret *key = all->items[i].detail;
        if (!key->login && is_bound(c, &all->items[i]) && text_is(key->origin.file, login->origin.file))
            c->setting->agent_key = key->name;
    }
    return c->setting->agent_key != NULL;
}

int carry_allow_bound(const struct carrying *c, struct error *err)
{
    const struct policy *p = &c->setting->policy;

    for (size_t i = 0; policy_choice(p, KEY_PRESET)->number != NET_NONE && i < p->keys[KEY_SECRETS].len;
         i++) {
        const struct entry *e = &p->keys[KEY_SECRETS].items[i];
        const struct secret *secret = e->detail;

        if (!is_bound(c, e) || must_be_asked_for(c, secret) || !secret->allow)
            continue;
        if (allow_hosts(c, secret, &secret->hosts, err) < 0 ||
            (secret->login && allow_hosts(c, secret, &secret->login->endpoint, err) < 0))
            return err->code;
    }
    return 0;
}
