/* network.allow, with the presets. The entries of both policies cut all hosts, ports and programs into cells,
 * within which no verdict can change. One target from each cell is put to the decision functions. */
#include "policy/compare/pass.h"

#include "policy/address_class.h"
#include "policy/preset.h"
#include "policy/request/hearing.h"
#include "policy/secret.h"

enum { DECISION_STEPS = 100 };

struct reach {
    struct pass *pass;
    struct net_policy from, to; /* whole */
    bool dials_addresses;       /* `to` lets some address be dialled without a name */
};

struct cell {
    struct pass *pass;
    struct arena *arena;
    const char *host;
    struct net_policy from, to; /* only the entries that are about the host */
    struct net_target target;
    bool dials_addresses;
};

static void push(struct pass *p, struct arena *a, struct net_rules *rules, struct net_rule rule)
{
    struct net_rule *slot = LIST_PUSH(a, rules);

    if (slot)
        *slot = rule;
    else
        p->failure = -ENOMEM;
}

/* A preset that has been raised is reported as that, and not host by host. */
static void gain(struct cell *c, const struct net_rule *rule, const char *host, const char *what)
{
    char programs[PROGRAMS_TEXT_MAX];

    if ((rule && !net_rule_is_preset(rule)) || c->to.preset <= c->from.preset)
        pass_gain(c->pass, KEY_ALLOW, rule ? rule->origin : c->to.preset_origin, "%s%s%s%s", host,
                  rule ? program_list_text(rule, programs) : "", *what ? ": " : "", what);
}

/* Whether an entry of the view allows the route, which is of `own`; or else the clause. */
static bool view_covers(struct cell *c, const struct view *v, const struct scope *own,
                        const struct route *route, const struct clause *clause)
{
    for (size_t i = 0; i < v->policy->allow.len; i++) {
        const struct scope *s = view_scope(v, &v->policy->allow.items[i]);
        if (s && pass_step(c->pass, s->routes.len) &&
            (route ? scope_covers_route(s, own, route)
                   : clause_covers(scope_clause(s, clause->protocol), clause)))
            return true;
    }
    return false;
}

static void compare_scopes(struct cell *c, const struct view *from, const struct view *to, bool reached)
{
    for (size_t i = 0; i < c->to.allow.len; i++) {
        const struct net_rule *rule = &c->to.allow.items[i];
        const struct scope *s = view_scope(to, rule);
        for (size_t k = 0; s && k < s->routes.len; k++)
            if (!reached || !view_covers(c, from, s, &s->routes.items[k], NULL))
                gain(c, rule, rule->text, s->routes.items[k].text);
        for (size_t k = 0; s && k < s->clauses.len; k++)
            if (!reached || !view_covers(c, from, s, NULL, &s->clauses.items[k]))
                gain(c, rule, rule->text, pass_spell_clause(c->pass, rule, &s->clauses.items[k]));
        if (s && !reached && s->routes.len + s->clauses.len == 0)
            gain(c, rule, rule->text, "");
    }
}

static bool still_asks(const struct view *v, const struct net_rule *old)
{
    for (size_t i = 0; i < v->policy->allow.len; i++) {
        const struct net_rule *rule = &v->policy->allow.items[i];
        if (rule->ask && view_scope(v, rule) && node_same(rule->node, old->node))
            return true;
    }
    return false;
}

static void compare_requests(struct cell *c, bool reached)
{
    struct view from = view_of(&c->from, &c->target, false), to = view_of(&c->to, &c->target, false);

    if (view_is_restricted(&to) && (!reached || view_is_restricted(&from)))
        compare_scopes(c, &from, &to, reached);
    else if (!reached)
        gain(c, to.first, to.first ? to.first->text : c->host, "");
    else if (view_is_restricted(&from))
        gain(c, to.first, c->host, "every request");

    for (size_t i = 0; reached && i < c->from.allow.len; i++) {
        const struct net_rule *rule = &c->from.allow.items[i];
        if (rule->ask && view_scope(&from, rule) && !still_asks(&to, rule))
            gain(c, rule, rule->text, "nothing asks as this entry does");
    }
}

enum verdict { DENIED, ASKED, ALLOWED };

static enum verdict verdict_at(const struct net_policy *p, struct net_target t, const char *address)
{
    struct decision d;

    t.has_address = addr_parse(slice_of(address), &t.address);
    return net_decide(p, &t, &d) ? ALLOWED : d.askable ? ASKED : DENIED;
}

/* A server at an address that is allowed may answer to the name too. */
static void compare_tls_name(struct cell *c)
{
    struct net_target dialled = { .port = c->target.port, .program = c->target.program };
    const char *name = c->target.name;
    struct decision d;

    dialled.has_address = addr_parse(slice_of("192.0.2.1"), &dialled.address);
    if (c->dials_addresses && *name && c->from.allow.len > 0 &&
        !net_decide_tls_name(&c->from, &dialled, slice_of(name), &d) &&
        net_decide_tls_name(&c->to, &dialled, slice_of(name), &d))
        pass_gain(c->pass, KEY_ALLOW, c->from.allow.items[0].origin,
                  "%s: may be named to an address that is allowed", c->host);
}

static void probe(struct cell *c)
{
    enum verdict from = verdict_at(&c->from, c->target, "192.0.2.1"),
                 to = verdict_at(&c->to, c->target, "192.0.2.1"),
                 to_private = verdict_at(&c->to, c->target, "10.0.0.1");
    const struct net_rule *first = view_of(&c->to, &c->target, false).first;

    if (to == DENIED) {
        compare_tls_name(c);
        return;
    }
    compare_requests(c, from != DENIED);
    if (from == ASKED && to == ALLOWED)
        gain(c, first, c->host, "without asking");
    if (to_private == DENIED || verdict_at(&c->from, c->target, "10.0.0.1") != DENIED)
        return;
    for (size_t i = 0; i < c->to.allow.len; i++)
        if (c->to.allow.items[i].private && net_rule_covers(&c->to.allow.items[i], &c->target))
            gain(c, &c->to.allow.items[i], c->to.allow.items[i].text, "at a private address");
}

/* A process answers to several names. One entry may then restrict it while another allows, hence the pairs.
 */
static void probe_programs(struct cell *c, const struct strings *programs)
{
    for (size_t i = 0; i < programs->len; i++) {
        for (size_t k = 0; k <= i && pass_step(c->pass, DECISION_STEPS + c->from.allow.len + c->to.allow.len);
             k++) {
            const char *both[] = { programs->items[i], programs->items[k] };
            c->target.program = (struct program){ 0 };
            for (size_t n = 0; n < COUNT(both); n++)
                program_add_name(&c->target.program, both[n]);
            probe(c);
        }
    }
}

static void probe_cell(struct cell *c)
{
    const struct net_rules *lists[] = { &c->from.allow, &c->to.allow, &c->to.deny };
    bool starts[UINT16_MAX + 2] = { [1] = true, [80] = true, [81] = true, [443] = true, [444] = true };
    struct strings programs = { 0 };
    struct error err;

    int status = strings_add(c->arena, &programs, "any other", &err);
    for (size_t l = 0; l < COUNT(lists); l++) {
        for (const struct net_rule *r = lists[l]->items; r && r < lists[l]->items + lists[l]->len; r++) {
            starts[r->first_port] = starts[r->last_port + 1] = true;
            for (size_t i = 0; status == 0 && i < r->programs.len; i++)
                if (!strings_have(&programs, r->programs.items[i]))
                    status = strings_add(c->arena, &programs, r->programs.items[i], &err);
        }
    }
    if (status < 0)
        c->pass->failure = status;
    for (const bool *at = starts; (at = memchr(at + 1, true, (size_t)(starts + UINT16_MAX - at)));) {
        c->target.port = (uint16_t)(at - starts);
        probe_programs(c, &programs);
    }
}

/* Copies the entries that are about all of the cell. Its address will be a stand-in, which a range must match
 * as "*" does. */
static struct net_rules narrow(struct cell *c, const struct net_rules *all, const struct net_rule *host)
{
    struct net_rules kept = { 0 };

    for (size_t i = 0; i < all->len && pass_step(c->pass, 1); i++) {
        struct net_rule r = all->items[i];
        if (!net_rule_has_hosts_of(&r, host))
            continue;
        if (r.kind == NET_RULE_RANGE) {
            r.private |= address_class_of_range(&r.range) == ADDRESS_PRIVATE;
            r.kind = NET_RULE_ANY;
        }
        push(c->pass, c->arena, &kept, r);
    }
    return kept;
}

/* What only one of the two denies is for compare_denials, so both get the same list. */
static void probe_host(const struct reach *r, const struct net_rule *host, bool by_address)
{
    AUTO(arena) a = arena_new();
    struct cell c = { r->pass, a, host->text, r->from, r->to, .dials_addresses = r->dials_addresses };
    bool wild = host->kind != NET_RULE_NAME;

    if (!a) {
        r->pass->failure = -ENOMEM;
        return;
    }
    c.from.allow = narrow(&c, &r->from.allow, host);
    c.to.allow = narrow(&c, &r->to.allow, host);
    c.from.deny = c.to.deny = narrow(&c, &r->to.deny, host);

    /* No entry can name a host that has a star in it. */
    if (!by_address) {
        c.host = pass_text(r->pass, arena_printf(a, "%s%s",
                                                 !wild        ? ""
                                                 : host->name ? "*."
                                                              : "*",
                                                 host->name ? host->name : ""));
        if (!text_format(c.target.name, sizeof c.target.name, "%s", c.host))
            return; /* no name is that long */
    }
    probe_cell(&c);
}

static void probe_hosts(const struct reach *r)
{
    const struct net_rules *lists[] = { &r->to.allow, &r->from.allow };
    const struct net_rule any = { NET_RULE_ANY, .text = "*" };

    for (size_t l = 0; l < COUNT(lists); l++)
        for (size_t i = 0; i < lists[l]->len && !r->pass->failure; i++)
            probe_host(r, &lists[l]->items[i], lists[l]->items[i].kind == NET_RULE_RANGE);
    probe_host(r, &any, false);
    probe_host(r, &any, true);
}

static void add_displacers(struct pass *p, struct reach *r, const struct net_rules *hosts)
{
    static const struct scope no_requests;

    for (size_t i = 0; i < hosts->len; i++) {
        struct net_rule rule = hosts->items[i];
        rule.scope = &no_requests;
        rule.origin.layer = LAYER_POLICY_FLAG;
        push(p, p->arena, &r->from.allow, rule);
        push(p, p->arena, &r->to.allow, rule);
    }
}

static void add_code_host(struct pass *p, struct reach *r, const struct node *list)
{
    const struct node *items;
    struct net_rule rule;
    struct error err;

    for (size_t i = 0, len = node_items(list, &items); i < len; i++) {
        const struct node *host = node_child(&items[i], "host");
        bool plain = host && host->kind == NODE_TEXT &&
                     net_rule_parse(p->arena, slice_of(host->text), &rule, &err) == 0;
        if (!plain) /* it has a blank in it */
            rule = (struct net_rule){ NET_RULE_ANY, .first_port = 1, .last_port = UINT16_MAX, .text = "*" };
        add_displacers(p, r, &(struct net_rules){ &rule, 1 });
    }
}

/* A secret that is bound, or a repository that is found, adds request rules when a run starts. They displace
 * the bare entries, so that what these seemed to cover is not covered. Returns whether there are any. */
static bool add_later_rules(struct pass *p, struct reach *r)
{
    const struct entries *code_hosts = &p->from->keys[KEY_GIT_HOSTS];
    size_t before = r->from.allow.len;
    const struct secret *s;

    for (size_t at = 0; (s = policy_next_secret(p->from, &at));) {
        if (s->allow)
            add_displacers(p, r, &s->hosts);
        if (s->allow && s->login)
            add_displacers(p, r, &s->login->endpoint);
    }
    for (size_t i = 0; i < code_hosts->len; i++) {
        add_code_host(p, r, node_child(code_hosts->items[i].node, "allow"));
        add_code_host(p, r, node_child(code_hosts->items[i].node, "default_branch"));
    }
    return r->from.allow.len > before;
}

static int network_of(const struct policy *p, struct net_policy *ret, struct error *err)
{
    struct policy whole = { p->arena };

    if (policy_merge(&whole, p, err) < 0 ||
        (policy_choice(p, KEY_PRESET)->number == NET_BALANCED && preset_add_balanced(&whole, err) < 0) ||
        policy_network(&whole, ret, err) < 0)
        return err->code;
    ret->asks = false; /* `unlisted` has a rule of its own */
    return 0;
}

void compare_reach(struct pass *p, enum key key)
{
    struct reach r = { p };
    struct error err;

    (void)key;
    if (network_of(p->from, &r.from, &err) < 0 || network_of(p->to, &r.to, &err) < 0) {
        p->failure = err.code;
        return;
    }
    r.dials_addresses = r.to.preset == NET_OPEN;
    for (size_t i = 0; i < r.to.allow.len; i++)
        r.dials_addresses |= !r.to.allow.items[i].name;
    probe_hosts(&r);
    if (r.from.preset != NET_NONE && add_later_rules(p, &r))
        probe_hosts(&r);
}
