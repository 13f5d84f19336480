#include "policy/secret.h"

#include "base/digest.h"
#include "base/text.h"
#include "policy/request/scope.h"

enum { SECRET_NAME_MAX = 128 };

static const char *const login_keys[LOGIN_FIELDS] = { "access", "refresh", "id", "expires" };

int secret_check_name(const char *name, struct error *err)
{
    bool ok = *name && !ascii_is_digit(*name) && strlen(name) <= SECRET_NAME_MAX;

    for (const char *c = name; ok && *c; c++)
        ok = ascii_is_alnum(*c) || *c == '_';

    /* Not quoted: whoever gets this wrong may have typed the value in its place. */
    return ok ? 0
              : error_set(err, -EINVAL,
                          "a secret is named like a variable: at most %d letters, digits and _, such as "
                          "GITHUB_TOKEN",
                          SECRET_NAME_MAX);
}

int secret_check_value(struct slice value, struct error *err)
{
    if (value.len == 0)
        return error_set(err, -EINVAL, "the value is empty");
    if (value.len < BINDING_VALUE_MIN)
        return error_set(err, -EINVAL, "the value is shorter than %d bytes, too short to be found in replies",
                         BINDING_VALUE_MIN);
    for (size_t i = 0; i < value.len; i++)
        if (value.ptr[i] < ' ' || value.ptr[i] == 0x7f)
            return error_set(err, -EINVAL, "the value has several lines, or a control character");
    return 0;
}

/* An absent key leaves *ret alone. */
static int read_text(const struct node *map, const char *key, const char **ret, struct error *err)
{
    const struct node *n = node_child(map, key);

    if (!n)
        return 0;
    if (node_expect_text(n, key, err) < 0)
        return err->code;
    *ret = n->text;
    return *n->text ? 0 : node_fault(n, err, "%s: the value is empty. Write one, or remove the line", key);
}

static int read_file_source(const struct node *from, struct secret *s, struct error *err)
{
    s->source = SECRET_FILE;
    if (node_expect_map(from, "from", "file field", err) < 0 || read_text(from, "file", &s->file, err) < 0 ||
        read_text(from, "field", &s->field, err) < 0)
        return err->code;
    if (s->file[0] == '$' || (s->file[0] == '~' && s->file[1] != '/'))
        return node_fault(from, err, "\"%s\": only ~/ is expanded. Write the full path", s->file);
    return 0;
}

static int read_command_source(struct arena *a, const struct node *from, struct secret *s, struct error *err)
{
    const struct node *command = node_child(from, "command");

    s->source = SECRET_COMMAND;
    if (node_expect_map(from, "from", "command", err) < 0 ||
        node_to_strings(a, command, &s->command, err) < 0)
        return err->code;
    if (command->kind != NODE_LIST || s->command.len == 0)
        return node_fault(command, err,
                          "command: no shell reads it. Write a list, such as [gh, auth, token]");
    return 0;
}

static int read_source(struct arena *a, const struct node *from, struct secret *s, struct error *err)
{
    static const char *const stores[] = { [SECRET_ENV] = "env", [SECRET_KEYRING] = "keyring" };

    if (from->kind == NODE_MAP && syntax_expect(from, "from", syntax_source, err) < 0)
        return err->code;
    if (node_child(from, "file"))
        return read_file_source(from, s, err);
    if (node_child(from, "command"))
        return read_command_source(a, from, s, err);
    if (node_child(from, "git_credential")) {
        s->source = SECRET_GIT;
        return node_expect_map(from, "from", "git_credential", err) < 0
                   ? err->code
                   : read_text(from, "git_credential", &s->key, err);
    }
    for (size_t i = 0; i < COUNT(stores); i++) {
        s->source = (enum secret_source)i;
        s->key = s->name;
        if (from->kind == NODE_TEXT && text_is(from->text, stores[i]))
            return 0;
        if (!node_child(from, stores[i]))
            continue;
        if (node_expect_map(from, "from", stores[i], err) < 0 || read_text(from, stores[i], &s->key, err) < 0)
            return err->code;
        return secret_check_name(s->key, err) < 0 ? node_blame(from, err) : 0;
    }
    return node_fault(from, err, "from: write env, keyring, {file: PATH} or {command: [PROGRAM, ARG]}");
}

static int read_sources(struct arena *a, const struct node *from, struct secret *s, struct error *err)
{
    if (from->kind != NODE_LIST || from->children.len == 0)
        return read_source(a, from, s, err);
    for (size_t i = 0; i < from->children.len; i++) {
        if (read_source(a, &from->children.items[i], s, err) < 0)
            return err->code;
        if (s->source == SECRET_FILE)
            return node_fault(from, err, "from: a file cannot be one of several sources. Name it alone");
        if (i + 1 == from->children.len)
            break;

        struct secret *next = arena_alloc(a, sizeof *next);
        if (!next)
            return error_nomem(err);
        next->name = s->name;
        s->otherwise = next;
        s = next;
    }
    return 0;
}

/* Entries as in network.allow, and so checked by the same code. */
static int read_only(struct arena *a, const struct node *list, struct secret *s, struct error *err)
{
    struct net_policy *only = arena_alloc(a, sizeof *only);
    const struct node *items;

    if (!only)
        return error_nomem(err);
    only->preset = NET_LOCKED;
    for (size_t i = 0, len = node_items(list, &items); i < len; i++) {
        bool is_long = items[i].kind == NODE_MAP;
        struct entry e = { is_long ? "" : items[i].text, .node = is_long ? &items[i] : NULL,
                           .origin = s->origin };
        struct net_rule *rule = LIST_PUSH(a, &only->allow);

        if (!rule)
            return error_nomem(err);
        if ((!is_long && node_expect_text(&items[i], "only", err) < 0) ||
            policy_keys[KEY_ALLOW].check(a, &e, err) < 0)
            return err->code;
        *rule = *e.rule;
    }
    s->only = only;
    return 0;
}

static int read_use(struct arena *a, const struct node *entry, struct secret *s, struct error *err)
{
    const struct node *only = node_child(entry, "only");

    s->variable = s->name;
    if (read_text(entry, "variable", &s->variable, err) < 0 || (only && read_only(a, only, s, err) < 0) ||
        globs_read(a, node_child(entry, "remember"), &s->remember, err) < 0)
        return err->code;
    return secret_check_name(s->variable, err) < 0 ? node_blame(entry, err) : 0;
}

static int add_host(struct arena *a, const struct node *n, struct slice text, struct net_rules *hosts,
                    struct error *err)
{
    struct net_rule *rule = LIST_PUSH(a, hosts);

    if (!rule)
        return error_nomem(err);
    if (net_rule_parse(a, text, rule, err) < 0)
        return node_blame(n, err);
    if (rule->kind == NET_RULE_ANY || (rule->kind == NET_RULE_SUBDOMAINS && !strchr(rule->name, '.')))
        return node_fault(n, err, "\"%s\" would hand the secret to anyone's server. Name its hosts",
                          rule->text);
    return 0;
}

int secret_read_hosts(struct arena *a, const struct node *list, struct net_rules *hosts, struct error *err)
{
    const struct node *items;

    for (size_t i = 0, len = node_items(list, &items); i < len; i++)
        if (node_expect_text(&items[i], "hosts", err) < 0 ||
            add_host(a, &items[i], slice_of(items[i].text), hosts, err) < 0)
            return err->code;
    return 0;
}

static int read_hosts(struct arena *a, const struct node *entry, struct secret *s, struct error *err)
{
    if (secret_read_hosts(a, node_child(entry, "hosts"), &s->hosts, err) < 0)
        return err->code;
    if (s->hosts.len == 0)
        return node_fault(entry, err, "%s names no host that may have it. Add \"hosts: [NAME]\"", s->name);
    return 0;
}

static int read_endpoint(struct arena *a, const struct node *oauth, struct login *l, struct error *err)
{
    const char *text = "";
    struct slice host;

    if (read_text(oauth, "token_url", &text, err) < 0)
        return err->code;

    struct slice url = slice_of(text);
    if (!slice_skip(&url, "https://") || !slice_cut(&url, '/', &host) || strpbrk(text, "*?#"))
        return node_fault(oauth, err, "oauth: write the token endpoint as \"token_url: https://HOST/PATH\"");
    l->path = (const char *)url.ptr - 1;
    return add_host(a, oauth, host, &l->endpoint, err);
}

static int read_first(struct arena *a, const struct node *first, const struct secret *s, struct login *l,
                      struct error *err)
{
    if (!s->optional || !text_starts(s->file, "~/"))
        return node_fault(first, err, "first: write \"optional: true\" too, and the file as ~/PATH");
    l->may_be_kept = true;
    l->flags = node_child(first, "set");
    if (syntax_expect(first, "first", syntax_first, err) < 0 ||
        node_to_strings(a, node_child(first, "keep"), &l->keep, err) < 0 ||
        (l->flags && node_expect_map(l->flags, "set", NULL, err) < 0))
        return err->code;
    for (size_t i = 0; l->flags && i < l->flags->children.len; i++) {
        const struct node *n = &l->flags->children.items[i];
        if (n->kind != NODE_TEXT || !text_starts(n->key, "~/") || strstr(n->key, ".."))
            return node_fault(n, err, "set: write \"~/FILE: FIELD\"");
    }
    return 0;
}

static int read_login(struct arena *a, const struct node *oauth, struct secret *s, struct error *err)
{
    struct login *l = arena_alloc(a, sizeof *l);

    if (!l)
        return error_nomem(err);
    if (syntax_expect(oauth, "oauth", syntax_oauth, err) < 0 || read_endpoint(a, oauth, l, err) < 0)
        return err->code;
    for (size_t i = 0; i < LOGIN_FIELDS; i++)
        if (read_text(oauth, login_keys[i], &l->fields[i], err) < 0)
            return err->code;
    if (s->source != SECRET_FILE || s->field || !l->fields[TOKEN_ACCESS])
        return node_fault(oauth, err,
                          "a login is kept in a file. Write \"from: {file: PATH}\", and under oauth "
                          "\"access: FIELD\" and \"refresh: FIELD\"");
    for (size_t i = 0; i < TOKENS; i++) {
        char seed[SECRET_NAME_MAX + 32];
        text_format(seed, sizeof seed, "%s %s", s->name, login_keys[i]);
        memcpy(l->marks[i], digest_of(slice_of(seed)).hex, LOGIN_MARK_CHARS);
    }
    s->login = l;
    return node_child(oauth, "first") ? read_first(a, node_child(oauth, "first"), s, l, err) : 0;
}

/* `aws: true`, or `aws: {profile: NAME}`. */
static int read_aws(const struct node *entry, struct secret *s, struct error *err)
{
    const struct node *aws = node_child(entry, "aws");
    bool wanted = aws != NULL, named = wanted && aws->kind == NODE_MAP;

    if (!named && node_to_bool(aws, &wanted, err) < 0)
        return err->code;
    if (!wanted)
        return 0;
    if (named && s->source == SECRET_ENV)
        return node_fault(aws, err,
                          "a profile is kept in a file. Write \"from: {file: ~/.aws/credentials}\"");
    if (s->field || s->otherwise || (s->source == SECRET_ENV && s->key != s->name))
        return node_fault(aws, err,
                          "an AWS key has several parts, whose names are fixed. Name none under from");
    s->aws_profile = "default";
    if (node_expect_map(entry, "an AWS key", "from hosts own_credentials aws", err) < 0 ||
        (named && syntax_expect(aws, "aws", syntax_aws, err) < 0))
        return err->code;
    return read_text(aws, "profile", &s->aws_profile, err);
}

static int read_conditions(struct arena *a, const struct node *entry, struct secret *s, struct error *err)
{
    const struct node *optional = node_child(entry, "optional");
    struct node requests, rule = { NODE_MAP, entry->file, entry->line, .children = { &requests, 1 } };

    if (node_to_bool(optional, &s->optional, err) < 0)
        return err->code;
    if (s->optional && (s->otherwise || (s->source != SECRET_ENV && s->source != SECRET_FILE)))
        return node_fault(optional, err,
                          "only a secret from env or from a file can be optional. Remove the line");
    if (!(s->allow = node_child(entry, "allow")))
        return 0;
    requests = *s->allow;
    requests.key = "requests";
    return scope_read(a, &(struct net_rule){ .name = "", .text = "", .node = &rule }, err);
}

int secret_parse(struct arena *a, const struct node *n, struct origin origin, const struct secret **ret,
                 struct error *err)
{
    const struct node *from = node_child(n, "from"), *oauth = node_child(n, "oauth");
    struct secret *s = arena_alloc(a, sizeof *s);

    if (!s)
        return error_nomem(err);
    *s = (struct secret){ .name = n->key, .node = n, .origin = origin };
    if (secret_check_name(s->name, err) < 0)
        return node_blame(n, err);
    if (syntax_expect(n, s->name, syntax_secret, err) < 0)
        return err->code;
    if (!from)
        return node_fault(n, err, "%s does not say where it comes from. Add \"from: env\"", s->name);
    if (read_sources(a, from, s, err) < 0 || read_use(a, n, s, err) < 0 || read_hosts(a, n, s, err) < 0 ||
        node_to_strings(a, node_child(n, "headers"), &s->headers, err) < 0 ||
        node_to_strings(a, node_child(n, "query"), &s->query, err) < 0 ||
        node_to_strings(a, node_child(n, "body"), &s->body, err) < 0 ||
        node_to_bool(node_child(n, "own_credentials"), &s->own_credentials, err) < 0 ||
        read_aws(n, s, err) < 0 || read_conditions(a, n, s, err) < 0 ||
        (oauth && read_login(a, oauth, s, err) < 0))
        return err->code;
    *ret = s;
    return 0;
}

int secret_check(struct arena *a, struct entry *e, struct error *err)
{
    const struct secret *s = NULL;

    if (secret_parse(a, e->node, e->origin, &s, err) < 0)
        return err->code;
    e->detail = s;
    return 0;
}

struct entry *policy_secret_named(const struct policy *p, const char *name)
{
    for (size_t i = p->keys[KEY_SECRETS].len; i-- > 0;)
        if (text_is(p->keys[KEY_SECRETS].items[i].text, name))
            return &p->keys[KEY_SECRETS].items[i];
    return NULL;
}

const struct secret *policy_next_secret(const struct policy *p, size_t *at)
{
    const struct entries *all = &p->keys[KEY_SECRETS];

    while (*at < all->len) {
        const struct entry *e = &all->items[(*at)++];
        const struct secret *s = e->detail;

        if (!s->absent && e == policy_secret_named(p, e->text))
            return s;
    }
    return NULL;
}

static int append_rules(struct arena *a, const struct net_rules *rules, struct net_rules *out,
                        struct error *err)
{
    for (size_t i = 0; i < rules->len; i++) {
        struct net_rule *rule = LIST_PUSH(a, out);
        if (!rule)
            return error_nomem(err);
        *rule = rules->items[i];
    }
    return 0;
}

int policy_secret_hosts(const struct policy *p, struct net_rules *out, struct error *err)
{
    const struct secret *s;

    for (size_t at = 0; (s = policy_next_secret(p, &at));)
        if (append_rules(p->arena, &s->hosts, out, err) < 0 ||
            (s->login && append_rules(p->arena, &s->login->endpoint, out, err) < 0))
            return err->code;
    return 0;
}
