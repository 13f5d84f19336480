#include "policy/decide.h"
#include "rows.h"

static const struct row {
    const char *name;
    const char *policy; /* words: a preset, +ALLOW, ++PRIVATE_ALLOW, -DENY, @HOST_PORT */
    const char *target;
    const char *cure; /* NULL if it is allowed */
    const char *address, *tls_name, *rule;
    bool own;
} rows[] = {
    { "nothing listed", "", "example.com:443", "--allow example.com", .rule = "preset locked (default)" },
    { "listed", "+example.com", "EXAMPLE.com.:443", .rule = "allow example.com (flags)" },
    { "port 80 too", "+example.com", "example.com:80" },
    { "no other port", "+example.com", "example.com:8443", "--allow example.com:8443" },
    { "a port displaces 443", "+example.com:22", "example.com:443", "--allow example.com" },
    { "the end of a port range", "+example.com:20-22", "example.com:22" },
    { "past a port range", "+example.com:20-22", "example.com:23", "--allow example.com:23" },
    { "no subdomain", "+example.com", "a.example.com:80", "--allow a.example.com" },
    { "a wildcard at depth", "+*.example.com", "a.b.example.com:80" },
    { "not the wildcard's parent", "+*.example.com", "example.com:80", "--allow example.com" },
    { "not a longer label", "+*.example.com", "myexample.com:80", "--allow myexample.com" },
    { "any host", "+*", "example.com:443" },
    { "any host by address", "+*", "192.0.2.1:443" },
    { "any host, but not any port", "+*", "example.com:22", "--allow example.com:22" },
    { "open on any port", "open", "example.com:22", .rule = "preset open (default)" },
    { "an address", "+192.0.2.0/24", "192.0.2.9:443" },
    { "an address is no name", "+192.0.2.0/24", "example.com:443", "--allow example.com", "192.0.2.9" },
    { "a name is no address", "+example.com", "192.0.2.9:443", "--allow 192.0.2.9" },
    { "IPv6 is quoted for the shell", "", "[2001:db8::1]:22", "--allow '[2001:db8::1]:22'" },

    { "deny wins", "open +a.test -a.test", "a.test:443", "remove `a.test` from network.deny (flags)" },
    { "deny covers every port", "open -*.test", "a.test:22", "remove `*.test` from network.deny (flags)" },
    { "deny with a port", "open -a.test:22", "a.test:443" },
    { "deny on the resolved address", "+a.test -192.0.2.0/24", "a.test:443",
      "remove `192.0.2.0/24` from network.deny (flags)", "192.0.2.9" },
    { "deny on the embedded address", "open -192.0.2.9", "[64:ff9b::192.0.2.9]:443",
      "remove `192.0.2.9` from network.deny (flags)" },

    { "a private answer", "+a.test:5432", "a.test:5432",
      "add `{host: \"a.test:5432\", private: true}` to network.allow", "10.0.0.1" },
    { "a loopback answer", "open @80", "a.test:80",
      "add `{host: \"a.test\", private: true}` to network.allow", "127.0.0.1" },
    { "private inside IPv6", "+a.test", "a.test:80",
      "add `{host: \"a.test\", private: true}` to network.allow", "2002:a00:1::" },
    { "an own answer", "+a.test", "a.test:80", "add `{host: \"a.test\", private: true}` to network.allow",
      "1.2.3.4", .own = true },
    { "an own address", "+1.2.3.4", "1.2.3.4:80", "add `{host: \"1.2.3.4\", private: true}` to network.allow",
      .own = true },
    { "documentation is never own", "+a.test", "a.test:80", .address = "192.0.2.1", .own = true },
    { "private: true", "++a.test", "a.test:80", .address = "10.0.0.1" },
    { "private: true on a later rule", "+a.test ++*.test", "a.test:80", .address = "::1",
      .rule = "allow *.test (flags)" },
    { "private: true for another port", "+a.test ++a.test:22", "a.test:80",
      "add `{host: \"a.test\", private: true}` to network.allow", "10.0.0.1" },
    { "a private range says so itself", "+10.1.0.0/16", "10.1.2.3:80" },
    { "a wider range does not", "+0.0.0.0/0", "10.1.2.3:80", "--allow 10.1.2.3" },
    { "nor one a bit wider", "+10.0.0.0/7", "10.1.2.3:80", "--allow 10.1.2.3" },
    { "a wider range with private: true", "++0.0.0.0/0", "10.1.2.3:80" },
    { "open is not private", "open", "10.1.2.3:22", "--allow 10.1.2.3:22" },

    { "metadata", "open ++*:*", "169.254.169.254:80", "", .rule = "built in" },
    { "metadata by name", "++a.test", "a.test:80", "", "fd00:ec2::254" },
    { "metadata in a private range", "+100.64.0.0/10", "100.100.100.200:80", "" },
    { "metadata as one number", "open", "2852039166:80", "" },
    { "unspecified", "++a.test", "a.test:80", "", "0.0.0.0" },

    { "a host port", "@5432", "127.0.0.1:5432", .rule = "host_ports 5432 (flags)" },
    { "a host port by name", "@5432", "db.localhost:5432" },
    { "another host port", "open ++*:* @5432", "[::1]:6379", "--host-port 6379" },
    { "deny wins over a host port", "@5432 -::1", "localhost:5432",
      "remove `::1` from network.deny (flags)" },

    { "none", "none", "a.test:443", "--network locked --allow a.test", .rule = "preset none (default)" },
    { "none beats a rule", "none +a.test", "a.test:443", "--network locked" },
    { "none beats a host port", "none @80", "localhost:80", "--network locked" },

    { "the same TLS name", "+a.test", "a.test:443", .tls_name = "A.test." },
    { "another TLS name", "open", "a.test:443", "", .tls_name = "b.test" },
    { "an address as the TLS name", "open", "a.test:443", "", "192.0.2.1", "192.0.2.1" },
    { "any TLS name at an address", "+192.0.2.1", "192.0.2.1:443", .tls_name = "b.test" },
    { "a denied TLS name at an address", "open -b.test", "192.0.2.1:443",
      "remove `b.test` from network.deny (flags)", .tls_name = "B.test." },
    { "an invalid TLS name at an address", "open", "192.0.2.1:443", "", .tls_name = "b.test\n" },
};

static void add_word(struct arena *a, struct slice word, struct net_policy *p)
{
    struct error err;

    if (slice_is(word, "open") || slice_is(word, "none")) {
        p->preset = slice_is(word, "open") ? NET_OPEN : NET_NONE;
    } else if (slice_skip(&word, "@")) {
        struct net_port *port = LIST_PUSH(a, &p->host_ports);
        assert_int_equal(net_port_parse(word, &port->port, &err), 0);
        port->origin.layer = LAYER_FLAGS;
    } else {
        struct net_rules *list = slice_skip(&word, "-") ? &p->deny : &p->allow;
        struct net_rule *rule = LIST_PUSH(a, list);
        bool private = slice_skip(&word, "++");
        slice_skip(&word, "+");
        assert_int_equal(net_rule_parse(a, word, rule, &err), 0);
        rule->private = private;
        rule->origin.layer = LAYER_FLAGS;
    }
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    struct net_policy p = { .preset = NET_LOCKED };
    struct slice words = slice_of(row->policy), word;
    struct net_target t;
    struct decision d;
    struct error err;

    while (slice_next_field(&words, ' ', &word))
        add_word(a, word, &p);
    assert_int_equal(net_target_parse(slice_of(row->target), &t, &err), 0);
    if (row->address) {
        assert_true(addr_parse(slice_of(row->address), &t.address));
        t.has_address = true;
    }
    t.address_is_own = row->own;

    bool allow = net_decide(&p, &t, &d);
    if (row->tls_name) {
        assert_true(allow);
        allow = net_decide_tls_name(&p, &t, slice_of(row->tls_name), &d);
    }
    assert_int_equal(allow, !row->cure);
    assert_int_equal(d.allow, allow);
    assert_int_equal(*d.reason == '\0', allow);
    assert_string_equal(d.cure, allow ? "" : row->cure);
    if (row->rule)
        assert_string_equal(d.rule, row->rule);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
