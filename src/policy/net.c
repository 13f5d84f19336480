#include "policy/net.h"

#include "base/text.h"
#include "policy/address_class.h"
#include "policy/host.h"

enum { RULE_TEXT_MAX = HOST_NAME_BYTES + 16 };

static const char *const preset_names[] = {
    [NET_NONE] = "none", [NET_LOCKED] = "locked", [NET_BALANCED] = "balanced", [NET_OPEN] = "open"
};

const char *net_preset_name(enum net_preset preset)
{
    return preset_names[preset];
}

int net_port_parse(struct slice text, uint16_t *ret, struct error *err)
{
    uint64_t port;

    if (!slice_to_u64(text, &port) || port < 1 || port > UINT16_MAX)
        return error_set(err, -EINVAL, "a port is a number from 1 to 65535, not `%.*s`", SLICE_ARGS(text));
    *ret = (uint16_t)port;
    return 0;
}

const struct net_port *net_ports_find(const struct net_ports *ports, uint16_t port)
{
    for (size_t i = 0; i < ports->len; i++)
        if (ports->items[i].port == port)
            return &ports->items[i];
    return NULL;
}

bool net_ports_have(const struct net_ports *ports, uint16_t port)
{
    return net_ports_find(ports, port) != NULL;
}

static int parse_ports(struct slice text, struct net_rule *rule, struct error *err)
{
    struct slice first, last = slice_is(text, "*") ? slice_of("1-65535") : text;

    if (text.len == 0)
        return 0;
    if (!slice_cut(&last, '-', &first))
        first = last;
    if (net_port_parse(first, &rule->first_port, err) < 0 || net_port_parse(last, &rule->last_port, err) < 0)
        return err->code;
    if (rule->first_port > rule->last_port)
        return error_set(err, -EINVAL, "write the lower port first: %u-%u", rule->last_port,
                         rule->first_port);
    return 0;
}

/* A rule cannot see a scheme or a path, and to drop them quietly would allow more than was meant. */
static int refuse_url(struct slice text, struct error *err)
{
    struct slice scheme, authority = text, user;

    if (slice_cut(&text, '/', &scheme) && !slice_skip(&text, "/"))
        authority = scheme;
    else if (!slice_next_field(&text, '/', &authority))
        authority = slice_of("example.com");
    while (slice_cut(&authority, '@', &user))
        continue;
    return error_set(err, -EINVAL, "a rule names a host, not a URL or a path. Write `%.*s`",
                     SLICE_ARGS(authority));
}

static int check_range(const struct cidr *range, struct error *err)
{
    char text[ADDR_TEXT_MAX];
    struct addr first = cidr_first(range);

    if (addr_equal(&first, &range->base))
        return 0;
    return error_set(err, -EINVAL, "the address has bits set beyond its prefix. Write %s/%u, or drop the /%u",
                     addr_text(&first, text), range->bits, range->bits);
}

/* For what is neither an address nor a range, but was plainly meant as one. */
static int refuse_near_address(struct slice host, struct error *err)
{
    char text[ADDR_TEXT_MAX];
    struct slice before = host;
    struct addr address;

    if (slice_cut(&host, '/', &before))
        return error_set(err, -EINVAL, "a range is written like 10.0.0.0/8 or 2001:db8::/32");
    if (host_address_parse(before, &address))
        return error_set(err, -EINVAL, "this is a spelling of the address %s. Write that, if it is meant",
                         addr_text(&address, text));
    return error_set(err, -EINVAL, "not an IPv6 address. With a port, write it like [2001:db8::1]:443");
}

static int parse_name(struct arena *a, struct slice host, struct net_rule *rule, struct error *err)
{
    char name[HOST_NAME_BYTES];
    struct slice parent = host;

    if ((slice_skip(&parent, "*") || slice_skip(&parent, ".")) && host_name_parse(parent, name, err) == 0)
        return error_set(err, -EINVAL, "write \"*.%s\" for the subdomains, and `%s` for the host itself",
                         name, name);
    rule->kind = slice_skip(&host, "*.") ? NET_RULE_SUBDOMAINS : NET_RULE_NAME;
    if (slice_has(host, '*'))
        return error_set(err, -EINVAL,
                         "`*` can only stand for the whole front of a name, as in \"*.example.com\". "
                         "List each ending by itself, and write addresses as a range like 10.0.0.0/8");
    if (host_name_parse(host, name, err) < 0)
        return err->code;
    rule->name = arena_copy(a, slice_of(name));
    return rule->name ? 0 : error_nomem(err);
}

static int parse_host(struct arena *a, struct slice host, struct net_rule *rule, struct error *err)
{
    struct addr address;

    if (slice_is(host, "*")) {
        rule->kind = NET_RULE_ANY;
        return 0;
    }
    if (cidr_parse(host, &rule->range)) {
        rule->kind = NET_RULE_RANGE;
        return check_range(&rule->range, err);
    }
    if (slice_has(host, '/') || slice_has(host, ':') || host_address_parse(host, &address))
        return refuse_near_address(host, err);
    return parse_name(a, host, rule, err);
}

static void spell_range(const struct net_rule *rule, struct buf *out)
{
    char text[ADDR_TEXT_MAX];
    bool brackets = rule->range.base.family == AF_INET6 && rule->first_port != 0;

    buf_printf(out, "%s%s", brackets ? "[" : "", addr_text(&rule->range.base, text));
    if (rule->range.bits < addr_bits(&rule->range.base))
        buf_printf(out, "/%u", rule->range.bits);
    buf_add_text(out, brackets ? "]" : "");
}

static void spell(const struct net_rule *rule, struct buf *out)
{
    if (rule->kind == NET_RULE_RANGE)
        spell_range(rule, out);
    else if (rule->kind == NET_RULE_ANY)
        buf_add_text(out, "*");
    else
        buf_printf(out, "%s%s", rule->kind == NET_RULE_SUBDOMAINS ? "*." : "", rule->name);

    if (rule->first_port == 1 && rule->last_port == UINT16_MAX)
        buf_add_text(out, ":*");
    else if (rule->first_port != rule->last_port)
        buf_printf(out, ":%u-%u", rule->first_port, rule->last_port);
    else if (rule->first_port != 0)
        buf_printf(out, ":%u", rule->first_port);
}

/* Whether a slash begins anything but the length of a prefix. */
static bool has_path(struct slice text)
{
    struct slice before;
    struct addr address;

    slice_skip(&text, "[");
    return slice_cut(&text, '/', &before) && !addr_parse(before, &address);
}

int net_rule_parse(struct arena *a, struct slice text, struct net_rule *ret, struct error *err)
{
    AUTO_BUF spelling = BUF_INIT(RULE_TEXT_MAX);
    struct net_rule rule = { 0 };
    struct slice host, ports;

    text = slice_trim(text);
    if (has_path(text))
        return refuse_url(text, err);
    if (host_split(text, &host, &ports, err) < 0 || parse_host(a, host, &rule, err) < 0 ||
        parse_ports(ports, &rule, err) < 0)
        return error_wrap(err, "`%.*s`", SLICE_ARGS(text));

    spell(&rule, &spelling);
    if (buf_check(&spelling, err) < 0)
        return err->code;
    rule.text = arena_copy(a, buf_slice(&spelling));
    if (!rule.text)
        return error_nomem(err);
    *ret = rule;
    return 0;
}

bool net_rule_has_hosts_of(const struct net_rule *outer, const struct net_rule *inner)
{
    switch (outer->kind) {
    case NET_RULE_ANY:
        return true;
    case NET_RULE_RANGE:
        return inner->kind == NET_RULE_RANGE && inner->range.bits >= outer->range.bits &&
               cidr_has(&outer->range, &inner->range.base);
    default:
        return inner->name &&
               ((inner->kind == outer->kind && text_is(inner->name, outer->name)) ||
                (outer->kind == NET_RULE_SUBDOMAINS && host_is_below(inner->name, outer->name)));
    }
}

bool net_rule_has_port(const struct net_rule *rule, uint16_t port)
{
    if (rule->first_port == 0)
        return rule->deny || port == 80 || port == 443;
    return port >= rule->first_port && port <= rule->last_port;
}

bool net_rule_has_programs_of(const struct net_rule *outer, const struct net_rule *inner)
{
    for (size_t i = 0; outer->programs.len > 0 && i < inner->programs.len; i++)
        if (!strings_have(&outer->programs, inner->programs.items[i]))
            return false;
    return outer->programs.len == 0 || inner->programs.len > 0;
}

int net_rule_check_allow(const struct net_rule *rule, struct error *err)
{
    enum address_class class = ADDRESS_PUBLIC;
    char port[8] = "PORT";

    if (rule->kind == NET_RULE_RANGE)
        class = address_class_of_range(&rule->range);
    else if (rule->kind != NET_RULE_ANY && host_is_localhost(rule->name))
        class = ADDRESS_LOOPBACK;

    if (address_class_is_forbidden(class))
        return error_set(err, -EINVAL, "`%s` is %s, which is never reachable. Remove the rule", rule->text,
                         address_class_text(class));
    if (class != ADDRESS_LOOPBACK)
        return 0;
    if (rule->first_port != 0 && rule->first_port == rule->last_port)
        text_format(port, sizeof port, "%u", rule->first_port);
    return error_set(err, -EINVAL,
                     "`%s` is the sandbox's own loopback, which needs no rule. For a service on the host's, "
                     "use --host-port %s, or `host_ports: [%s]` in the policy",
                     rule->text, port, port);
}
