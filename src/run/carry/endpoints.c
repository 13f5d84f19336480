/* agent.endpoints: allows the servers that the user's own URLs name, and binds their credentials to them. */
#include "run/carry/carried.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "policy/preset.h"

struct server {
    struct carrying *carrying;
    const struct agent_endpoint *endpoint;
    struct origin origin;
    const char *where; /* the variable or field, for messages */

    struct net_target target;
    struct strings hosts; /* as rules */
    bool secure;
};

/* The URL is never quoted: it may hold a secret. */
static int mention(const struct server *v, const char *problem, struct error *err)
{
    struct setting *s = v->carrying->setting;
    const char *note = arena_printf(s->arena, "%s %s", v->where, problem);

    return note && strings_have(&s->notes, note) ? 0 : strings_add(s->arena, &s->notes, note, err);
}

static bool parse_target(struct server *v, const char *url)
{
    char text[TARGET_TEXT_MAX];
    struct slice host, port;
    struct registry_url u;
    struct error malformed;

    if (!registry_url_parse(slice_from(url, strcspn(url, "?#")), &u) ||
        host_split(u.host, &host, &port, &malformed) < 0)
        return false;
    v->secure = slice_is(u.scheme, "https");
    return text_format(text, sizeof text, "%.*s%s", SLICE_ARGS(u.host),
                       port.len > 0 ? ""
                       : v->secure  ? ":443"
                                    : ":80") &&
           net_target_parse(slice_of(text), &v->target, &malformed) == 0;
}

/* The gateway knows a loopback connection only by its address. */
static int name_hosts(struct server *v, struct error *err)
{
    struct arena *a = v->carrying->setting->arena;
    char rule[TARGET_TEXT_MAX];

    if (!net_target_is_loopback(&v->target))
        return strings_add(a, &v->hosts, arena_copy(a, slice_of(net_target_as_rule(&v->target, rule))), err);
    if (strings_add(a, &v->hosts, arena_printf(a, "127.0.0.1:%u", v->target.port), err) < 0)
        return err->code;
    return strings_add(a, &v->hosts, arena_printf(a, "[::1]:%u", v->target.port), err);
}

static bool names_port(const struct entries *ports, uint16_t port)
{
    for (size_t i = 0; i < ports->len; i++)
        if (ports->items[i].number == port)
            return true;
    return false;
}

static int allow(const struct server *v, struct error *err)
{
    struct policy *p = &v->carrying->setting->policy;
    struct node *rule = arena_alloc(p->arena, sizeof *rule);
    uint16_t port = v->target.port;

    if (!v->endpoint->allow || policy_choice(p, KEY_PRESET)->number == NET_NONE)
        return 0;
    if (net_target_is_loopback(&v->target))
        return names_port(&p->keys[KEY_PUBLISH], port) || names_port(&p->keys[KEY_HOST_PORTS], port)
                   ? 0
                   : policy_add(p, KEY_HOST_PORTS,
                                (struct entry){ arena_printf(p->arena, "%u", port), .origin = v->origin },
                                err);
    if (!rule)
        return error_nomem(err);
    *rule = (struct node){ NODE_MAP, v->origin.file, v->origin.line };
    if (carry_node_add(p->arena, rule, "host", v->hosts.items[0], err) < 0 ||
        carry_node_add(p->arena, rule, "private", "true", err) < 0)
        return err->code;
    if (policy_add(p, KEY_ALLOW, (struct entry){ "", .node = rule, .origin = v->origin }, err) < 0)
        return err->code == -ENOMEM ? err->code : mention(v, "names an address that is never reachable", err);
    return v->secure
               ? 0
               : mention(v, "is plain HTTP to another machine, so no secret is sent there. Use https", err);
}

/* A secret that the policy does not have yet is the variable of that name. `header` may be NULL. */
static int bind_secret(const struct server *v, const char *name, const char *header, struct error *err)
{
    struct policy *p = &v->carrying->setting->policy;
    const struct entry *known = policy_secret_named(p, name);
    bool reaches = known && net_rules_reach(&((const struct secret *)known->detail)->hosts, &v->target);
    struct entry e = { name, .origin = known ? known->origin : v->origin };
    struct node *n = arena_alloc(p->arena, sizeof *n);

    if (!n)
        return error_nomem(err);
    if (known)
        *n = *known->node;
    else if (carry_node_secret(p->arena, name, v->origin, n, err) < 0)
        return err->code;
    for (size_t i = 0; !reaches && i < v->hosts.len; i++)
        if (carry_node_add(p->arena, n, "hosts", v->hosts.items[i], err) < 0 ||
            strings_add(p->arena, &v->carrying->own_hosts, v->hosts.items[i], err) < 0)
            return err->code;
    if (header && carry_node_add(p->arena, n, "headers", header, err) < 0)
        return err->code;
    e.node = n;
    return policy_add(p, KEY_SECRETS, e, err);
}

/* Leaves v->hosts empty if it is no URL, as when it is made of variables. */
static int add_server(struct server *v, const char *url, struct error *err)
{
    if (!parse_target(v, url))
        return 0;
    if (name_hosts(v, err) < 0 || allow(v, err) < 0)
        return err->code;
    for (size_t i = 0; i < v->endpoint->secrets.len; i++)
        if (bind_secret(v, v->endpoint->secrets.items[i], NULL, err) < 0)
            return err->code;
    return 0;
}

static bool may_hold_secret(const char *url)
{
    return strpbrk(url, "@?") != NULL;
}

static int take_variable(struct server v, const char *name, struct error *err)
{
    struct policy *p = &v.carrying->setting->policy;
    const char *set = policy_variable(p, name), *url = set ? set : getenv(name);

    v.where = name;
    if (!url || !*url)
        return 0;
    if (!set && may_hold_secret(url))
        return mention(
            &v, "has a password or a query, so it is not passed in. Keep the key in a variable of its own",
            err);
    if (add_server(&v, url, err) < 0)
        return err->code;
    if (v.hosts.len == 0)
        return mention(&v, "is not an http or https URL, so it is not passed in", err);
    return policy_add(p, KEY_PASS, (struct entry){ name, .origin = v.origin }, err);
}

static bool any_matches(const struct strings *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->len; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

/* `name` is the field's, within the object that holds the URL. */
static int take_neighbour(const struct server *v, struct carried *file, size_t at, const char *name,
                          struct error *err)
{
    struct arena *a = v->carrying->setting->arena;
    const struct field *f = &file->fields.all.items[at];
    struct remark *remark = &file->remarks[at];
    struct slice variable = slice_of(f->value);
    struct error no_name;

    bool is_name = any_matches(&v->endpoint->variables, name) && secret_check_name(f->value, &no_name) == 0;
    remark->is_plain |= is_name;
    if (is_name || (carry_is_credential(&file->fields, f) && carry_reference(f->value, &variable))) {
        const char *copy = arena_copy(a, variable);
        return copy ? bind_secret(v, copy, carry_unusual_header(f), err) : error_nomem(err);
    }
    remark->hosts = v->hosts;
    return 0;
}

/* In the same object, or in one such as `headers` there. What seems deeper may be a server with a dotted
 * name. */
static bool is_beside(const struct field *url, const struct field *f)
{
    struct slice rest = slice_of(f->parent);

    return *url->parent && slice_skip(&rest, url->parent) &&
           (rest.len == 0 || (slice_skip(&rest, ".") && !slice_has(rest, '.')));
}

static int take_field(struct server v, struct carried *file, const struct field *url, struct error *err)
{
    size_t len = strlen(url->parent);

    if (!(v.where = arena_printf(v.carrying->setting->arena, "%s in %s", url->name, file->path)))
        return error_nomem(err);
    if (!file->is_trusted)
        return mention(&v, "is not followed, because a sandboxed command could have written that file", err);
    if (add_server(&v, url->value, err) < 0)
        return err->code;

    /* A base URL's path may name an account. An MCP server's may be its key. */
    file->remarks[url - file->fields.all.items].is_plain = v.endpoint->allow && !may_hold_secret(url->value);
    for (size_t i = 0; v.hosts.len > 0 && v.endpoint->secrets.len == 0 && i < file->fields.all.len; i++) {
        const char *name = file->fields.all.items[i].name;
        if (is_beside(url, &file->fields.all.items[i]) &&
            take_neighbour(&v, file, i, name + len + 1, err) < 0)
            return err->code;
    }
    return 0;
}

static int take_fields(const struct server *v, struct carried *file, struct error *err)
{
    for (size_t i = 0; i < file->fields.all.len; i++) {
        const struct field *f = &file->fields.all.items[i];
        if (f->kind == FIELD_VALUE && text_starts(f->value, "http") &&
            any_matches(&v->endpoint->urls, f->name) && take_field(*v, file, f, err) < 0)
            return err->code;
    }
    return 0;
}

int carry_endpoints(struct carrying *c, struct error *err)
{
    struct setting *s = c->setting;

    for (size_t i = 0; i < s->policy.keys[KEY_AGENT_ENDPOINTS].len; i++) {
        const struct entry *e = &s->policy.keys[KEY_AGENT_ENDPOINTS].items[i];
        const struct server v = { c, e->detail, e->origin };

        for (size_t k = 0; k < v.endpoint->urls.len; k++) {
            const char *url = v.endpoint->urls.items[k];
            if (url[0] == '$' && take_variable(v, url + 1, err) < 0)
                return err->code;
        }
        for (size_t k = 0; k < s->carried.len; k++)
            if (take_fields(&v, &s->carried.items[k], err) < 0)
                return err->code;
    }
    return 0;
}
