#include "policy/request/decide.h"

#include "base/text.h"
#include "policy/managed/managed.h"
#include "policy/managed/network.h"
#include "policy/request/hearing.h"
#include "policy/shipped.h"
#include "policy/shortlist.h"
#include "proto/url.h"

#define SAY(field, ...) text_format(field, sizeof(field), __VA_ARGS__)
#define JOIN(field, ...) TEXT_JOIN(field, sizeof(field), __VA_ARGS__)

enum { TARGET_BYTES = sizeof((struct decision){ 0 }.target) };

/* An entry that is only audited lets everything pass, but displaces nothing, so it cannot widen another. */
static enum standing standing_of(const struct net_rule *rule, bool audited_too)
{
    if (rule->audit && !audited_too)
        return UNRESTRICTED;
    if (net_rule_is_preset(rule))
        return rule->scope ? PRESET_RULES : UNRESTRICTED;
    return rule->scope ? OWN_RULES : OWN_BARE;
}

struct view view_of(const struct net_policy *p, const struct net_target *t, bool audited_too)
{
    struct view v = { p, t, audited_too, p->preset == NET_OPEN ? OWN_BARE : UNRESTRICTED };
    struct shortlist near = shortlist_for(&p->allow, t);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        enum standing s = standing_of(rule, audited_too);
        if ((s < v.standing || (s == v.standing && !v.first)) && net_rule_covers(rule, t)) {
            v.standing = s;
            v.first = rule;
        }
    }

    /* A web server that only a permissive run reaches has no request allowed, so that each is recorded. */
    if (v.standing == UNRESTRICTED && !v.first && (t->port == 80 || t->port == 443) && net_is_lenient(p, t) &&
        !net_target_is_loopback(t))
        v.standing = OWN_RULES;
    return v;
}

bool view_is_restricted(const struct view *v)
{
    return v->standing == OWN_RULES || v->standing == PRESET_RULES;
}

const struct scope *view_scope(const struct view *v, const struct net_rule *rule)
{
    bool counts =
        rule->deny ? v->audited_too || !rule->audit : standing_of(rule, v->audited_too) == v->standing;

    if (!rule->scope || !counts || !net_rule_covers(rule, v->target))
        return NULL;
    return rule->deny && net_deny_is_lifted(v->policy, rule, v->target) ? NULL : rule->scope;
}

static const char *clip(struct slice s, char out[TARGET_BYTES])
{
    size_t n = s.len < TARGET_BYTES ? s.len : TARGET_BYTES - 1;

    if (n > 0)
        memcpy(out, s.ptr, n);
    out[n] = '\0';
    return out;
}

void request_describe(const struct net_target *t, bool secure, const struct http_head *h, struct decision *d)
{
    char address[ADDR_TEXT_MAX], port[8] = "", method[TARGET_BYTES], path_text[TARGET_BYTES];
    bool brackets = !*t->name && t->address.family == AF_INET6;
    struct slice path, query;

    url_split(h->target, &path, &query);
    if (t->port != (secure ? 443 : 80))
        SAY(port, ":%u", t->port);
    program_blame(&t->program, d);
    JOIN(d->kind, "request");
    JOIN(d->target, clip(h->method, method), secure ? " https://" : " http://", brackets ? "[" : "",
         *t->name ? t->name : addr_text(&t->address, address), brackets ? "]" : "", port,
         clip(path, path_text));
}

bool request_rules_apply(const struct net_policy *p, const struct net_target *t)
{
    struct view v = view_of(p, t, true);
    struct shortlist near = shortlist_for(&p->deny, t);

    if (net_target_is_loopback(t))
        return false;
    for (const struct net_rule *rule; (rule = shortlist_next(&near));)
        if (view_scope(&v, rule))
            return true;
    return view_is_restricted(&v) || ceilings_judge_requests(&p->ceilings, t);
}

/* The reason is the act, or else the request, and then `why`. */
static void refuse(struct hearing *h, const struct protocol *protocol, const struct act *act, const char *why)
{
    AUTO_BUF text = BUF_INIT(PHRASE_MAX);

    if (act)
        protocol->describe(act, &text);
    else
        route_describe(&h->reading, &text);
    SAY(h->verdict->decision.reason, "%.400s %s", text.failure ? "this request" : buf_text(&text), why);
    h->verdict->dialect = protocol ? protocol->dialect : DIALECT_HTTP;
}

static void refuse_unreadable(struct hearing *h, const struct protocol *protocol, const struct error *fault)
{
    SAY(h->verdict->decision.reason, "the %s rule cannot check this request: %.500s", protocol->title,
        fault->text);
    h->verdict->dialect = protocol->dialect;
}

void hearing_cite(struct hearing *h, const struct net_rule *rule, const char *part)
{
    char where[ORIGIN_TEXT_MAX], programs[PROGRAMS_TEXT_MAX];
    const struct net_policy *p = h->view.policy;

    if (!rule)
        SAY(h->verdict->decision.rule, "preset %s (%s)", net_preset_name(p->preset),
            origin_text(p->preset_origin, where));
    else
        JOIN(h->verdict->decision.rule, rule->deny ? "deny " : "allow ", rule->text,
             program_list_text(rule, programs), part ? ": " : "", part ? part : "", " (",
             origin_text(rule->origin, where), ")");
}

int hearing_sort_failure(struct hearing *h, int status, const struct error *fault, struct error *err)
{
    h->body_matters |= status == -ENODATA;
    if (status >= 0 || status == -ENODATA || status == -EBADMSG)
        return 0;
    *err = *fault;
    return status;
}

int hearing_acts(struct hearing *h, const struct protocol *protocol, const struct findings **ret,
                 struct error *err)
{
    struct findings *f = &h->findings[protocol->dialect];

    if (!f->made)
        f->status = protocol->read(&h->reading, &f->acts, &f->fault);
    f->made = true;
    *ret = f;
    return hearing_sort_failure(h, f->status, &f->fault, err);
}

/* This and those that follow return 1 for yes and 0 for no. */
static int clause_denies(struct hearing *h, const struct clause *c, struct error *err)
{
    const struct findings *f;
    struct error fault;
    int watched = clause_watches(c, &h->reading, &fault);

    if (hearing_sort_failure(h, watched, &fault, err) < 0)
        return err->code;
    if (watched == -EBADMSG)
        refuse_unreadable(h, c->protocol, &fault);
    if (watched <= 0)
        return watched == -EBADMSG;

    if (hearing_acts(h, c->protocol, &f, err) < 0)
        return err->code;
    if (f->status == -EBADMSG) {
        refuse_unreadable(h, c->protocol, &f->fault);
        return 1;
    }
    for (size_t i = 0; i < f->acts.len; i++) {
        if (c->protocol->matches(c, &f->acts.items[i])) {
            refuse(h, c->protocol, &f->acts.items[i], "is on the deny list");
            return 1;
        }
    }
    return 0;
}

static void blame_deny(struct hearing *h, const struct net_rule *rule, const char *part, bool lacks_path)
{
    char where[ORIGIN_TEXT_MAX];

    hearing_cite(h, rule, part);
    if (rule->origin.layer == LAYER_MANAGED)
        managed_claim(&rule->origin, &h->verdict->decision);
    else if (rule->guards_default_branch)
        SAY(h->verdict->decision.cure, "--push-default-branch");
    else
        SAY(h->verdict->decision.cure, "remove `%s` from the entry for %s in network.deny (%s)%s", part,
            rule->text, origin_text(rule->origin, where),
            lacks_path ? ", or confine it to its endpoint with `path`" : "");
}

static int entry_denies(struct hearing *h, const struct net_rule *rule, struct error *err)
{
    const struct scope *s = view_scope(&h->view, rule);
    bool unclear = h->reading.path_ambiguity || h->reading.method_is_overridden;

    for (size_t i = 0; s && i < s->routes.len; i++) {
        if (route_denies(&s->routes.items[i], &h->reading)) {
            refuse(h, NULL, NULL, unclear ? "could be one that is on the deny list" : "is on the deny list");
            blame_deny(h, rule, s->routes.items[i].text, false);
            return 1;
        }
    }
    for (size_t i = 0; s && i < s->clauses.len; i++) {
        const struct clause *c = &s->clauses.items[i];
        int denies = clause_denies(h, c, err);
        if (denies > 0)
            blame_deny(h, rule, c->protocol->key, c->paths_are_usual && !clause_reaches(c, &h->reading));
        if (denies != 0)
            return denies;
    }
    return 0;
}

static bool routes_allow(struct hearing *h)
{
    struct shortlist near = shortlist_for(&h->view.policy->allow, h->view.target);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        const struct scope *s = view_scope(&h->view, rule);
        const struct route *route = s ? scope_find_route(s, &h->reading) : NULL;
        if (route) {
            hearing_cite(h, rule, route->text);
            return true;
        }
    }
    return false;
}

/* The first entry whose clause for the protocol is reached and, if there is an act, allows it. */
static const struct net_rule *find_clause(const struct hearing *h, const struct protocol *protocol,
                                          const struct act *act)
{
    struct shortlist near = shortlist_for(&h->view.policy->allow, h->view.target);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        const struct scope *s = view_scope(&h->view, rule);
        const struct clause *c = s ? scope_clause(s, protocol) : NULL;
        if (c && clause_reaches(c, &h->reading) && (!act || protocol->matches(c, act)))
            return rule;
    }
    return NULL;
}

/* `rules` is the rest of a new entry, after its host. */
static void suggest(struct hearing *h, const struct buf *rules)
{
    char host[TARGET_TEXT_MAX];
    struct decision *d = &h->verdict->decision;
    bool by_preset = h->view.standing == PRESET_RULES;

    net_target_as_rule(h->view.target, host);
    if (rules->failure ||
        !SAY(d->cure, "add `{host: \"%s\"%s}` to network.allow%s%s", host, buf_text(rules),
             by_preset ? " (it replaces the preset's rules for this host), or --allow " : "",
             by_preset ? host : ""))
        SAY(d->cure, "add a rule for it to the entry for %s in network.allow", host);
    if (by_preset)
        shipped_suggest(h->view.policy, h->view.target, d);
}

static void suggest_route(struct hearing *h)
{
    AUTO_BUF item = BUF_INIT(PHRASE_MAX);
    AUTO_BUF rules = BUF_INIT(PHRASE_MAX);

    route_suggest(&h->reading, &item);
    buf_printf(&rules, ", requests: [\"%s\"]", buf_text(&item));
    suggest(h, item.failure ? &item : &rules);
}

static void suggest_clause(struct hearing *h, const struct protocol *protocol, const struct acts *refused)
{
    const struct net_rule *rule = find_clause(h, protocol, NULL);
    AUTO_BUF keys = BUF_INIT(PHRASE_MAX);
    AUTO_BUF rules = BUF_INIT(PHRASE_MAX);

    if (rule && protocol->usual_paths && !scope_clause(rule->scope, protocol)->paths_are_usual) {
        buf_add_text(&keys, ", path: \"");
        route_suggest_path(&h->reading, &keys);
        buf_add_text(&keys, "\"");
    }
    protocol->suggest(refused, &keys);

    struct slice text = buf_slice(&keys);
    slice_skip(&text, ", ");
    buf_printf(&rules, ", %s: {%.*s}", protocol->key, SLICE_ARGS(text));
    suggest(h, keys.failure ? &keys : &rules);
}

/* A refusal is explained in the verdict. */
static int clauses_allow(struct hearing *h, const struct protocol *protocol, struct error *err)
{
    const struct net_rule *rule = find_clause(h, protocol, NULL);
    struct acts refused = { 0 };
    const struct findings *f;

    if (hearing_acts(h, protocol, &f, err) < 0)
        return err->code;
    hearing_cite(h, rule ? rule : h->view.first, rule ? protocol->key : NULL);
    if (f->status == -EBADMSG) {
        refuse_unreadable(h, protocol, &f->fault);
        suggest_route(h);
        return 0;
    }
    for (size_t i = 0; i < f->acts.len; i++) {
        rule = find_clause(h, protocol, &f->acts.items[i]);
        if (!rule && acts_add(h->reading.arena, &refused, f->acts.items[i], err) < 0)
            return err->code;
    }
    if (refused.len == 0) {
        hearing_cite(h, rule, protocol->key);
        h->verdict->allowed_as = protocol->dialect;
        return rule != NULL;
    }
    refuse(h, protocol, &refused.items[0], "is not allowed");
    suggest_clause(h, protocol, &refused);
    return 0;
}

static int entries_allow(struct hearing *h, struct error *err)
{
    bool explained = false;

    if (!view_is_restricted(&h->view)) {
        hearing_cite(h, h->view.first, NULL);
        return 1;
    }
    if (routes_allow(h))
        return 1;
    for (const struct protocol *const *p = protocols; *p; p++) {
        if (!find_clause(h, *p, NULL) || !(*p)->concerns(&h->reading, false))
            continue;
        int allowed = clauses_allow(h, *p, err);
        if (allowed != 0)
            return allowed;
        explained = true;
    }
    if (explained)
        return 0;

    /* git is known by its paths alone, and what it lacks is best said in its own terms. */
    if (!h->reading.path_ambiguity && protocol_git.concerns(&h->reading, false))
        return clauses_allow(h, &protocol_git, err);
    hearing_cite(h, h->view.first, NULL);
    refuse(h, NULL, NULL, "is not allowed");
    suggest_route(h);
    return 0;
}

static int hear(struct hearing *h, struct view view, struct request_verdict *ret, struct error *err)
{
    const struct net_request *q = h->reading.request;
    struct decision *d = &ret->decision;

    h->view = view;
    h->verdict = ret;
    *ret = (struct request_verdict){ 0 };
    request_describe(q->target, q->secure, q->head, d);

    struct shortlist near = shortlist_for(&view.policy->deny, view.target);
    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        int denies = entry_denies(h, rule, err);
        if (denies != 0)
            return denies < 0 ? denies : 0;
    }

    int allowed = entries_allow(h, err);
    if (allowed == 0 && net_is_lenient(view.policy, q->target))
        d->allow = d->audited = true;
    if (allowed <= 0)
        return allowed;
    d->allow = true;
    *d->cure = '\0';
    JOIN(d->reason, h->body_matters ? "as far as its method and URL go; its body will be checked too" : "");
    return hearing_ask(h, err);
}

static bool any_audited(const struct net_rules *rules, const struct net_target *t)
{
    struct shortlist near = shortlist_for(rules, t);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));)
        if (rule->audit && rule->scope && net_rule_covers(rule, t))
            return true;
    return false;
}

/* `ret` holds what is enforced. Where the audited entries would have it otherwise, it comes to say so. */
static int audit(struct hearing *h, struct request_verdict *ret, struct error *err)
{
    struct request_verdict tried;

    if (hear(h, view_of(h->view.policy, h->view.target, true), &tried, err) < 0)
        return err->code;
    if (ret->decision.allow && !tried.decision.allow) {
        ret->decision = tried.decision;
        ret->decision.allow = ret->decision.audited = true;
        ret->decision.askable = ASK_NEVER;
    } else if (!ret->decision.allow && tried.decision.allow) {
        SAY(ret->decision.cure, "remove `audit: true` from %.560s", tried.decision.rule);
    }
    return 0;
}

int request_decide(const struct net_policy *p, const struct net_request *q, struct request_verdict *ret,
                   struct error *err)
{
    int status = ceilings_deny_request(&p->ceilings, q, ret, err);
    if (status != 0)
        return status < 0 ? status : 0;

    AUTO(arena) a = arena_new();
    struct hearing h = { 0 };

    if (!a)
        return error_nomem(err);
    status = reading_start(a, q, &h.reading, err);
    if (status == 0)
        status = hear(&h, view_of(p, q->target, false), ret, err);
    if (status == 0 && (any_audited(&p->allow, q->target) || any_audited(&p->deny, q->target)))
        status = audit(&h, ret, err);
    reading_end(&h.reading);
    return status;
}
