#include "policy/history/deed.h"

#include "policy/request/scope.h"

enum { SSH_PORT = 22 };

struct tally {
    uint32_t maybe, surely;
    bool unreadable, follows;
};

static bool covers(const struct net_rules *hosts, const struct net_target *t)
{
    struct net_target named = *t;

    if (net_target_is_loopback(t))
        TEXT_JOIN(named.name, sizeof named.name, "localhost");
    for (size_t i = 0; i < hosts->len; i++)
        if (net_rule_covers(&hosts->items[i], &named))
            return true;
    return false;
}

static bool is_about(const struct history_rule *rule, const struct happening *h, const struct net_target *t)
{
    return covers(&h->hosts, t) && !(h == &rule->match && covers(&rule->except, t));
}

static void add(const struct history_rules *rules, size_t n, const struct happening *h, struct tally t,
                struct deed *d)
{
    const struct history_rule *rule = &rules->items[n];
    uint64_t bit = UINT64_C(1) << n;

    if (h == &rule->cause) {
        d->causes |= (rule->kind == ONLY_AFTER ? t.surely : t.maybe) > 0 ? bit : 0;
    } else if (t.maybe > 0) {
        d->matches |= bit;
        d->uncountable |= t.unreadable ? bit : 0;
        d->sequels |= t.follows ? bit : 0;
        d->times[n] += t.maybe;
    }
}

/* The requests of SSH cannot be read, and any of them may be a push. */
static struct tally tally_connection(const struct happening *h, const struct net_target *t)
{
    if (!h->scope)
        return (struct tally){ 1, 1 };
    return (struct tally){ t->port == SSH_PORT && scope_clause(h->scope, &protocol_git) };
}

void deed_of_connection(const struct history_rules *rules, const struct net_target *t, struct deed *d)
{
    for (size_t n = 0; n < rules->len; n++) {
        const struct history_rule *rule = &rules->items[n];
        const struct happening *both[] = { &rule->match, &rule->cause };
        for (size_t i = 0; i < COUNT(both); i++)
            if (is_about(rule, both[i], t))
                add(rules, n, both[i], tally_connection(both[i], t), d);
    }
}

static bool reads_requests(const struct history_rule *rule, const struct happening *h,
                           const struct net_target *t)
{
    return h->scope && t->port != SSH_PORT && !net_target_is_loopback(t) && is_about(rule, h, t);
}

bool deed_needs_requests(const struct history_rules *rules, const struct net_target *t)
{
    for (size_t n = 0; n < rules->len; n++) {
        const struct history_rule *rule = &rules->items[n];
        if (reads_requests(rule, &rule->match, t) || reads_requests(rule, &rule->cause, t))
            return true;
    }
    return false;
}

/* git takes several requests for one push or fetch, and one request for several refs. */
static bool is_gits_main_request(const struct reading *r, const struct act *act)
{
    return text_is(act->verb, "fetch") ? text_ends(r->path.divided, "/info/refs") : act->object.len > 0;
}

/* The clause errs as a deny rule does. This is whether it would have allowed the act too. */
static bool surely_matches(const struct clause *c, const struct reading *r, const struct act *act)
{
    struct clause narrow = *c;

    narrow.deny = false;
    return (!r || c->paths_are_usual || clause_reaches(c, r)) && c->protocol->matches(&narrow, act);
}

static int tally_clause(const struct clause *c, struct reading *r, struct tally *t, uint32_t *times,
                        struct error *err)
{
    struct acts acts = { 0 };
    uint32_t counted = 0;
    int status = clause_watches(c, r, err);

    if (status > 0)
        status = c->protocol->read(r, &acts, err);
    if (status == -EBADMSG)
        t->maybe = t->unreadable = true;
    else if (status < 0 && status != -ENODATA)
        return status;

    for (size_t i = 0; status != -EBADMSG && i < acts.len; i++) {
        const struct act *act = &acts.items[i];
        bool is_git = c->protocol == &protocol_git;

        if (!c->protocol->matches(c, act))
            continue;
        t->maybe = 1;
        if (is_git && !is_gits_main_request(r, act)) {
            t->follows = text_is(act->verb, "fetch");
            continue;
        }
        counted = is_git ? 1 : counted + 1;
        t->surely |= surely_matches(c, r, act);
    }
    *times += counted;
    return 0;
}

static int add_request(const struct history_rules *rules, size_t n, const struct happening *h,
                       struct reading *r, struct deed *d, struct error *err)
{
    struct tally t = { 0 };
    uint32_t times = 0, before = d->times[n];

    for (size_t i = 0; i < h->scope->routes.len; i++) {
        t.maybe |= route_denies(&h->scope->routes.items[i], r);
        t.surely |= route_allows(&h->scope->routes.items[i], r);
        times = t.maybe;
    }
    for (size_t i = 0; i < h->scope->clauses.len; i++) {
        const struct clause *c = &h->scope->clauses.items[i];
        uint32_t was = t.maybe;
        if (tally_clause(c, r, &t, &times, err) < 0)
            return err->code;
        d->dialect = t.maybe > was ? c->protocol->dialect : d->dialect;
    }
    add(rules, n, h, t, d);
    if (h == &rules->items[n].match)
        d->times[n] = before + times;
    return 0;
}

int deed_of_request(const struct history_rules *rules, const struct net_request *q, struct deed *d,
                    struct error *err)
{
    struct reading r = { 0 };

    if (!deed_needs_requests(rules, q->target))
        return 0;

    AUTO(arena) a = arena_new();
    int status = a ? reading_start(a, q, &r, err) : error_nomem(err);
    for (size_t n = 0; n < rules->len; n++) {
        const struct history_rule *rule = &rules->items[n];
        const struct happening *both[] = { &rule->match, &rule->cause };
        for (size_t i = 0; status == 0 && i < COUNT(both); i++)
            if (reads_requests(rule, both[i], q->target))
                status = add_request(rules, n, both[i], &r, d, err);
    }
    reading_end(&r);
    return status;
}

void deed_of_local_call(const struct history_rules *rules, const struct act *call, struct deed *d)
{
    for (size_t n = 0; n < rules->len; n++) {
        const struct happening *both[] = { &rules->items[n].match, &rules->items[n].cause };
        for (size_t i = 0; i < COUNT(both); i++) {
            const struct clause *c =
                both[i]->any_host && both[i]->scope ? scope_clause(both[i]->scope, &protocol_mcp) : NULL;
            if (c && protocol_mcp.matches(c, call))
                add(rules, n, both[i], (struct tally){ 1, surely_matches(c, NULL, call) }, d);
        }
    }
}

void deed_of_check(const struct history_rules *rules, const char *name, struct deed *d)
{
    for (size_t n = 0; n < rules->len; n++)
        if (rules->items[n].match.check && text_is(rules->items[n].match.check, name))
            add(rules, n, &rules->items[n].match, (struct tally){ 1, 1 }, d);
}
