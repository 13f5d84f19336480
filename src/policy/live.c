#include "policy/live.h"

#include "policy/decide.h"
#include "policy/document.h"
#include "policy/managed/managed.h"
#include "policy/managed/network.h"
#include "policy/policy.h"

int live_rule_parse(struct arena *a, struct slice text, bool deny, unsigned order, struct net_rule *ret,
                    struct error *err)
{
    struct entry e = { .text = arena_copy(a, slice_trim(text)), .origin = { LAYER_LIVE, NULL, order } };
    enum key key = deny ? KEY_DENY : KEY_ALLOW;
    struct node *node = arena_alloc(a, sizeof *node);
    struct policy scratch = { a };

    if (!e.text || !node)
        return error_nomem(err);
    if (*e.text == '{' || *e.text == '"' || strstr(e.text, ": ")) {
        if (document_parse(a, "the rule", slice_of(e.text), node, err) < 0 ||
            (node->kind != NODE_MAP && node_expect_text(node, "a rule", err) < 0))
            return err->code;
        e.node = node->kind == NODE_MAP ? node : NULL;
        e.text = e.node ? "" : node->text;
    }
    if (policy_add(&scratch, key, e, err) < 0)
        return err->code;
    *ret = *scratch.keys[key].items[0].rule;
    return 0;
}

/* Of the two ends of an allow rule's ports, how many the other rule has for the same hosts. */
static int overlap(const struct net_rule *other, const struct net_rule *allow)
{
    if (other->audit || !net_rule_has_hosts_of(other, allow))
        return 0;
    return net_rule_has_port(other, allow->first_port ? allow->first_port : 80) +
           net_rule_has_port(other, allow->last_port ? allow->last_port : 443);
}

static bool is_spelt_like(const struct net_rule *a, const struct net_rule *b)
{
    AUTO_BUF first = BUF_INIT(MIB);
    AUTO_BUF second = BUF_INIT(MIB);

    if (!a->scope || !b->scope)
        return !a->scope && !b->scope && text_is(a->text, b->text) && net_rule_has_programs_of(b, a) &&
               (b->private || !a->private);
    node_show(a->node, &first);
    node_show(b->node, &second);
    return !first.failure && text_is(buf_text(&first), buf_text(&second));
}

/* Leaves out the entries of this run that are spelt like `undone`, if that is not NULL. */
static int copy_rules(struct arena *a, struct net_rules *rules, const struct net_rule *undone,
                      const struct net_rule *added, struct error *err)
{
    struct net_rules copy = { 0 };

    for (size_t i = 0; i < rules->len + (added != NULL); i++) {
        const struct net_rule *rule = i < rules->len ? &rules->items[i] : added;
        if (undone && i < rules->len && rule->origin.layer == LAYER_LIVE && is_spelt_like(rule, undone))
            continue;
        struct net_rule *slot = LIST_PUSH(a, &copy);
        if (!slot)
            return error_nomem(err);
        *slot = *rule;
    }
    *rules = copy;
    return 0;
}

static int check_against_denies(const struct net_policy *p, const struct net_rule *rule, struct buf *remark,
                                struct error *err)
{
    char where[ORIGIN_TEXT_MAX];

    for (size_t i = 0; i < p->deny.len; i++) {
        const struct net_rule *deny = &p->deny.items[i];
        bool lifted = deny->origin.layer == LAYER_LIVE && !rule->audit && !(deny->scope && rule->scope) &&
                      net_rule_has_programs_of(rule, deny);
        int ends = lifted ? 0 : overlap(deny, rule);
        bool is_void = ends == 2 && !deny->scope && !rule->audit && net_rule_has_programs_of(deny, rule);

        if (is_void && deny->origin.layer == LAYER_MANAGED)
            return managed_refuse(&deny->origin, err, "`%s`", rule->text);
        if (is_void)
            return error_set(err, -EPERM,
                             "`%s` is denied by `%s` (%s), which a run cannot lift. Remove that from "
                             "network.deny, and start anew",
                             rule->text, deny->text, origin_text(deny->origin, where));
        if (ends > 0 && remark->len == 0)
            buf_printf(remark, "the deny entry for %s (%s) still holds", deny->text,
                       origin_text(deny->origin, where));
    }
    return 0;
}

static void mention_displacement(const struct net_policy *p, const struct net_rule *rule, struct buf *remark)
{
    const struct net_rule *own = NULL, *displaced = NULL;
    char where[ORIGIN_TEXT_MAX];

    for (size_t i = 0; i < p->allow.len; i++) {
        const struct net_rule *other = &p->allow.items[i];
        if (overlap(other, rule) > 0 && net_rule_has_programs_of(other, rule))
            *(other->scope && !net_rule_is_preset(other) ? &own : &displaced) = other;
    }
    if (own && !rule->scope)
        buf_printf(remark,
                   "%s keeps its request rules (%s). To allow more there, add some, as in "
                   "'{host: \"%s\", requests: [POST /path]}'",
                   own->text, origin_text(own->origin, where), rule->text);
    else if (!own && displaced && rule->scope && !rule->audit)
        buf_printf(remark, "these request rules take the place of what allowed %s so far (%s)", rule->text,
                   origin_text(displaced->origin, where));
}

int live_rule_add(struct arena *a, struct net_policy *p, const struct net_rule *rule, struct buf *remark,
                  struct error *err)
{
    if (rule->deny)
        return copy_rules(a, &p->deny, NULL, rule, err);

    const struct origin *by = ceilings_forbid_rule(&p->ceilings, rule);
    if (by || (by = ceilings_forbid_wildcard(&p->ceilings, rule)))
        return managed_refuse(by, err, "`%s`", rule->text);

    /* One that undoes a deny of requests must not also displace the entries that allowed them. */
    size_t denies = p->deny.len;
    if (copy_rules(a, &p->deny, rule, NULL, err) < 0 || check_against_denies(p, rule, remark, err) < 0)
        return err->code;
    if (rule->scope && p->deny.len < denies) {
        buf_printf(remark, "%sthis only undoes the earlier deny", remark->len > 0 ? "; " : "");
        return 0;
    }
    if (remark->len == 0)
        mention_displacement(p, rule, remark);
    return copy_rules(a, &p->allow, rule, rule, err);
}

int live_admit(struct arena *a, struct net_policy *p, struct slice target, struct error *err)
{
    enum { BEFORE_ALL = 0 };
    struct net_rule rule;

    return live_rule_parse(a, target, false, BEFORE_ALL, &rule, err) < 0
               ? err->code
               : copy_rules(a, &p->allow, NULL, &rule, err);
}

int live_host_port(struct arena *a, struct net_policy *p, uint16_t port, bool granted, struct error *err)
{
    struct net_target t = { "localhost", port, .program = { "any other\n" } }; /* than a deny entry names */
    struct net_ports copy = { 0 };
    struct decision d;

    for (size_t i = 0; i < p->host_ports.len + granted; i++) {
        bool old = i < p->host_ports.len;
        if (old && p->host_ports.items[i].port == port)
            continue;
        struct net_port *slot = LIST_PUSH(a, &copy);
        if (!slot)
            return error_nomem(err);
        *slot = old ? p->host_ports.items[i] : (struct net_port){ port, { LAYER_LIVE } };
    }
    p->host_ports = copy;
    if (!granted)
        return 0;

    struct net_rule named = { .kind = NET_RULE_NAME };
    char text[TARGET_TEXT_MAX];
    named.text = net_target_text(&t, text);
    if (copy_rules(a, &p->deny, &named, NULL, err) < 0)
        return err->code;
    return net_decide(p, &t, &d) ? 0 : error_set(err, -EPERM, "%s stays denied by: %s", d.target, d.rule);
}
