#include "policy/decide.h"
#include "rows.h"

#define TEN "aaaaaaaaaa"
#define LONGEST_LABEL TEN TEN TEN TEN TEN TEN "aaa"
#define LONGEST_NAME LONGEST_LABEL "." LONGEST_LABEL "." LONGEST_LABEL "." TEN TEN TEN TEN TEN TEN "a"

static const struct accepted {
    const char *text, *want;
} accepted[] = {
    { "Example.COM.", "example.com" },
    { " example.com:8443 ", "example.com:8443" },
    { "example.com:8000-8999", "example.com:8000-8999" },
    { "example.com:1-65535", "example.com:*" },
    { "*.Example.org:*", "*.example.org:*" },
    { "*", "*" },
    { "*:22", "*:22" },
    { "_srv.3com.xn--bcher-kva.example", "_srv.3com.xn--bcher-kva.example" },
    { "cafe", "cafe" },
    { "192.0.2.1/32", "192.0.2.1" },
    { "10.0.0.0/8:22", "10.0.0.0/8:22" },
    { "[2001:DB8::1]", "2001:db8::1" },
    { "[2001:db8::/32]:443", "[2001:db8::/32]:443" },
    { "::ffff:192.0.2.1", "192.0.2.1" },
    { "*." LONGEST_NAME ":10000-60000", "*." LONGEST_NAME ":10000-60000" },
};

static void check_accepted(void **state)
{
    const struct accepted *row = *state;
    AUTO(arena) a = arena_new();
    struct net_rule rule, again;
    struct error err;

    assert_int_equal(net_rule_parse(a, slice_of(row->text), &rule, &err), 0);
    assert_string_equal(rule.text, row->want);
    assert_int_equal(net_rule_check_allow(&rule, &err), 0);
    assert_int_equal(net_rule_parse(a, slice_of(rule.text), &again, &err), 0);
    assert_string_equal(again.text, row->want);
}

static const struct refused {
    const char *text, *cure;
} refused[] = {
    { "https://example.com/path", "Write `example.com`" },
    { "https://user@example.com:8443", "Write `example.com:8443`" },
    { "example.com/path", "Write `example.com`" },
    { "example.*", "*.example.com" },
    { "a.*.example.com", "*.example.com" },
    { "10.*", "10.0.0.0/8" },
    { "*corp.test", "\"*.corp.test\"" },
    { ".corp.test", "\"*.corp.test\"" },
    { "*.", "empty" },
    { " ", "empty" },
    { "a..example", "empty" },
    { "example.com..", "empty" },
    { "a\tb.example", "control" },
    { "a.example b.example", "space" },
    { "a.example,b.example", "`,`" },
    { "b\xc3\xbc.example", "xn--" },
    { LONGEST_LABEL "a.example", "63" },
    { LONGEST_NAME "a", "253" },
    { "0x7f.1", "127.0.0.1" },
    { "2130706433", "127.0.0.1" },
    { "010.0.0.1", "8.0.0.1" },
    { "1.2.3.4.5", "number" },
    { "example.0x10", "number" },
    { "*.192.0.2.1", "number" },
    { "10.1.2.3/8", "10.0.0.0/8" },
    { "10.0.0.0/33", "a range is written like" },
    { "2001:db8::1:99999", "[2001:db8::1]:443" },
    { "[example.com]:443", "IPv6" },
    { "[2001:db8::1]443", ":PORT" },
    { "example.com:", "port" },
    { "example.com:0", "1 to 65535" },
    { "example.com:65536", "1 to 65535" },
    { "example.com:https", "1 to 65535" },
    { "example.com:90-80", "80-90" },

    /* These parse, and would do as deny rules. */
    { "localhost:5432", "--host-port 5432" },
    { "app.localhost", "--host-port PORT" },
    { "127.0.0.0/8", "--host-port" },
    { "[::1]:80", "--host-port 80" },
    { "169.254.169.254", "never reachable" },
    { "fe80::/64", "never reachable" },
    { "0.0.0.0", "never reachable" },
};

static void check_refused(void **state)
{
    const struct refused *row = *state;
    AUTO(arena) a = arena_new();
    struct net_rule rule;
    struct error err;
    int r = net_rule_parse(a, slice_of(row->text), &rule, &err);

    assert_int_equal(r < 0 ? r : net_rule_check_allow(&rule, &err), -EINVAL);
    assert_mentions(err.text, row->cure);
}

static const struct target {
    const char *name;
    struct slice text;
    const char *want;
} targets[] = {
    { "a name", SLICE_INIT("Example.com.:443"), "example.com:443" },
    { "hexadecimal", SLICE_INIT("0x7F.1:80"), "127.0.0.1:80" },
    { "one number", SLICE_INIT("3221225985:80"), "192.0.2.1:80" },
    { "octal", SLICE_INIT("0300.0.2.1:80"), "192.0.2.1:80" },
    { "mapped", SLICE_INIT("[::ffff:192.0.2.1]:80"), "192.0.2.1:80" },
    { "IPv6", SLICE_INIT("[2001:db8::1]:22"), "[2001:db8::1]:22" },
    { "no port", SLICE_INIT("example.com") },
    { "a URL", SLICE_INIT("https://example.com:443") },
    { "a wildcard", SLICE_INIT("*.example.com:443") },
    { "NUL in a name", SLICE_INIT("example.com\0.other.example:443") },
    { "NUL after an address", SLICE_INIT("192.0.2.1\0x:443") },
    { "words after an address", SLICE_INIT("192.0.2.1 x:443") },
};

static void check_target(void **state)
{
    const struct target *row = *state;
    struct net_target t;
    struct decision d;
    struct error err;

    assert_int_equal(net_target_parse(row->text, &t, &err), row->want ? 0 : -EINVAL);
    if (!row->want)
        return;
    net_deny(&t, "", &d);
    assert_string_equal(d.target, row->want);
}

static void a_policy_crosses_the_wire_whole_or_not_at_all(void **state)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF wire = BUF_INIT(MIB);
    struct net_rule allow, deny;
    struct net_port publish = { 3000 }, host_port = { 5432, { LAYER_FLAGS } };
    struct net_policy in = { NET_OPEN,     { LAYER_SYSTEM }, { &allow, 1 },
                             { &deny, 1 }, { &publish, 1 },  { &host_port, 1 } };
    struct net_policy out;
    struct error err;

    (void)state;
    assert_int_equal(net_rule_parse(a, slice_of("*.example.com:22"), &allow, &err), 0);
    assert_int_equal(net_rule_parse(a, slice_of("2001:db8::/32"), &deny, &err), 0);
    allow.private = true;
    allow.origin = (struct origin){ LAYER_USER, "/policy.yaml", 7 };
    net_policy_encode(&in, &wire);

    assert_int_equal(net_policy_decode(a, buf_slice(&wire), &out, &err), 0);
    assert_true(out.preset == NET_OPEN && out.preset_origin.layer == LAYER_SYSTEM);
    assert_true(out.allow.len == 1 && out.allow.items[0].private && out.allow.items[0].origin.line == 7);
    assert_string_equal(out.allow.items[0].text, allow.text);
    assert_string_equal(out.allow.items[0].origin.file, "/policy.yaml");
    assert_true(out.deny.len == 1 && !out.deny.items[0].private && out.deny.items[0].range.bits == 32);
    assert_true(net_ports_have(&out.publish, 3000) && net_ports_have(&out.host_ports, 5432));
    assert_false(net_ports_have(&out.host_ports, 3000));

    for (size_t len = 0; len < wire.len; len++)
        assert_int_equal(net_policy_decode(a, slice_from(wire.data, len), &out, &err), -EBADMSG);
    buf_add_text(&wire, "x");
    assert_int_equal(net_policy_decode(a, buf_slice(&wire), &out, &err), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest others[] = { cmocka_unit_test(a_policy_crosses_the_wire_whole_or_not_at_all) };

    return RUN_ROWS(accepted, check_accepted) + RUN_ROWS(refused, check_refused) +
           RUN_ROWS(targets, check_target) + cmocka_run_group_tests(others, NULL, NULL);
}
