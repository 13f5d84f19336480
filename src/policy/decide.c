#include "policy/decide.h"

#include <fnmatch.h>

#include "base/text.h"
#include "policy/address_class.h"
#include "policy/managed/managed.h"
#include "policy/managed/network.h"
#include "policy/shipped.h"
#include "policy/shortlist.h"

#define SAY(field, ...) text_format(field, sizeof(field), __VA_ARGS__)

static int parse_host(struct slice host, struct net_target *ret, struct error *err)
{
    ret->has_address = host_address_parse(host, &ret->address);
    return ret->has_address ? 0 : host_name_parse(host, ret->name, err);
}

int net_target_parse(struct slice text, struct net_target *ret, struct error *err)
{
    struct slice host, port;

    *ret = (struct net_target){ 0 };
    if (slice_has(text, '/'))
        return error_set(err, -EINVAL, "`%.*s`: write HOST:PORT, not a URL", SLICE_ARGS(text));
    if (host_split(text, &host, &port, err) < 0 || parse_host(host, ret, err) < 0 ||
        (port.len > 0 && net_port_parse(port, &ret->port, err) < 0))
        return error_wrap(err, "`%.*s`", SLICE_ARGS(text));
    if (port.len == 0)
        return error_set(err, -EINVAL,
                         "`%.*s` has no port. Write it like example.com:443 or [2001:db8::1]:443",
                         SLICE_ARGS(text));
    return 0;
}

static bool is_web_port(uint16_t port)
{
    return port == 80 || port == 443;
}

static bool has_port(const struct net_rule *rule, uint16_t port)
{
    return port >= rule->first_port && port <= rule->last_port;
}

static bool has_name(const struct net_rule *rule, const char *name)
{
    return rule->kind == NET_RULE_ANY || (rule->kind == NET_RULE_NAME && text_is(name, rule->name)) ||
           (rule->kind == NET_RULE_SUBDOMAINS && host_is_below(name, rule->name));
}

/* A range allows only what was dialled by address. Otherwise every name would have to be looked up
 * to see whether it matches, and the look-up is itself a way out. */
static bool reaches(const struct net_rule *rule, const struct net_target *t)
{
    if (rule->first_port == 0 ? !is_web_port(t->port) : !has_port(rule, t->port))
        return false;
    if (rule->kind == NET_RULE_RANGE)
        return !*t->name && t->has_address && cidr_has(&rule->range, &t->address);
    return has_name(rule, t->name);
}

static bool allows(const struct net_rule *rule, const struct net_target *t)
{
    return reaches(rule, t) && program_is_meant(rule, &t->program);
}

bool net_rules_reach(const struct net_rules *rules, const struct net_target *t)
{
    struct shortlist near = shortlist_for(rules, t);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));)
        if (allows(rule, t))
            return true;
    return false;
}

/* Whoever writes 10.0.0.0/8 means private addresses; whoever writes 0.0.0.0/0 may not. */
static bool reaches_private(const struct net_rule *rule)
{
    return rule->private ||
           (rule->kind == NET_RULE_RANGE && address_class_of_range(&rule->range) == ADDRESS_PRIVATE);
}

bool net_may_be_private(const struct net_policy *p, const struct net_target *t)
{
    struct shortlist near = shortlist_for(&p->allow, t);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));)
        if (reaches_private(rule) && allows(rule, t))
            return true;
    return false;
}

bool net_is_lenient(const struct net_policy *p, const struct net_target *t)
{
    return p->permissive && !net_rules_reach(&p->bound, t) && !net_may_be_private(p, t);
}

static bool denies(const struct net_rule *rule, const struct net_target *t)
{
    struct addr embedded;

    if ((rule->first_port != 0 && !has_port(rule, t->port)) || !program_is_meant(rule, &t->program))
        return false;
    if (rule->kind != NET_RULE_RANGE)
        return has_name(rule, t->name);
    return t->has_address && (cidr_has(&rule->range, &t->address) ||
                              (addr_embedded(&t->address, &embedded) && cidr_has(&rule->range, &embedded)));
}

bool net_rule_covers(const struct net_rule *rule, const struct net_target *t)
{
    return rule->deny ? denies(rule, t) : allows(rule, t);
}

/* Whether the user has written request rules for the name, on any port, and they are enforced. */
static bool has_request_rules(const struct net_rules *rules, const struct net_target *t)
{
    struct shortlist near = shortlist_for(rules, t);

    for (const struct net_rule *rule; *t->name && (rule = shortlist_next(&near));) {
        if (rule->scope && !rule->audit && !net_rule_is_preset(rule) && has_name(rule, t->name) &&
            program_is_meant(rule, &t->program))
            return true;
    }
    return false;
}

/* The first rule that matches, unless only a later one goes far enough. */
static const struct net_rule *find_allow(const struct net_policy *p, const struct net_target *t, bool private)
{
    struct shortlist near = shortlist_for(&p->allow, t);
    const struct net_rule *first = NULL;

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        if (!allows(rule, t))
            continue;
        if (!private || reaches_private(rule))
            return rule;
        first = first ? first : rule;
    }
    return first;
}

bool net_deny_is_lifted(const struct net_policy *p, const struct net_rule *deny, const struct net_target *t)
{
    if (deny->origin.layer != LAYER_LIVE)
        return false;

    struct shortlist near = shortlist_for(&p->allow, t);
    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        if (rule->origin.layer == LAYER_LIVE && rule->origin.line > deny->origin.line && !rule->audit &&
            !(deny->scope && rule->scope) && allows(rule, t))
            return true;
    }
    return false;
}

/* An entry with request rules denies those requests, and not the connection. */
static const struct net_rule *find_bare_deny(const struct net_policy *p, const struct net_target *t,
                                             bool audit)
{
    struct shortlist near = shortlist_for(&p->deny, t);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        if (!rule->scope && rule->audit == audit && denies(rule, t) && !net_deny_is_lifted(p, rule, t))
            return rule;
    }
    return NULL;
}

static const struct net_rule *find_deny(const struct net_policy *p, const struct net_target *t)
{
    return find_bare_deny(p, t, false);
}

static const char *target_text(const struct net_target *t, bool with_port, char out[TARGET_TEXT_MAX])
{
    char address[ADDR_TEXT_MAX];
    const char *host = *t->name ? t->name : addr_text(&t->address, address);

    if (!with_port)
        text_format(out, TARGET_TEXT_MAX, "%s", host);
    else
        text_format(out, TARGET_TEXT_MAX, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, t->port);
    return out;
}

const char *net_target_text(const struct net_target *t, char out[TARGET_TEXT_MAX])
{
    return target_text(t, true, out);
}

const char *net_target_as_rule(const struct net_target *t, char out[TARGET_TEXT_MAX])
{
    return target_text(t, !is_web_port(t->port), out);
}

static void begin(const struct net_target *t, struct decision *d)
{
    *d = (struct decision){ .kind = "connect" };
    target_text(t, true, d->target);
    program_blame(&t->program, d);
    if (t->has_address)
        addr_text(&t->address, d->address);
}

static void cite(const char *key, const char *value, struct origin origin, struct decision *d)
{
    char where[ORIGIN_TEXT_MAX];

    SAY(d->rule, "%s %s (%s)", key, value, origin_text(origin, where));
}

static void cite_rule(const struct net_rule *rule, struct decision *d)
{
    char where[ORIGIN_TEXT_MAX], programs[PROGRAMS_TEXT_MAX];

    SAY(d->rule, "%s %s%s (%s)", rule->deny ? "deny" : "allow", rule->text, program_list_text(rule, programs),
        origin_text(rule->origin, where));
}

static void cite_allow(const struct net_policy *p, const struct net_rule *rule, struct decision *d)
{
    if (rule)
        cite_rule(rule, d);
    else
        cite("preset", net_preset_name(p->preset), p->preset_origin, d);
}

static bool deny_listed(const struct net_rule *rule, struct decision *d)
{
    char where[ORIGIN_TEXT_MAX];

    cite_rule(rule, d);
    if (rule->kind == NET_RULE_RANGE && *d->address)
        SAY(d->reason, "its address, %s, is on the deny list", d->address);
    else if (rule->programs.len > 0 && !*d->program)
        SAY(d->reason, "on the deny list for some programs, and it is not known which this is");
    else
        SAY(d->reason, "on the deny list");
    if (rule->origin.layer == LAYER_MANAGED)
        managed_claim(&rule->origin, d);
    else if (rule->origin.layer == LAYER_LIVE)
        SAY(d->cure, "paddock allow '%s'", rule->text);
    else
        SAY(d->cure, "remove `%s` from network.deny (%s)", rule->text, origin_text(rule->origin, where));
    return false;
}

static bool deny_forbidden(enum address_class class, struct decision *d)
{
    SAY(d->rule, "built in");
    SAY(d->reason, "%s is %s, which is never reachable", d->address, address_class_text(class));
    return false;
}

static void suggest_flag(const struct net_policy *p, const struct net_target *t, struct decision *d)
{
    char text[TARGET_TEXT_MAX];

    /* A shell would take the brackets for a pattern. */
    SAY(d->cure, *net_target_as_rule(t, text) == '[' ? "--allow '%s'" : "--allow %s", text);
    shipped_suggest(p, t, d);
}

static void suggest_private(const struct net_target *t, struct decision *d)
{
    char text[TARGET_TEXT_MAX];

    SAY(d->cure, "add `{host: \"%s\", private: true}` to network.allow", net_target_as_rule(t, text));
}

/* With no gateway, whatever else the policy says has no effect. `d` holds the verdict that it would have. */
static bool deny_without_network(const struct net_policy *p, struct decision *d)
{
    struct decision otherwise = *d;

    d->allow = false;
    d->askable = ASK_NEVER;
    cite_allow(p, NULL, d);
    SAY(d->reason, "the preset `none` turns the network off");
    if (!*otherwise.cure)
        SAY(d->cure, "--network locked");
    else
        SAY(d->cure, "--network locked%s%s", *otherwise.cure == '-' ? " " : ", and ", otherwise.cure);
    return false;
}

bool net_target_equal(const struct net_target *a, const struct net_target *b)
{
    return a->port == b->port && text_is(a->name, b->name) &&
           (*a->name || addr_equal(&a->address, &b->address));
}

bool net_target_is_loopback(const struct net_target *t)
{
    struct addr embedded;

    if (*t->name)
        return host_is_localhost(t->name);
    return address_class(&t->address) == ADDRESS_LOOPBACK && !addr_embedded(&t->address, &embedded);
}

static bool decide_host_port(const struct net_policy *p, const struct net_target *asked, struct decision *d)
{
    const uint16_t port = asked->port;
    static const sa_family_t families[] = { AF_INET, AF_INET6 };
    const struct net_port *granted = net_ports_find(&p->host_ports, port);
    char number[8];

    /* The gateway may dial either loopback address, whichever the workload did. */
    for (size_t i = 0; i < COUNT(families); i++) {
        struct net_target t = { "localhost", port, true, addr_loopback(families[i]),
                                .program = asked->program };
        const struct net_rule *rule = find_deny(p, &t);
        if (rule)
            return deny_listed(rule, d);
    }
    SAY(number, "%u", port);
    if (granted) {
        cite("host_ports", number, granted->origin, d);
        return true;
    }
    SAY(d->rule, "built in");
    SAY(d->reason, "the sandbox has a loopback of its own, and this port of the host's is not granted");
    SAY(d->cure, "--host-port %s", number);
    return false;
}

bool net_is_granted(const struct net_policy *p, const struct decision *d)
{
    char key[DECISION_KEY_MAX];

    return p->granted.len > 0 && strings_have(&p->granted, decision_key(d, key));
}

/* A bare entry with `ask` beats the others, all but one that was added later in the run. */
static const struct net_rule *find_ask(const struct net_policy *p, const struct net_target *t)
{
    struct shortlist near = shortlist_for(&p->allow, t);
    const struct net_rule *found = NULL;

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        if ((rule->ask || rule->origin.layer == LAYER_LIVE) && !rule->scope && allows(rule, t))
            found = rule->ask ? rule : NULL;
    }
    return found;
}

/* For a target that is otherwise allowed. */
static bool needs_no_answer(const struct net_policy *p, const struct net_target *t, struct decision *d)
{
    const struct net_rule *rule = find_ask(p, t);

    if (!rule)
        return true;
    cite_allow(p, rule, d);
    SAY(d->reason, "the rule has `ask: true`");
    SAY(d->cure, "remove `ask: true` from %.560s", d->rule);
    d->askable = ASK_BY_RULE;
    if (t->approved || net_is_granted(p, d))
        decision_approve(d);
    return d->allow;
}

static bool is_quiet(const struct net_policy *p, const struct net_target *t)
{
    char host[TARGET_TEXT_MAX];

    for (size_t i = 0; i < p->quiet.len; i++)
        if (fnmatch(p->quiet.items[i], target_text(t, false, host), 0) == 0)
            return true;
    return false;
}

/* For a target that no entry allows: says so if one would, for another program. */
static void mention_programs(const struct net_policy *p, const struct net_target *t, struct decision *d)
{
    struct shortlist near = shortlist_for(&p->allow, t);
    char programs[PROGRAMS_TEXT_MAX];

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        if (reaches(rule, t)) {
            SAY(d->reason, "allowed only%s%s", program_list_text(rule, programs),
                *d->program ? "" : ", and it is not known which program this is");
            return;
        }
    }
}

static bool decide_outside(const struct net_policy *p, const struct net_target *t, enum address_class class,
                           struct decision *d)
{
    bool own = t->has_address && t->address_is_own && class != ADDRESS_DOCUMENTATION;
    bool private = own || class > ADDRESS_PUBLIC;
    bool open = p->preset == NET_OPEN && !has_request_rules(&p->allow, t);
    const struct net_rule *rule = find_deny(p, t);

    if (rule)
        return deny_listed(rule, d);
    rule = find_allow(p, t, private);
    cite_allow(p, rule, d);
    if (rule ? !private || reaches_private(rule) : !private && open)
        return needs_no_answer(p, t, d);
    if (!rule && !private && t->approved) {
        SAY(d->rule, "unlisted: ask");
        decision_approve(d);
        return true;
    }
    if (!rule && !private && p->asks && p->preset != NET_OPEN && !is_quiet(p, t))
        d->askable = ASK_UNLISTED;

    bool unlisted = !rule && !open && !t->approved;
    if (unlisted && p->preset != NET_OPEN && net_rules_reach(&p->bound, t))
        SAY(d->reason, "not on the allow list, and binding a secret to a host does not allow it");
    else if (unlisted)
        SAY(d->reason, p->preset == NET_OPEN ? "the host has request rules, and none of them is for this port"
                                             : "not on the allow list");
    else
        SAY(d->reason, "%s is %s", d->address,
            class > ADDRESS_PUBLIC ? address_class_text(class) : "this machine's own address");
    if (unlisted && !private)
        mention_programs(p, t, d);
    if (!private || (!*t->name && class == ADDRESS_PRIVATE))
        suggest_flag(p, t, d);
    else
        suggest_private(t, d);
    d->audited = !private && net_is_lenient(p, t);
    return d->audited;
}

bool net_decide(const struct net_policy *p, const struct net_target *t, struct decision *ret)
{
    enum address_class class = t->has_address ? address_class(&t->address) : ADDRESS_PUBLIC;

    begin(t, ret);
    if (address_class_is_forbidden(class))
        return deny_forbidden(class, ret);
    if (!ceilings_allow(&p->ceilings, t, ret))
        return false;
    ret->allow = net_target_is_loopback(t) ? decide_host_port(p, t, ret) : decide_outside(p, t, class, ret);

    const struct net_rule *audited = ret->allow ? find_bare_deny(p, t, true) : NULL;
    if (audited) {
        deny_listed(audited, ret);
        ret->audited = true;
    }
    return p->preset == NET_NONE ? deny_without_network(p, ret) : ret->allow;
}

void net_deny(const struct net_target *t, const char *reason, struct decision *ret)
{
    begin(t, ret);
    SAY(ret->rule, "built in");
    SAY(ret->reason, "%s", reason);
}

void net_deny_tls(const struct net_target *t, const char *fault, struct decision *ret)
{
    net_deny(t, "", ret);
    SAY(ret->reason, "its TLS handshake cannot be checked: %s", fault);
}

bool net_decide_tls_name(const struct net_policy *p, const struct net_target *t, struct slice name,
                         struct decision *ret)
{
    struct net_target asked = { .port = t->port, .program = t->program };
    char text[TARGET_TEXT_MAX];
    struct error fault;

    if (parse_host(name, &asked, &fault) < 0) {
        net_deny_tls(t, fault.text, ret);
        return false;
    }
    const struct net_rule *rule = *t->name ? NULL : find_deny(p, &asked);
    bool ruled = !*t->name && (has_request_rules(&p->allow, &asked) || has_request_rules(&p->deny, &asked));
    bool guarded = !*t->name && find_ask(p, &asked) && !find_ask(p, t);
    if (*t->name ? text_is(asked.name, t->name) : !rule && !ruled && !guarded)
        return ceilings_allow_tls_name(&p->ceilings, t, name, ret);

    begin(t, ret);
    if (rule)
        deny_listed(rule, ret);
    else
        SAY(ret->rule, "built in");
    SAY(ret->reason, "its TLS handshake names %s, which is %s", target_text(&asked, false, text),
        rule      ? "on the deny list"
        : ruled   ? "under request rules, and must be dialled by name"
        : guarded ? "under `ask: true`, and must be dialled by name"
                  : "not the host that was dialled");
    return false;
}
