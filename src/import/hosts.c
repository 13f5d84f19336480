/* Hosts and ranges. Without a port, the other formats allow every one, where paddock allows 80 and 443. */
#include "import/translation.h"

#include "policy/host.h"

void hosts_open(struct translation *t)
{
    put_item(t, NULL, KEY_PRESET, "open");
}

void hosts_close(struct translation *t, const struct node *from, const char *because)
{
    t->has_no_network = true;
    remark(t, from, LOSS_NARROWED, "%s, so no host is allowed", because);
}

void hosts_use_proxy(struct translation *t, const struct node *from, const char *url)
{
    if (!url || !text_starts(url, "http") || strchr(url, '@'))
        hosts_close(t, from, "the proxy may filter, and is not a plain URL without a login");
    else if (!put_item(t, from, KEY_PROXY, as_yaml(t, url)))
        hosts_close(t, from, "the proxy may filter, and cannot be used");
}

const char *hosts_widen(struct translation *t, const char *text)
{
    const char *last = NULL;

    for (const char *c = text; *c; c++)
        last = strchr("*?]}", *c) ? c : last;
    if (!last)
        return text;
    last = strchr(last, '.');
    return make_text(t, "*%s", last ? last : "");
}

static bool is_loopback(const char *host)
{
    return text_among(host, "localhost 127.0.0.1 ::1");
}

static void add_one(struct translation *t, const struct node *from, enum key key, const char *host,
                    const char *ports, unsigned flags)
{
    if (key == KEY_DENY && text_is(ports, "*")) {
        put_item(t, from, key, as_yaml(t, host));
        return;
    }

    const char *rule = as_yaml(t, make_text(t, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, ports));
    if (key == KEY_ALLOW && (flags & HOST_READ_ONLY))
        rule = make_text(t, "{host: %s, requests: [\"GET|OPTIONS /**\"]}", rule);
    put_item(t, from, key, rule);
}

void hosts_add(struct translation *t, const struct node *from, enum key key, const char *text, unsigned flags)
{
    struct slice host_part = slice_of(text), port_part = slice_of("");
    struct error err;

    /* The loader says what is wrong with it. */
    if (strstr(text, "://") || host_split(slice_trim(slice_of(text)), &host_part, &port_part, &err) < 0) {
        put_item(t, from, key, as_yaml(t, text));
        return;
    }

    const char *host = make_text(t, "%.*s", SLICE_ARGS(host_part));
    const char *ports = port_part.len > 0 ? make_text(t, "%.*s", SLICE_ARGS(port_part)) : "*";
    if (text_starts(host, "**.")) {
        host++;
        flags |= HOST_APEX;
    }
    if (key == KEY_DENY && !text_is(hosts_widen(t, host), host)) {
        host = hosts_widen(t, host);
        flags &= ~(unsigned)HOST_APEX;
        remark(t, from, LOSS_NARROWED, "paddock has no such wildcard, so all of %s is denied", host);
    }
    if (key == KEY_ALLOW && is_loopback(host)) {
        if ((flags & HOST_LOOPBACK) && port_part.len > 0 && t->items[KEY_PROXY].len == 0)
            put_item(t, from, KEY_HOST_PORTS, as_yaml(t, ports));
        else
            remark(t, from, LOSS_DROPPED, "name the ports of the host's loopback in network.host_ports");
        return;
    }
    if ((flags & HOST_APEX) && text_starts(host, "*."))
        add_one(t, from, key, host + strlen("*."), ports, flags);
    add_one(t, from, key, host, ports, flags);
}

void hosts_add_each(struct translation *t, const struct node *list, enum key key, unsigned flags)
{
    EACH_ITEM (n, list)
        hosts_add(t, n, key, text_of(t, n), flags);
}

void hosts_add_range(struct translation *t, const struct node *from, enum key key, struct cidr range,
                     const struct node *except, const char *ports)
{
    char address[ADDR_TEXT_MAX];
    bool has_hole = false;

    range.base = cidr_first(&range);
    EACH_ITEM (n, except) {
        struct cidr hole;

        if (!cidr_parse(slice_of(text_of(t, n)), &hole))
            give_up(t, n, "write a range like 10.0.0.0/8");
        if (t->failure.code || (hole.bits <= range.bits && cidr_has(&hole, &range.base)))
            return;
        has_hole |= cidr_has(&range, &hole.base);
    }
    if (!has_hole) {
        add_one(t, from, key, make_text(t, "%s/%u", addr_text(&range.base, address), range.bits), ports, 0);
        return;
    }

    /* Each half in turn. A hole is smaller than the range, so there is a bit left to split on. */
    unsigned bit = range.bits++;
    hosts_add_range(t, from, key, range, except, ports);
    range.base.bytes[bit / 8] |= (uint8_t)(0x80 >> bit % 8);
    hosts_add_range(t, from, key, range, except, ports);
}
