#include "rows.h"

#include "policy/proxy.h"

static const struct url_row {
    const char *name, *url;
    const char *shown, *authorization; /* a NULL `shown`: refused */
} url_rows[] = {
    { "in full", "http://me:secret@Proxy.Example:3128/", "http://proxy.example:3128", "Basic bWU6c2VjcmV0" },
    { "no scheme", "proxy.example:8080", "http://proxy.example:8080" },
    { "no port", "HTTP://192.0.2.1", "http://192.0.2.1:80" },
    { "IPv6", "http://[2001:db8::1]:3128", "http://[2001:db8::1]:3128" },
    { "escapes", "http://a%5Cb:p%40@proxy.example", "http://proxy.example:80", "Basic YVxiOnBA" },
    { "a bare @ in the password", "http://a\\b:p@@proxy.example", "http://proxy.example:80",
      "Basic YVxiOnBA" },
    { "a line end cannot start a header", "http://a:%0D%0A@proxy.example", "http://proxy.example:80",
      "Basic YToNCg==" },
    { "a user alone", "http://me@proxy.example", "http://proxy.example:80", "Basic bWU6" },
    { "empty", "" },
    { "no host", "http://me:secret" },
    { "a path", "http://me:secret@proxy.example/proxy.pac" },
    { "a mistyped scheme", "secret://proxy.example" },
};

static void check_url(void **state)
{
    const struct url_row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF wire = BUF_INIT(KIB);
    struct proxies sent = { .except = "" }, received;
    struct error err;

    int code = proxy_parse(a, slice_of(row->url), "test", &sent.other, &err);
    assert_int_equal(code, row->shown ? 0 : -EINVAL);
    if (code < 0) {
        assert_null(strstr(err.text, "secret"));
        return;
    }
    proxies_encode(&sent, &wire);
    assert_int_equal(proxies_decode(a, buf_slice(&wire), &received, &err), 0);
    assert_null(received.plain);
    assert_string_equal(received.other->shown, row->shown);
    assert_string_equal(received.other->authorization ? received.other->authorization : "",
                        row->authorization ? row->authorization : "");
    for (size_t len = 0; len < wire.len; len++)
        assert_int_equal(proxies_decode(a, slice_from(wire.data, len), &received, &err), -EBADMSG);
}

static const struct exception_row {
    const char *name, *except, *target;
    bool direct;
} exception_rows[] = {
    { "a domain", "a.example, corp.example", "corp.example:443", true },
    { "a subdomain", "corp.example", "a.b.corp.example:443", true },
    { "a leading dot or star", ".a.example *.corp.example", "corp.example:443", true },
    { "not a mere suffix", "corp.example", "notcorp.example:443", false },
    { "a port", "corp.example:22", "corp.example:22", true },
    { "another port", "corp.example:22", "corp.example:443", false },
    { "a range", "10.0.0.0/8", "10.1.2.3:443", true },
    { "a range is not for names", "0.0.0.0/0", "example.com:443", false },
    { "IPv6", "2001:db8::1", "[2001:db8::1]:443", true },
    { "nonsense", "<local>,,.,*.", "example.com:443", false },
    { "loopback, always", "", "localhost:443", true },
};

static void check_exception(void **state)
{
    const struct exception_row *row = *state;
    struct proxies p = { .other = &(struct proxy){ .shown = "" }, .except = row->except };
    struct net_target t;
    struct error err;

    assert_int_equal(net_target_parse(slice_of(row->target), &t, &err), 0);
    assert_int_equal(proxies_find(&p, &t) == NULL, row->direct);
}

enum { PRIVATE = 1, ANY_NAME = 2 };

static const struct route_row {
    const char *name, *allow, *target, *addresses;
    enum proxy_route route;
    unsigned flags;
} route_rows[] = {
    { "listed", "example.com", "example.com:443", "192.0.2.1", PROXY_BY_NAME },
    { "listed, and unknown here", "*.example.com", "a.example.com:443", "", PROXY_BY_NAME },
    { "not listed", "*", "example.com:443", "192.0.2.1", PROXY_BY_ADDRESS },
    { "not listed, and unknown here", "*", "example.com:443", "", PROXY_DENIED },
    { "any_name", "*", "example.com:443", "", PROXY_BY_NAME, ANY_NAME },
    { "an address", "192.0.2.1", "192.0.2.1:443", "192.0.2.1", PROXY_BY_ADDRESS, ANY_NAME },
    { "metadata by address", "*", "169.254.169.254:80", "169.254.169.254", PROXY_DENIED, ANY_NAME | PRIVATE },
    { "metadata among others", "example.com", "example.com:80", "192.0.2.1 169.254.169.254", PROXY_DENIED,
      PRIVATE },
    { "link-local", "example.com", "example.com:80", "fe80::1", PROXY_DENIED, PRIVATE },
    { "metadata by name", "*.google.internal", "metadata.google.internal:80", "", PROXY_DENIED,
      ANY_NAME | PRIVATE },
    { "loopback", "example.com", "example.com:80", "127.0.0.1", PROXY_DENIED },
    { "loopback, allowed, is ours", "example.com", "example.com:80", "127.0.0.1", PROXY_DIRECT, PRIVATE },
    { "private", "example.com", "example.com:80", "10.0.0.1", PROXY_DENIED },
    { "private, allowed", "example.com", "example.com:80", "10.0.0.1", PROXY_BY_NAME, PRIVATE },
};

static void check_route(void **state)
{
    const struct route_row *row = *state;
    AUTO(arena) a = arena_new();
    struct net_rule rule;
    struct net_policy policy = { .preset = NET_LOCKED, .allow = { &rule, 1 } };
    struct proxies p = { .except = "", .any_name = row->flags & ANY_NAME };
    struct net_target t, found[2];
    struct slice address;
    struct decision d;
    struct error err;
    size_t count = 0;

    assert_int_equal(net_rule_parse(a, slice_of(row->allow), &rule, &err), 0);
    rule.private = row->flags & PRIVATE;
    rule.origin = (struct origin){ LAYER_FLAGS };
    assert_int_equal(net_target_parse(slice_of(row->target), &t, &err), 0);
    for (struct slice rest = slice_of(row->addresses); slice_next_field(&rest, ' ', &address); count++) {
        found[count] = t;
        found[count].has_address = true;
        assert_true(addr_parse(address, &found[count].address));
    }
    assert_int_equal(proxies_route(&p, &policy, &t, found, count, &d), row->route);
}

int main(void)
{
    return RUN_ROWS(url_rows, check_url) + RUN_ROWS(exception_rows, check_exception) +
           RUN_ROWS(route_rows, check_route);
}
