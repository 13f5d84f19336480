#include "policy/managed/network.h"

#include "base/text.h"
#include "policy/address_class.h"
#include "policy/managed/managed.h"

static int add_ceiling(struct arena *a, const struct ceiling *from, enum key key, struct origin origin,
                       struct net_ceilings *all, struct error *err)
{
    const struct entries *preset = &from->policy.keys[KEY_PRESET];
    struct net_ceiling *c = LIST_PUSH(a, all);
    bool open = preset->len > 0 && preset->items[0].number == NET_OPEN;
    struct policy part;

    if (!c)
        return error_nomem(err);
    *c = (struct net_ceiling){ key, origin };
    if (policy_defaults(a, &part, err) < 0 ||
        policy_add(&part, KEY_PRESET, (struct entry){ open ? "open" : "locked", .origin = origin }, err) < 0)
        return err->code;
    if (key != KEY_PRESET)
        part.keys[key] = from->policy.keys[key];
    return policy_network(&part, &c->most, err);
}

int ceilings_collect(struct arena *a, const struct managed *m, struct net_ceilings *ret, struct error *err)
{
    static const enum key lists[] = { KEY_ALLOW, KEY_HOST_PORTS, KEY_PUBLISH };

    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct ceiling *c = &m->ceilings.items[i];
        const struct entries *preset = &c->policy.keys[KEY_PRESET];

        if (preset->len > 0 && add_ceiling(a, c, KEY_PRESET, preset->items[0].origin, ret, err) < 0)
            return err->code;
        for (size_t k = 0; k < COUNT(lists); k++)
            if (c->bounds[lists[k]].origin.file &&
                add_ceiling(a, c, lists[k], c->bounds[lists[k]].origin, ret, err) < 0)
                return err->code;
    }
    return 0;
}

void ceilings_encode(const struct net_ceilings *all, struct buf *out)
{
    buf_add_uint(out, 4, (uint32_t)all->len);
    for (size_t i = 0; i < all->len; i++) {
        AUTO_BUF most = BUF_INIT(out->max);

        net_policy_encode(&all->items[i].most, &most);
        buf_add_uint(out, 1, all->items[i].key);
        origin_encode(all->items[i].origin, out);
        buf_add_counted(out, 4, buf_slice(&most));
        if (most.failure)
            out->failure = most.failure;
    }
}

int ceilings_decode(struct arena *a, struct slice *in, struct net_ceilings *ret, struct error *err)
{
    uint32_t count, key, nested;
    struct slice most;
    bool ok = slice_take_uint(in, 4, &count);

    while (ok && ret->len < count) {
        struct net_ceiling *c = LIST_PUSH(a, ret);
        if (!c)
            return error_nomem(err);
        ok = slice_take_uint(in, 1, &key) && key < KEYS && origin_decode(a, in, &c->origin, err) == 0 &&
             c->origin.file && slice_take_counted(in, 4, &most);

        /* A policy's ceilings come first. A ceiling has none, which bounds the recursion. */
        ok = ok && slice_take_uint(&(struct slice){ most.ptr, most.len }, 4, &nested) && nested == 0;
        if (ok && net_policy_decode(a, most, &c->most, err) < 0)
            return err->code;
        c->key = ok ? key : KEYS;
    }
    return ok ? 0 : error_set(err, -EBADMSG, "a malformed ceiling arrived");
}

static void deny(const struct net_ceiling *c, struct decision *d)
{
    char key[KEY_TEXT_MAX];

    managed_deny(&c->origin, key_text(&policy_keys[c->key], key), d);
}

/* For a denial whose own reason is worth keeping. */
static void deny_because(const struct net_ceiling *c, struct decision *d)
{
    struct decision own = *d;

    deny(c, d);
    memcpy(d->reason, own.reason, sizeof d->reason);
    managed_claim(&c->origin, d);
}

static bool lists_hosts(const struct net_ceilings *all, const char *file)
{
    for (size_t i = 0; i < all->len; i++)
        if (all->items[i].key == KEY_ALLOW && text_is(all->items[i].origin.file, file))
            return true;
    return false;
}

/* Any name can be made to lead to the loopback. A file that lists hosts has judged that name itself. */
static bool is_unlisted_port_by_name(const struct net_ceilings *all, const struct net_ceiling *c,
                                     const struct net_target *t)
{
    return c->key == KEY_HOST_PORTS && t->has_address && address_class(&t->address) == ADDRESS_LOOPBACK &&
           !net_ports_have(&c->most.host_ports, t->port) && !lists_hosts(all, c->origin.file);
}

bool ceilings_allow(const struct net_ceilings *all, const struct net_target *t, struct decision *d)
{
    for (size_t i = 0; i < all->len; i++) {
        const struct net_ceiling *c = &all->items[i];
        struct net_target unapproved = *t;
        struct decision own;

        if (is_unlisted_port_by_name(all, c, t)) {
            deny(c, d);
            return false;
        }
        unapproved.approved = false;
        if (c->key != (net_target_is_loopback(t) ? KEY_HOST_PORTS : KEY_ALLOW) ||
            net_decide(&c->most, &unapproved, &own))
            continue;
        *d = own;
        (*t->name && t->has_address && c->key == KEY_ALLOW ? deny_because : deny)(c, d);
        return false;
    }
    return true;
}

bool ceilings_allow_tls_name(const struct net_ceilings *all, const struct net_target *t, struct slice name,
                             struct decision *d)
{
    for (size_t i = 0; i < all->len; i++) {
        if (all->items[i].key == KEY_ALLOW && !net_decide_tls_name(&all->items[i].most, t, name, d)) {
            deny_because(&all->items[i], d);
            return false;
        }
    }
    return true;
}

static bool judges_requests(const struct net_ceiling *c, const struct net_target *t)
{
    return c->key == KEY_ALLOW && request_rules_apply(&c->most, t);
}

bool ceilings_judge_requests(const struct net_ceilings *all, const struct net_target *t)
{
    for (size_t i = 0; i < all->len; i++)
        if (judges_requests(&all->items[i], t))
            return true;
    return false;
}

int ceilings_deny_request(const struct net_ceilings *all, const struct net_request *q,
                          struct request_verdict *ret, struct error *err)
{
    for (size_t i = 0; i < all->len; i++) {
        const struct net_ceiling *c = &all->items[i];
        if (!judges_requests(c, q->target))
            continue;

        int status = request_decide(&c->most, q, ret, err);
        if (status < 0)
            return status;
        if (!ret->decision.allow) {
            deny_because(c, &ret->decision);
            return 1;
        }
    }
    return 0;
}

const struct origin *ceilings_forbid_port(const struct net_ceilings *all, enum key key, uint16_t port)
{
    for (size_t i = 0; i < all->len; i++) {
        const struct net_ceiling *c = &all->items[i];
        if (c->key == key &&
            !net_ports_have(key == KEY_PUBLISH ? &c->most.publish : &c->most.host_ports, port))
            return &c->origin;
    }
    return NULL;
}

/* If two rules share anything, one of them has the other's first port, and one the other's hosts. */
static bool has_a_port_of(const struct net_rule *a, const struct net_rule *b)
{
    return b->first_port ? net_rule_has_port(a, b->first_port)
                         : net_rule_has_port(a, 80) || net_rule_has_port(a, 443);
}

static bool overlap(const struct net_rule *a, const struct net_rule *b)
{
    return (net_rule_has_hosts_of(a, b) || net_rule_has_hosts_of(b, a)) &&
           (has_a_port_of(a, b) || has_a_port_of(b, a));
}

const struct origin *ceilings_forbid_rule(const struct net_ceilings *all, const struct net_rule *rule)
{
    for (size_t i = 0; i < all->len; i++) {
        const struct net_ceiling *c = &all->items[i];
        bool shared = c->key != KEY_ALLOW || c->most.preset == NET_OPEN;
        for (size_t k = 0; !shared && k < c->most.allow.len; k++)
            shared = overlap(&c->most.allow.items[k], rule);
        if (!shared)
            return &c->origin;
    }
    return NULL;
}

const struct origin *ceilings_forbid_wildcard(const struct net_ceilings *all, const struct net_rule *rule)
{
    bool is_wildcard = rule->kind == NET_RULE_ANY || (rule->kind == NET_RULE_RANGE && rule->range.bits == 0);

    for (size_t i = 0; is_wildcard && i < all->len; i++)
        if (all->items[i].key == KEY_PRESET && all->items[i].most.preset != NET_OPEN)
            return &all->items[i].origin;
    return NULL;
}
