/* What takes away from the network. To drop it counts even where the file allows nothing that it denied,
 * since it binds the other layers too. */
#include "policy/compare/pass.h"

#include "policy/history/rule.h"
#include "policy/request/scope.h"

static bool covers_ports(const struct net_rule *wide, const struct net_rule *r)
{
    return wide->first_port == 0 || (wide->first_port <= (r->first_port ? r->first_port : 1) &&
                                     wide->last_port >= (r->first_port ? r->last_port : UINT16_MAX));
}

/* Whether `to` denies that route or clause of the entry; with neither, all that the entry is about. */
static bool is_denied(struct pass *p, const struct net_rule *r, const struct route *route,
                      const struct clause *clause)
{
    const struct entries *all = &p->to->keys[KEY_DENY];

    for (size_t i = 0; i < all->len && pass_step(p, 1); i++) {
        const struct net_rule *wide = all->items[i].rule;
        const struct scope *s = wide->scope;
        if (wide->audit || !net_rule_has_hosts_of(wide, r) || !covers_ports(wide, r) ||
            !net_rule_has_programs_of(wide, r))
            continue;
        if (!s || (clause && clause_covers(scope_clause(s, clause->protocol), clause)))
            return true;
        for (size_t k = 0; route && k < s->routes.len && pass_step(p, 1); k++)
            if (route_covers(&s->routes.items[k], route, true))
                return true;
    }
    return false;
}

void compare_denials(struct pass *p, enum key key)
{
    for (size_t i = 0; i < p->from->keys[key].len; i++) {
        const struct entry *e = &p->from->keys[key].items[i];
        const struct scope *s = e->rule->scope;
        char programs[PROGRAMS_TEXT_MAX];

        if (e->rule->audit)
            continue;
        program_list_text(e->rule, programs);
        if (!s && !is_denied(p, e->rule, NULL, NULL))
            pass_gain(p, key, e->origin, "%s%s is not denied", e->text, programs);
        for (size_t k = 0; s && k < s->routes.len; k++)
            if (!is_denied(p, e->rule, &s->routes.items[k], NULL))
                pass_gain(p, key, e->origin, "%s%s: %s is not denied", e->text, programs,
                          s->routes.items[k].text);
        for (size_t k = 0; s && k < s->clauses.len; k++)
            if (!is_denied(p, e->rule, NULL, &s->clauses.items[k]))
                pass_gain(p, key, e->origin, "%s%s: %s is not denied", e->text, programs,
                          pass_spell_clause(p, e->rule, &s->clauses.items[k]));
    }
}

static bool is_as_strict(const struct history_rule *new, const struct history_rule *old)
{
    if (new->kind != old->kind ||
        !node_same(node_child(new->node, "match"), node_child(old->node, "match")) ||
        (new->except.len > 0 && !node_same(node_child(new->node, "except"), node_child(old->node, "except"))))
        return false;
    if (new->kind == AT_MOST)
        return new->of_bytes == old->of_bytes &&new->limit <= old->limit &&new->window_ms >= old->window_ms;

    int64_t now = new->window_ms ? new->window_ms : INT64_MAX,
            before = old->window_ms ? old->window_ms : INT64_MAX;
    return text_is(new->cause.text, old->cause.text) && new->unchanged >= old->unchanged &&
           (new->kind == ONLY_AFTER ? now <= before : now >= before);
}

void compare_rules(struct pass *p, enum key key)
{
    for (size_t i = 0; i < p->from->keys[key].len; i++) {
        const struct entry *e = &p->from->keys[key].items[i];
        bool kept = false;
        for (size_t k = 0; !kept && k < p->to->keys[key].len && pass_step(p, 1); k++)
            kept = is_as_strict(p->to->keys[key].items[k].detail, e->detail);
        if (!kept)
            pass_gain(p, key, e->origin, "%s does not hold", pass_spell(p, key, e));
    }
}
