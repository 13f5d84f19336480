#include "policy/request/scope.h"
#include "policy/program.h"

const struct protocol *const protocols[] = { &protocol_git, &protocol_graphql, &protocol_mcp,
                                             &protocol_jsonrpc, NULL };

static int read_routes(struct arena *a, const struct node *n, bool deny, struct scope *s, struct error *err)
{
    const struct node *items;

    if (n->kind == NODE_EMPTY)
        return node_expect_text(n, n->key, err);
    for (size_t i = 0, len = node_items(n, &items); i < len; i++) {
        struct route *route = LIST_PUSH(a, &s->routes);
        struct strings text = { 0 };
        if (!route)
            return error_nomem(err);
        if (node_expect_text(&items[i], "requests", err) < 0 || globs_read(a, &items[i], &text, err) < 0)
            return err->code;
        if (route_parse(a, items[i].text, route, err) < 0)
            return node_blame(&items[i], err);
        if (deny && route->has_query && route->query.len == 0)
            return node_fault(&items[i], err, "name a parameter after the ?, or remove it to deny any query");
    }
    return 0;
}

static int read_clauses(struct arena *a, const struct node *entry, bool deny, struct scope *s,
                        struct error *err)
{
    for (size_t i = 0; protocols[i]; i++) {
        const struct node *n = node_child(entry, protocols[i]->key);
        if (!n)
            continue;
        struct clause *c = LIST_PUSH(a, &s->clauses);
        if (!c)
            return error_nomem(err);
        if (clause_parse(a, protocols[i], n, deny, c, err) < 0)
            return err->code;
    }
    return 0;
}

/* Whether to inspect is settled before a name is looked up, and no request rule applies to loopback. */
static int check_deniable(const struct net_rule *rule, struct error *err)
{
    if (rule->kind == NET_RULE_RANGE || (rule->kind != NET_RULE_ANY && host_is_localhost(rule->name)))
        return node_fault(rule->node, err,
                          "requests cannot be denied by address, or to localhost. Name the host, or deny "
                          "`%s` as a whole",
                          rule->text);
    return 0;
}

int scope_read(struct arena *a, struct net_rule *rule, struct error *err)
{
    bool deny = rule->deny;
    const struct node *requests = node_child(rule->node, "requests");
    struct scope s = { 0 };

    if (program_read_key(a, rule, err) < 0)
        return err->code;
    if (node_to_bool(node_child(rule->node, "audit"), &rule->audit, err) < 0 ||
        node_to_bool(node_child(rule->node, "ask"), &rule->ask, err) < 0 ||
        (requests && read_routes(a, requests, deny, &s, err) < 0) ||
        read_clauses(a, rule->node, deny, &s, err) < 0)
        return err->code;
    if (!requests && s.clauses.len == 0)
        return rule->audit && !deny
                   ? node_fault(rule->node, err,
                                "this entry has no request rule to audit. Add one, or remove audit")
                   : 0;
    if (deny && check_deniable(rule, err) < 0)
        return err->code;

    struct scope *kept = arena_alloc(a, sizeof *kept);
    if (!kept)
        return error_nomem(err);
    *kept = s;
    rule->scope = kept;
    return 0;
}

const struct clause *scope_clause(const struct scope *s, const struct protocol *protocol)
{
    for (size_t i = 0; i < s->clauses.len; i++)
        if (s->clauses.items[i].protocol == protocol)
            return &s->clauses.items[i];
    return NULL;
}

static bool is_claimed(const struct scope *s, const struct reading *r)
{
    for (size_t i = 0; i < s->clauses.len; i++) {
        const struct clause *c = &s->clauses.items[i];
        if (c->protocol->concerns(r, false) && clause_may_reach(c, r))
            return true;
    }
    return false;
}

const struct route *scope_find_route(const struct scope *s, const struct reading *r)
{
    bool claimed = is_claimed(s, r);

    for (size_t i = 0; i < s->routes.len; i++) {
        const struct route *route = &s->routes.items[i];
        if (!(claimed && strchr(route->path.whole, '*')) && route_allows(route, r))
            return route;
    }
    return NULL;
}

static bool claims_all_of(const struct scope *s, const struct scope *other)
{
    for (size_t i = 0; i < other->clauses.len; i++) {
        const struct clause *c = scope_clause(s, other->clauses.items[i].protocol);
        if (!c || !clause_has_same_paths(c, &other->clauses.items[i]))
            return false;
    }
    return true;
}

bool scope_covers_route(const struct scope *wide, const struct scope *own, const struct route *route)
{
    bool yields_too = wide->clauses.len == 0 || (strchr(route->path.whole, '*') && claims_all_of(own, wide));

    for (size_t i = 0; i < wide->routes.len; i++) {
        const struct route *r = &wide->routes.items[i];
        if ((yields_too || !strchr(r->path.whole, '*')) && route_covers(r, route, false))
            return true;
    }
    return false;
}
