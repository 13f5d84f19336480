/* A rule travels as its text and is parsed again, so the gateway can hold no rule that the loader
 * would have refused. */
#include "policy/net.h"

#include "policy/history/rule.h"
#include "policy/managed/network.h"
#include "policy/request/scope.h"
#include "policy/shortlist.h"

void origin_encode(struct origin o, struct buf *out)
{
    buf_add_uint(out, 1, o.layer);
    buf_add_uint(out, 4, o.line);
    buf_add_counted(out, 2, slice_of(o.file ? o.file : ""));
}

void net_rules_encode(const struct net_rules *rules, struct buf *out)
{
    buf_add_uint(out, 4, (uint32_t)rules->len);
    for (size_t i = 0; i < rules->len; i++) {
        buf_add_counted(out, 2, slice_of(rules->items[i].text));
        buf_add_uint(out, 1, rules->items[i].private);
        buf_add_uint(out, 1, rules->items[i].deny);
        buf_add_uint(out, 1, rules->items[i].guards_default_branch);
        origin_encode(rules->items[i].origin, out);
        buf_add_uint(out, 1, rules->items[i].node != NULL);
        if (rules->items[i].node)
            node_encode(rules->items[i].node, out);
    }
}

static void encode_ports(const struct net_ports *ports, struct buf *out)
{
    buf_add_uint(out, 4, (uint32_t)ports->len);
    for (size_t i = 0; i < ports->len; i++) {
        buf_add_uint(out, 2, ports->items[i].port);
        origin_encode(ports->items[i].origin, out);
    }
}

static void encode_strings(const struct strings *all, struct buf *out)
{
    buf_add_uint(out, 4, (uint32_t)all->len);
    for (size_t i = 0; i < all->len; i++)
        buf_add_counted(out, 4, slice_of(all->items[i]));
}

void net_policy_encode(const struct net_policy *p, struct buf *out)
{
    ceilings_encode(&p->ceilings, out);
    buf_add_uint(out, 1, p->preset);
    origin_encode(p->preset_origin, out);
    net_rules_encode(&p->allow, out);
    net_rules_encode(&p->deny, out);
    net_rules_encode(&p->bound, out);
    history_rules_encode(&p->rules, out);
    encode_ports(&p->publish, out);
    encode_ports(&p->host_ports, out);
    encode_strings(&p->quiet, out);
    encode_strings(&p->granted, out);
    buf_add_uint(out, 1, p->asks);
    buf_add_uint(out, 1, p->permissive);
}

static int malformed(struct error *err)
{
    return error_set(err, -EBADMSG, "a malformed network policy arrived");
}

int origin_decode(struct arena *a, struct slice *in, struct origin *ret, struct error *err)
{
    uint32_t layer, line;
    struct slice file;

    if (!slice_take_uint(in, 1, &layer) || layer >= LAYERS || !slice_take_uint(in, 4, &line) ||
        !slice_take_counted(in, 2, &file))
        return malformed(err);
    *ret = (struct origin){ .layer = layer, .file = file.len > 0 ? arena_copy(a, file) : NULL, .line = line };
    return file.len > 0 && !ret->file ? error_nomem(err) : 0;
}

static int decode_long_form(struct arena *a, struct slice *in, struct net_rule *rule, struct error *err)
{
    uint32_t present;

    if (!slice_take_uint(in, 1, &present))
        return malformed(err);
    if (!present)
        return 0;

    struct node *n = arena_alloc(a, sizeof *n);
    rule->node = n;
    return n ? node_decode(a, in, rule->origin.file, n, err) : error_nomem(err);
}

int net_rules_decode(struct arena *a, struct slice *in, struct net_rules *ret, struct error *err)
{
    uint32_t count, private, deny, guards;
    struct slice text;

    if (!slice_take_uint(in, 4, &count))
        return malformed(err);
    while (ret->len < count) {
        if (!slice_take_counted(in, 2, &text) || !slice_take_uint(in, 1, &private) || private > 1 ||
            !slice_take_uint(in, 1, &deny) || deny > 1 || !slice_take_uint(in, 1, &guards) || guards > 1)
            return malformed(err);
        struct net_rule *rule = LIST_PUSH(a, ret);
        if (!rule)
            return error_nomem(err);
        if (net_rule_parse(a, text, rule, err) < 0 || origin_decode(a, in, &rule->origin, err) < 0 ||
            decode_long_form(a, in, rule, err) < 0)
            return err->code;
        rule->private = private;
        rule->deny = deny;
        rule->guards_default_branch = guards;
        if (scope_read(a, rule, err) < 0)
            return err->code;
    }
    return shortlist_index(a, ret, err);
}

static int decode_ports(struct arena *a, struct slice *in, struct net_ports *ret, struct error *err)
{
    uint32_t count, port;

    if (!slice_take_uint(in, 4, &count))
        return malformed(err);
    while (ret->len < count) {
        if (!slice_take_uint(in, 2, &port) || port == 0)
            return malformed(err);
        struct net_port *item = LIST_PUSH(a, ret);
        if (!item)
            return error_nomem(err);
        item->port = (uint16_t)port;
        if (origin_decode(a, in, &item->origin, err) < 0)
            return err->code;
    }
    return 0;
}

static int decode_strings(struct arena *a, struct slice *in, struct strings *ret, struct error *err)
{
    struct slice text;
    uint32_t count;

    if (!slice_take_uint(in, 4, &count))
        return malformed(err);
    while (ret->len < count) {
        if (!slice_take_counted(in, 4, &text))
            return malformed(err);
        if (strings_add(a, ret, arena_copy(a, text), err) < 0)
            return err->code;
    }
    return 0;
}

int net_policy_decode(struct arena *a, struct slice bytes, struct net_policy *ret, struct error *err)
{
    uint32_t preset, asks, permissive;

    *ret = (struct net_policy){ 0 };
    if (ceilings_decode(a, &bytes, &ret->ceilings, err) < 0)
        return err->code;
    if (!slice_take_uint(&bytes, 1, &preset) || preset > NET_OPEN)
        return malformed(err);
    ret->preset = preset;
    if (origin_decode(a, &bytes, &ret->preset_origin, err) < 0 ||
        net_rules_decode(a, &bytes, &ret->allow, err) < 0 ||
        net_rules_decode(a, &bytes, &ret->deny, err) < 0 ||
        net_rules_decode(a, &bytes, &ret->bound, err) < 0 ||
        history_rules_decode(a, &bytes, &ret->rules, err) < 0 ||
        decode_ports(a, &bytes, &ret->publish, err) < 0 ||
        decode_ports(a, &bytes, &ret->host_ports, err) < 0 ||
        decode_strings(a, &bytes, &ret->quiet, err) < 0 || decode_strings(a, &bytes, &ret->granted, err) < 0)
        return err->code;
    if (!slice_take_uint(&bytes, 1, &asks) || asks > 1 || !slice_take_uint(&bytes, 1, &permissive) ||
        permissive > 1)
        return malformed(err);
    ret->asks = asks;
    ret->permissive = permissive;
    return bytes.len == 0 ? 0 : malformed(err);
}
