#include "policy/mask.h"

#include <fnmatch.h>

#include "base/base64.h"
#include "base/text.h"
#include "policy/host.h"
#include "policy/secret.h"

enum { BINDINGS_MAX = 4000 }; /* each new one is compared with all the others */

static int read_format(const struct node *n, struct mask *m, struct error *err)
{
    m->has_format = n != NULL;
    if (n && (n->kind != NODE_TEXT || !fields_format_named(n->text, &m->format)))
        return node_fault(n, err, "format: use one of json, yaml, ini, toml, env, netrc and git-credentials");
    return 0;
}

static int read_long_form(struct arena *a, const struct node *n, struct mask *m, struct error *err)
{
    const struct node *file = node_child(n, "file");

    if (syntax_expect(n, "mask", syntax_mask, err) < 0)
        return err->code;
    if (!file)
        return node_fault(n, err, "the mask names no file. Add \"file: PATH\"");
    if (node_expect_text(file, "file", err) < 0 || read_format(node_child(n, "format"), m, err) < 0 ||
        node_to_strings(a, node_child(n, "fields"), &m->fields, err) < 0)
        return err->code;
    m->file = file->text;
    return secret_read_hosts(a, node_child(n, "hosts"), &m->hosts, err);
}

int mask_check(struct arena *a, struct entry *e, struct error *err)
{
    struct mask *m = arena_alloc(a, sizeof *m);

    if (!m)
        return error_nomem(err);
    m->file = e->text;
    if (e->node && read_long_form(a, e->node, m, err) < 0)
        return err->code;
    e->text = m->file;
    e->detail = m;

    /* Its path is spelt as a grant's is. */
    if (policy_keys[KEY_READ].check(a, e, err) < 0)
        return e->node ? node_blame(e->node, err) : err->code;
    return 0;
}

bool mask_pattern_matches(const char *pattern, const struct field *f)
{
    char name[FIELD_NAME_MAX + 1];

    if (f->kind == FIELD_STRAY || !text_format(name, sizeof name, "%s", f->name))
        return false;
    for (char *end = name + strlen(name); end; end = strrchr(name, '.')) {
        *end = '\0';
        if (text_is(pattern, name) || fnmatch(pattern, name, 0) == 0)
            return true;
    }
    return fnmatch(pattern, f->key, 0) == 0;
}

/* Empty if the file does not say. */
static struct slice owner_of(const struct fields *all, const struct field *f)
{
    const char *host = "";

    if (all->format == FIELDS_NETRC || all->format == FIELDS_GIT_LOGINS ||
        (all->format == FIELDS_YAML && text_is(f->key, "oauth_token"))) /* gh */
        host = f->parent;
    else if (text_starts(f->key, "//")) /* npm */
        host = f->key + 2;
    else if (text_starts(f->parent, "auths.")) /* Docker */
        host = strstr(f->parent, "//") ? strstr(f->parent, "//") + 2 : f->parent + strlen("auths.");

    const char *users = all->format == FIELDS_YAML ? strstr(host, ".users.") : NULL;
    return slice_from(host, users ? (size_t)(users - host) : strcspn(host, ":/"));
}

int mask_hosts_for(struct arena *a, const struct mask *m, const struct fields *all, const struct field *f,
                   struct net_rules *out, struct error *err)
{
    char owner[HOST_NAME_BYTES] = "";
    bool named = false;

    for (size_t i = 0; i < m->fields.len; i++)
        named |= mask_pattern_matches(m->fields.items[i], f);
    if (f->kind != FIELD_VALUE || (m->fields.len > 0 && !named) ||
        (!named && !slice_to_text(owner_of(all, f), owner, sizeof owner)))
        return 0;
    for (size_t i = 0; i < m->hosts.len; i++) {
        const struct net_rule *rule = &m->hosts.items[i];
        if (*owner && !(rule->name && (text_is(rule->name, owner) || host_is_below(rule->name, owner))))
            continue;
        struct net_rule *slot = LIST_PUSH(a, out);
        if (!slot)
            return error_nomem(err);
        *slot = *rule;
    }
    return 0;
}

/* A client decodes these before it sends them, so it is the password within that needs the placeholder. */
int mask_value(struct bindings *b, struct binding how, const char *key, struct slice value, const char **ret,
               struct error *err)
{
    const char *colon = strrchr(key, ':'), *word = colon ? colon + 1 : key;
    AUTO_BUF plain = BUF_INIT(BINDING_VALUE_MAX);
    AUTO_BUF encoded = BUF_INIT(2 * (size_t)BINDING_VALUE_MAX);
    struct slice user = { 0 };

    if (b->all.len >= BINDINGS_MAX)
        return error_set(err, -EMSGSIZE, "more than %d values would be masked", BINDINGS_MAX);
    if (!text_among(word, "_auth auth _password") || !base64_decode(&plain, value))
        return bindings_put(b, how, value, ret, err);

    struct slice password = buf_slice(&plain);
    bool has_user = !text_is(word, "_password");
    if (slice_has(password, 0) || (has_user && !slice_cut(&password, ':', &user)) || password.len == 0)
        return bindings_put(b, how, value, ret, err);
    if (bindings_put(b, how, password, ret, err) < 0)
        return err->code;
    buf_truncate(&plain, has_user ? user.len + 1 : 0);
    buf_add_text(&plain, *ret);
    base64_encode(&encoded, buf_slice(&plain), 0);
    *ret = arena_copy(b->arena, buf_slice(&encoded));
    return *ret ? buf_check(&encoded, err) : error_nomem(err);
}
