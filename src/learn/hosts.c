/* From the connections and requests that were denied to entries of network.allow. It contacts nothing.
 *
 * Each is put to the decision function again, since the policy may have grown. What a request lacked is taken
 * from its cure, for the log has no body from which to work that out anew. */
#include "learn/lesson.h"

#include "base/escape.h"
#include "learn/routes.h"
#include "policy/address_class.h"
#include "policy/document.h"
#include "policy/request/typed.h"
#include "run/denials.h"

enum { HOSTS_MAX = 1000, ROUTES_PER_LINE = 4 };

static const char expected[] = "network.quiet expects this denial";
static const char gets_a_secret[] = "RISK: it gets one of your secrets";
static const char private_address[] = "RISK: a private address";

/* A host with requests to allow. */
struct host {
    const char *name; /* as a rule has it */
    struct net_target target;
    struct strings routes;
    struct tally tally; /* of those */
};

struct study {
    struct lesson *lesson;
    struct arena *arena;
    const struct net_policy *net;
    LIST(struct host) hosts;
};

static bool is_expected(const struct study *s, const struct need *n)
{
    struct decision d = { 0 };

    TEXT_JOIN(d.target, sizeof d.target, n->target);
    return denials_are_quiet(&s->lesson->setting->policy, &d);
}

static struct host *find_host(const struct study *s, const char *name)
{
    for (size_t i = 0; i < s->hosts.len; i++)
        if (text_is(s->hosts.items[i].name, name))
            return &s->hosts.items[i];
    return NULL;
}

static int suggest_node(struct study *s, const struct node *entry, struct suggestion how, struct error *err)
{
    AUTO_BUF item = BUF_INIT(MIB);

    node_show(entry, &item);
    how.key = KEY_ALLOW;
    how.item = buf_text(&item);
    return buf_check(&item, err) < 0 ? err->code : lesson_add(s->lesson, how, err);
}

/* An entry as request/decide.c suggests it: the host, and one key of request rules. */
static bool parse_cure(struct arena *a, const char *cure, struct node *ret)
{
    const char *start = strstr(cure, "add `{"), *end = start ? strstr(start, "}` to network.allow") : NULL;
    struct slice text = slice_from(start, end ? (size_t)(end - start) + 1 : 0);
    struct error why;

    return slice_skip(&text, "add `") && document_parse(a, "cure", text, ret, &why) == 0 &&
           ret->kind == NODE_MAP && ret->children.len == 2 && ret->children.items[0].kind == NODE_TEXT;
}

static bool has_wildcard(const struct node *n)
{
    for (size_t i = 0; i < n->children.len; i++)
        if (has_wildcard(&n->children.items[i]))
            return true;
    return n->kind == NODE_TEXT && strchr(n->text, '*');
}

/* A cure that names another method than the log does, such as WEBSOCKET, was for more than the log can say.
 */
static bool is_allowed_now(const struct study *s, const struct typed_request *q, const char *route)
{
    struct slice rest = slice_of(route ? route : ""), method;
    struct decision d;
    struct error why;

    if (net_decide(s->net, &q->target, &d) && !request_rules_apply(s->net, &q->target))
        return true;
    return slice_cut(&rest, ' ', &method) && method.len == q->head.method.len &&
           slice_contains(method, q->head.method) && typed_request_decide(s->net, q, &d, &why) == 0 &&
           d.allow && !*d.reason;
}

static const char *risk_of_clause(const struct node *clause)
{
    bool only_fetches = text_is(clause->key, "git") && clause->children.len == 1;

    return only_fetches ? NULL : "RISK: these can send data, or change things there";
}

/* Why the entry is only for a person to put in force, or NULL. */
static const char *doubt_about(const struct study *s, const struct need *n, const struct net_target *t,
                               const struct node *rules)
{
    if (has_wildcard(rules))
        return "RISK: the wildcard allows more than was seen; narrow it";
    if (is_expected(s, n))
        return expected;
    if (net_rules_reach(&s->net->bound, t))
        return gets_a_secret;
    return net_may_be_private(s->net, t) ? private_address : NULL;
}

static int study_request(struct study *s, const struct need *n, struct error *err)
{
    char name[TARGET_TEXT_MAX];
    struct typed_request q;
    struct error why;
    struct node entry;

    if (!parse_cure(s->arena, n->cure, &entry) ||
        typed_request_parse(s->arena, slice_of(n->target), &q, &why) < 0 ||
        !text_is(entry.children.items[0].text, net_target_as_rule(&q.target, name)))
        return 0;

    const struct node *rules = &entry.children.items[1];
    const char *route =
        text_is(rules->key, "requests") && rules->children.len == 1 ? rules->children.items[0].text : NULL;
    if (is_allowed_now(s, &q, route))
        return 0;

    const char *doubt = doubt_about(s, n, &q.target, rules);
    if (doubt)
        return suggest_node(s, &entry, (struct suggestion){ .tally = n->tally, doubt, true }, err);

    struct host *h = find_host(s, name);
    if (!h && s->hosts.len == HOSTS_MAX) {
        s->lesson->left_out++;
        return 0;
    }
    if (!h && !(h = LIST_PUSH(s->arena, &s->hosts)))
        return error_nomem(err);
    h->name = entry.children.items[0].text;
    h->target = q.target;
    if (!route)
        return suggest_node(s, &entry, (struct suggestion){ .tally = n->tally, risk_of_clause(rules) }, err);
    tally_add(&h->tally, &n->tally);
    return strings_add(s->arena, &h->routes, route, err);
}

static int suggest_routes(struct study *s, struct host *h, struct error *err)
{
    if (routes_fold(s->arena, &h->routes, err) < 0)
        return err->code;
    for (size_t first = 0; first < h->routes.len; first += ROUTES_PER_LINE) {
        AUTO_BUF item = BUF_INIT(MIB);
        const char *risk = NULL;

        buf_add_text(&item, "{host: ");
        (strchr(h->name, ':') ? escape_yaml_quoted : escape_yaml)(&item, h->name);
        for (size_t i = first; i < h->routes.len && i < first + ROUTES_PER_LINE; i++) {
            buf_add_text(&item, i == first ? ", requests: [" : ", ");
            escape_yaml_quoted(&item, h->routes.items[i]);
            if (!text_starts(h->routes.items[i], "GET "))
                risk = "RISK: it can upload there";
        }
        buf_add_text(&item, "]}");
        if (buf_check(&item, err) < 0 ||
            lesson_add(s->lesson, (struct suggestion){ KEY_ALLOW, buf_text(&item), h->tally, risk }, err) < 0)
            return err->code;
    }
    return 0;
}

/* The user's first entry for a host displaces the preset's, so those are repeated beside it. */
static int repeat_preset(struct study *s, const struct net_target *t, struct error *err)
{
    const struct net_rules *rules = &s->net->allow;

    for (size_t i = 0; i < rules->len; i++)
        if (!net_rule_is_preset(&rules->items[i]) && !rules->items[i].audit &&
            net_rule_covers(&rules->items[i], t))
            return 0;
    for (size_t i = 0; i < rules->len; i++) {
        const struct net_rule *rule = &rules->items[i];
        if (net_rule_is_preset(rule) && rule->scope && net_rule_covers(rule, t) &&
            suggest_node(s, rule->node,
                         (struct suggestion){ .note = "the preset's, which a new entry would displace" },
                         err) < 0)
            return err->code;
    }
    return 0;
}

/* A name alone stands for both web ports, and would displace what the preset has for the other. */
static const char *name_for(const struct study *s, const struct need *n, struct net_target t,
                            char out[TARGET_TEXT_MAX])
{
    net_target_as_rule(&t, out);
    t.port = t.port == 80 ? 443 : t.port == 443 ? 80 : t.port;
    return net_rules_reach(&s->net->allow, &t) ? n->target : out;
}

static int study_connection(struct study *s, const struct need *n, struct error *err)
{
    struct suggestion how = { KEY_ALLOW, .tally = n->tally, .withheld = true };
    AUTO_BUF item = BUF_INIT(MIB);
    char text[TARGET_TEXT_MAX];
    struct net_target t;
    struct decision d;
    struct error why;

    if (net_target_parse(slice_of(n->target), &t, &why) < 0)
        return 0;
    if (!t.has_address)
        t.has_address = host_address_parse(slice_of(n->address), &t.address);
    t.address_is_own = t.has_address && addr_is_own(&t.address);
    if (net_decide(s->net, &t, &d) || !*d.cure)
        return 0;

    bool is_private =
        strstr(d.cure, "private: true") || (t.has_address && address_class(&t.address) > ADDRESS_PUBLIC);
    const char *name = name_for(s, n, t, text);
    if (text_starts(d.cure, "--host-port ")) {
        buf_printf(&item, "%u", t.port);
        how.key = KEY_HOST_PORTS;
        how.note = "RISK: a service of the host's acts outside the sandbox";
    } else if (s->net->preset == NET_NONE || !(is_private || strstr(d.cure, "--allow "))) {
        escape_yaml_quoted(&item, name);
        how.note = "your own policy denies it, and no entry here changes that";
    } else if (is_private) {
        buf_add_text(&item, "{host: ");
        escape_yaml_quoted(&item, name);
        buf_add_text(&item, ", private: true}");
        how.note = private_address;
    } else if (find_host(s, text)) {
        return 0; /* its requests are known, and they are enough */
    } else {
        (strchr(name, ':') ? escape_yaml_quoted : escape_yaml)(&item, name);
        how.withheld = is_expected(s, n) || net_rules_reach(&s->net->bound, &t);
        how.note = is_expected(s, n) ? expected
                   : how.withheld    ? gets_a_secret
                                     : "RISK: it takes any request, and so uploads";
    }
    how.item = buf_text(&item);
    return buf_check(&item, err) < 0 ? err->code : lesson_add(s->lesson, how, err);
}

int lesson_from_hosts(struct lesson *l, const struct needs *needs, struct error *err)
{
    struct study s = { l, l->arena, &l->setting->net };

    for (size_t i = 0; i < needs->all.len; i++)
        if (text_is(needs->all.items[i].kind, "request") && study_request(&s, &needs->all.items[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < s.hosts.len; i++)
        if (repeat_preset(&s, &s.hosts.items[i].target, err) < 0 ||
            suggest_routes(&s, &s.hosts.items[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < needs->all.len; i++)
        if (text_is(needs->all.items[i].kind, "connect") &&
            study_connection(&s, &needs->all.items[i], err) < 0)
            return err->code;
    return 0;
}
