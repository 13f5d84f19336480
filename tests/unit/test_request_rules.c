/* `requests`, how entries combine, and what the loader refuses. */
#include "hearing.h"

#define ALLOWED "+requests: [GET /allowed/**]"
#define NOT_ADMIN "+h.test\n-requests: [DELETE /admin/**, GET /keys]"
#define SEARCH "+requests: ['GET /s?q=*&type=code']"
#define PRESET "=requests: [GET /**]"
#define NO "not allowed"

static const struct hearing_row paths[] = {
    { "a match", ALLOWED, "GET /allowed/a/b?token=SECRET" },
    { "HEAD is a GET", ALLOWED, "HEAD /allowed/a" },
    { "another method", ALLOWED, "PUT /allowed/a?k=SECRET", "SECRET", NO,
      "{host: \"h.test\", requests: [\"PUT /allowed/a\"]}" },
    { "a lower-case method", ALLOWED, "get /allowed/a", NULL, NO },
    { "another path", ALLOWED, "GET /allowedx", NULL, NO },
    { "another case", ALLOWED, "GET /Allowed/a", NULL, NO },
    { "an encoded letter", ALLOWED, "GET /%61llowed/a" },
    { "several methods", "+requests: PUT|POST /a", "POST /a" },
    { "an empty list", "+requests: []", "GET /", NULL, NO },
    { "odd bytes in the cure", ALLOWED, "GET /a%20%22%7B%3F%25%C3%A9", NULL, NO },
    { "dots", ALLOWED, "GET /allowed/../other", NULL, "dot segment" },
    { "encoded dots", ALLOWED, "GET /allowed/%2e%2e/other", NULL, "dot segment" },
    { "two slashes", ALLOWED, "GET /allowed//a", NULL, "empty segment" },
    { "a semicolon", ALLOWED, "GET /allowed/a;x", NULL, "semicolon" },
    { "a backslash", ALLOWED, "GET /allowed/..\\other", NULL, "backslash" },
    { "with any path allowed, none is ambiguous", "+requests: [GET /**]", "GET /a//b;c" },
    { "an encoded slash beneath **", ALLOWED, "GET /allowed/a%2Fb" },
    { "an encoded slash may divide", "+requests: [GET /*]", "GET /admin%2Fkeys", NULL, NO,
      "GET /admin%2Fkeys" },
    { "an encoded slash may not divide", ALLOWED, "GET /allowed%2Fa", NULL, NO },
    { "an encoded slash that is asked for", "+requests: [GET /p/acme%2F*/issues]",
      "GET /p/acme%2fapp/issues" },
    { "a scoped package", "+requests: [GET /@scope/*]", "GET /@scope%2Fname" },
    { "beneath a scoped package", "+requests: [GET /@scope/**]", "GET /@scope%2Fname%2Fx", NULL, NO },

    { "a WebSocket", ALLOWED, "WEBSOCKET /allowed/a", NULL, "WebSocket", "WEBSOCKET /allowed/a" },
    { "a WebSocket by name", "+requests: [WEBSOCKET /a]", "WEBSOCKET /a" },
    { "WEBSOCKET is no GET", "+requests: [WEBSOCKET /a]", "GET /a", NULL, NO },
    { "a GET with a body", ALLOWED, "GET /allowed/a", "x", "with a body", "GET+BODY" },
    { "_method", ALLOWED, "GET /allowed/a?x=1&%5Fmethod=DELETE", NULL, "overrides" },
    { "_method as PHP spells it", ALLOWED, "GET /allowed/a?.METHOD=DELETE", NULL, "overrides" },
    { "_method after a semicolon", ALLOWED, "GET /allowed/a?x=1;_method=DELETE", NULL, "overrides" },
    { "method is an ordinary name", ALLOWED, "GET /allowed/a?method=x&payment_method=y" },
    { "an override header", ALLOWED, "GET /allowed/a\nX-HTTP-Method-Override: PUT", NULL, "overrides" },

    { "a query", SEARCH, "GET /s?type=c%6Fde&q=a/b" },
    { "a parameter that may be empty may be missing", SEARCH, "GET /s?type=code" },
    { "a missing parameter", SEARCH, "GET /s?q=SECRET", NULL, NO },
    { "a second value", SEARCH, "GET /s?type=code&type=SECRET", NULL, NO },
    { "another parameter", SEARCH, "GET /s?type=code&x=1", NULL, NO },
    { "a semicolon in the query", SEARCH, "GET /s?type=code&q=a;type=user", NULL, NO },
    { "other parameters allowed", "+requests: ['GET /s?type=code&*']", "GET /s?type=code&x=1" },
    { "but not a look-alike", "+requests: ['GET /s?type=code&*']", "GET /s?type=code&Type[]=user", NULL, NO },
    { "no query at all", "+requests: ['GET /s?']", "GET /s?a", NULL, NO },

    { "deny leaves the rest", NOT_ADMIN, "GET /admin/a" },
    { "deny", NOT_ADMIN, "DELETE /admin/a", NULL, "deny list", "remove `DELETE /admin/**`" },
    { "deny in any case", NOT_ADMIN, "delete /ADMIN", NULL, "deny list" },
    { "deny with a final slash", NOT_ADMIN, "HEAD /keys/", NULL, "deny list" },
    { "deny through an encoded slash", NOT_ADMIN, "DELETE /admin%2Fa", NULL, "deny list" },
    { "deny what is ambiguous", NOT_ADMIN, "DELETE /x/../admin/a", NULL, "dot segment" },
    { "but only for that method", NOT_ADMIN, "PUT /x//y" },
    { "deny an override", NOT_ADMIN, "POST /admin/a?_method=DELETE", NULL, "overrides" },
    { "denying GET denies an upgrade", NOT_ADMIN, "WEBSOCKET /keys", NULL, "deny list" },
    { "deny by query", "+h.test\n-requests: ['* /**?force=t*']", "PUT /a?force=no&Force=TRUE", NULL,
      "deny list" },
    { "deny by another query", "+h.test\n-requests: ['* /**?force=t*']", "PUT /a?force=no" },
};

static const struct hearing_row entries[] = {
    { "deny wins", "+requests: [GET /a]\n-requests: [GET /**]", "GET /a", NULL, "deny list" },
    { "deny allows nothing", "-requests: [PUT /**]", "GET /a", NULL, "allow list" },
    { "entries are alternatives", ALLOWED "\n+requests: [PUT /b]", "PUT /b" },
    { "rules displace a bare entry", "+h.test\n" ALLOWED, "GET /b", NULL, NO },
    { "and a wildcard", "+*.test\n" ALLOWED, "GET /b", NULL, NO },
    { "and the open preset", "open\n" ALLOWED, "GET /b", NULL, NO },
    { "on other ports too", "open\n+{host: 'h.test:8443', requests: [GET /a]}", "GET /a", NULL, "this port" },
    { "and the preset's rules", PRESET "\n" ALLOWED, "GET /b", NULL, NO },
    { "but not for another host", "+h.test\n+{host: other.test, requests: []}", "PUT /b" },
    { "the preset's rules hold", PRESET, "PUT /b", NULL, NO, "or --allow h.test" },
    { "a bare entry lifts them", PRESET "\n+h.test", "PUT /b" },
    { "a bare entry of the preset does not", PRESET "\n=*.test", "PUT /b", NULL, NO },

    { "audit allows", ALLOWED ", audit: true", "PUT /b", NULL, NO, .audited = true },
    { "audit is silent on a match", ALLOWED ", audit: true", "GET /allowed/a" },
    { "audit beside a bare entry", "+h.test\n" ALLOWED ", audit: true", "PUT /b", NULL, NO, .audited = true },
    { "audit on a deny rule", NOT_ADMIN ", audit: true", "DELETE /admin", NULL, "deny list",
      .audited = true },
    { "audit on a bare deny", "+h.test\n-audit: true", "GET /", NULL, "deny list", .audited = true },
    { "audit: false", ALLOWED ", audit: false", "PUT /b", NULL, NO },
    { "audit lifts no other entry", ALLOWED "\n+requests: [PUT /b], audit: true", "PUT /c", NULL, NO },
    { "even for what it names", ALLOWED "\n+requests: [PUT /b], audit: true", "PUT /b", NULL, NO,
      "remove `audit: true`" },
    { "nor the preset", PRESET "\n" ALLOWED ", audit: true", "PUT /b", NULL, NO },
    { "nor a deny rule", NOT_ADMIN "\n" ALLOWED ", audit: true", "DELETE /admin", NULL, "deny list" },
    { "an audited deny lifts nothing", ALLOWED "\n-requests: [PUT /**], audit: true", "PUT /b", NULL, NO },
};

static const struct inspection_row {
    const char *name, *policy;
    bool inspected;
} inspections[] = {
    { "bare", "+h.test\n-other.test", false },
    { "rules", ALLOWED, true },
    { "audited rules", "+h.test\n" ALLOWED ", audit: true", true },
    { "deny rules", NOT_ADMIN, true },
    { "the preset", PRESET, true },
    { "the preset and a bare entry", PRESET "\n+h.test", false },
};

static void check_inspection(void **state)
{
    const struct inspection_row *row = *state;
    AUTO(arena) a = arena_new();
    struct net_policy p;
    struct error err;

    assert_int_equal(load_entries(a, row->policy, &p, &err), 0);
    assert_int_equal(request_rules_apply(&p, &(struct net_target){ "h.test", 443 }), row->inspected);
}

static void dialling_the_address_is_no_way_round(void **state)
{
    AUTO(arena) a = arena_new();
    struct net_policy p;
    struct net_target t;
    struct decision d;
    struct error err;

    (void)state;
    assert_int_equal(load_entries(a, "open\n" ALLOWED, &p, &err), 0);
    assert_int_equal(net_target_parse(slice_of("192.0.2.1:443"), &t, &err), 0);
    assert_true(net_decide_tls_name(&p, &t, slice_of("other.test"), &d));
    assert_false(net_decide_tls_name(&p, &t, slice_of("h.test"), &d));
    assert_mentions(d.reason, "request rules");
}

static const struct mistake_row {
    const char *entry, *advice;
} mistakes[] = {
    { "+requests: [/a]", "a method and a path" },
    { "+requests: [GET /a POST /b]", "a method and a path" },
    { "+requests: [get /a]", "as GET" },
    { "-requests: [DELTE /a]", "not a method" },
    { "+requests: [GET a]", "starts with a slash" },
    { "+requests: ['GET https://h.test/a']", "no host" },
    { "+requests: [GET /a/../b]", "dot segment" },
    { "+requests: ['GET /{a,b}']", "only wildcards" },
    { "+requests: [GET /a/%2a]", "a star itself" },
    { "+requests: ['GET /a?x*=1']", "no wildcard" },
    { "-requests: ['GET /a?']", "name a parameter" },
    { "+requests: ", "missing" },
    { "+requests: [{path: /a}]", "single value" },
    { "+audit: true", "no request rule" },
    { "+requests: [], audit: maybe", "true or false" },
    { "-{host: 192.0.2.1, requests: [GET /a]}", "by address" },
    { "+graphql: {}", "operations: [query]" },
    { "+graphql: {operations: [queries]}", "query, mutation" },
    { "+graphql: {operation: [query]}", "unknown key" },
    { "+graphql: {operations: [query], path: []}", "empty" },
    { "+graphql: {operations: [query], path: graphql}", "slash" },
    { "-graphql: {persisted: true}", "always denies" },
    { "+mcp: ", "missing" },
    { "+mcp: {path: /a}", "name the tools" },
    { "+mcp: {tools: [{args: {a: b}}]}", "name is missing" },
    { "+mcp: {tools: [{name: a, args: [b]}]}", "each argument" },
    { "+mcp: {tools: [{name: a, args: {b: }}]}", "missing" },
    { "+jsonrpc: {tools: [a]}", "unknown key" },
    { "+git: {push: [main]}", "name the repos" },
    { "+git: {repos: ['https://h.test/a']}", "not a URL" },
    { "+git: {repos: [a], push: ['a..b']}", "no ref" },
    { "+git: {repos: [a], fetch: [main]}", "true or false" },
};

static void check_mistake(void **state)
{
    const struct mistake_row *row = *state;
    AUTO(arena) a = arena_new();
    struct net_policy p;
    struct error err;

    assert_int_equal(load_entries(a, row->entry, &p, &err), -EINVAL);
    assert_true(text_starts(err.text, "p.yaml:1: "));
    assert_mentions(err.text, row->advice);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(dialling_the_address_is_no_way_round) };

    return RUN_ROWS(paths, check_hearing) + RUN_ROWS(entries, check_hearing) +
           RUN_ROWS(inspections, check_inspection) + RUN_ROWS(mistakes, check_mistake) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
