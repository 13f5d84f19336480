/* Whatever the decision functions allow under one policy and not under another, the comparison reports. */
#include "policy/compare/compare.h"

#include "hearing.h"
#include "policy/load.h"
#include "policy/preset.h"
#include "policy/request/glob.h"

enum { ENTRIES_MAX = 6 };

static const char *const presets[] = { "locked", "locked", "balanced", "open" };
static const char *const hosts[] = { "h.test",      "h.test",   "h.test",   "*.test",     "h.test:1-500",
                                     "h.test:8443", "*",        "*.h.test", "10.0.0.0/8", "10.1.0.0/16:*",
                                     "*:*",         "pypi.org", "0.0.0.0/0" };
static const char *const scopes[] = {
    "",
    "",
    "",
    ", requests: [GET /**]",
    ", requests: [GET /a/*]",
    ", requests: [GET /a/**]",
    ", requests: [GET /*/b, POST /a/b]",
    ", requests: ['* /**']",
    ", requests: ['GET /a/b?q=1']",
    ", requests: ['GET|POST /a/**'], audit: true",
    ", requests: [GET /**], git: {repos: a/b}",
    ", git: {repos: 'a/*', push: x}",
    ", git: {repos: '**', push: true}",
    ", graphql: {operations: [query]}",
    ", graphql: {operations: [query, mutation], fields: [f]}",
    ", mcp: {tools: [t]}",
    ", mcp: {tools: ['*']}",
    ", mcp: {tools: [{name: t, args: {p: 'a/*'}}]}",
};
static const char *const for_both[] = { "", "", "", "", ", programs: git", ", programs: [git, curl]" };
static const char *const for_allow[] = { "", "", "", "", ", private: true", ", ask: true" };

static const struct {
    const char *text, *address;
} targets[] = {
    { "h.test:443", "192.0.2.1" },   { "h.test:443", "10.1.2.3" },    { "h.test:8443", "192.0.2.1" },
    { "h.test:22", "192.0.2.1" },    { "x.h.test:443", "192.0.2.1" }, { "y.test:443", "10.9.9.9" },
    { "pypi.org:443", "192.0.2.1" }, { "z.example:9", "192.0.2.1" },  { "z.example:80", "192.0.2.1" },
    { "10.1.2.3:22", "10.1.2.3" },   { "10.9.9.9:443", "10.9.9.9" },  { "192.0.2.1:443", "192.0.2.1" },
};
static const char *const programs[] = { "git\n", "curl\n", "sh\n" };

#define CALL(tool, path)                                                                                     \
    "{'jsonrpc':'2.0','id':1,'method':'tools/call','params':{'name':'" tool "','arguments':{'p':'" path "'}" \
    "}}"

static const struct hearing_row requests[] = {
    { .request = "GET /" },
    { .request = "GET /a/b" },
    { .request = "GET /a/b?q=1" },
    { .request = "GET /a/b/c" },
    { .request = "GET /c/b" },
    { .request = "POST /a/b", .body = "{}" },
    { .request = "DELETE /z" },
    { .request = "GET /a/b.git/info/refs?service=git-upload-pack" },
    { .request = "GET /a/c.git/info/refs?service=git-upload-pack" },
    { .request = "GET /a/c.git/info/refs?service=git-receive-pack" },
    { .request = "GET /c/d.git/info/refs?service=git-receive-pack" },
    { .request = "POST /graphql", .body = "{'query':'{g}'}" },
    { .request = "POST /graphql", .body = "{'query':'mutation {f}'}" },
    { .request = "POST /mcp", .body = CALL("t", "a/b") },
    { .request = "POST /mcp", .body = CALL("t", "c") },
    { .request = "POST /mcp", .body = CALL("u", "c") },
};

static uint64_t rounds = 200, seed = 8;

static size_t below(size_t n)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % n;
}

#define PICK(list) (list)[below(COUNT(list))]

struct sketch {
    const char *preset;
    struct line {
        bool deny;
        const char *host, *scope, *programs, *more;
    } lines[ENTRIES_MAX];
    size_t len;
};

static struct line random_line(void)
{
    struct line l = { below(5) == 0 };

    l.host = PICK(hosts);
    l.scope = PICK(scopes);
    l.programs = PICK(for_both);
    l.more = PICK(for_allow);
    return l;
}

/* One small step, so that one finding cannot stand in for another that was missed. */
static struct sketch changed(struct sketch s)
{
    struct line *l = &s.lines[below(s.len)], other = random_line();

    switch (below(8)) {
    case 0:
        s.preset = PICK(presets);
        break;
    case 1:
        *l = s.lines[--s.len];
        break;
    case 2:
        l->host = other.host;
        break;
    case 3:
        l->scope = other.scope;
        break;
    case 4:
        l->programs = other.programs;
        break;
    case 5:
        l->more = other.more;
        break;
    default:
        s.lines[s.len++] = other;
    }
    return s;
}

static const char *spell(struct arena *a, const struct sketch *s)
{
    const char *lists[2] = { "", "" };

    for (const struct line *l = s->lines; l < s->lines + s->len; l++)
        lists[l->deny] = arena_printf(a, "%s{host: '%s'%s%s%s}, ", lists[l->deny], l->host, l->scope,
                                      l->programs, l->deny ? "" : l->more);
    return arena_printf(a, "network: {preset: %s, allow: [%s], deny: [%s]}", s->preset, lists[0], lists[1]);
}

/* False for what the loader refuses, such as request rules that deny a range. */
static bool load_text(struct arena *a, const char *text, struct policy *ret, struct net_policy *ret_net)
{
    struct load l = { .layer = LAYER_POLICY_FLAG };
    struct policy whole = { a };
    struct node root;
    struct error err;

    assert_int_equal(policy_defaults(a, &l.policy, &err), 0);
    assert_int_equal(document_parse(a, "p.yaml", slice_of(text), &root, &err), 0);
    if (load_section(&l, root.children.items, &err) < 0)
        return false;
    *ret = l.policy;
    assert_int_equal(policy_merge(&whole, ret, &err), 0);
    if (policy_choice(ret, KEY_PRESET)->number == NET_BALANCED)
        assert_int_equal(preset_add_balanced(&whole, &err), 0);
    assert_int_equal(policy_network(&whole, ret_net, &err), 0);
    return true;
}

/* 0 denied, 1 asked about, 2 allowed. */
static int level(const struct decision *d)
{
    return d->allow ? 2 : d->askable != ASK_NEVER;
}

static int request_level(const struct net_policy *p, const struct net_target *t, struct net_request q,
                         int connection)
{
    struct request_verdict v;
    struct error err;

    if (connection == 0 || !request_rules_apply(p, t))
        return connection;
    q.target = t;
    assert_int_equal(request_decide(p, &q, &v, &err), 0);
    return level(&v.decision) < connection ? level(&v.decision) : connection;
}

/* Sets gains[0] if some probe fares better under the first policy, and gains[1] if under the second. */
static void probe(const struct net_policy both[2], const struct typed_request *made, bool gains[2])
{
    for (size_t n = 0; n < COUNT(targets) * COUNT(programs); n++) {
        struct net_target t;
        struct decision d[2];
        struct error err;

        assert_int_equal(net_target_parse(slice_of(targets[n / COUNT(programs)].text), &t, &err), 0);
        t.has_address = addr_parse(slice_of(targets[n / COUNT(programs)].address), &t.address);
        text_format(t.program.names, sizeof t.program.names, "%s", programs[n % COUNT(programs)]);
        net_decide(&both[0], &t, &d[0]);
        net_decide(&both[1], &t, &d[1]);

        /* A request of every kind to the first few; one will do elsewhere. */
        for (size_t i = 0; i < (n < COUNT(programs) ? COUNT(requests) : 1); i++) {
            struct net_request q = made[n < COUNT(programs) ? i : below(COUNT(requests))].request;
            int change =
                request_level(&both[1], &t, q, level(&d[1])) - request_level(&both[0], &t, q, level(&d[0]));
            gains[change > 0] |= change != 0;
        }
        gains[level(&d[1]) > level(&d[0])] |= level(&d[1]) != level(&d[0]);
    }
}

static void no_widening_is_missed(void **state)
{
    AUTO(arena) lasting = arena_new();
    struct typed_request made[COUNT(requests)];
    size_t witnessed = 0, cleared = 0, reported = 0;

    (void)state;
    for (size_t i = 0; i < COUNT(requests); i++)
        make_request(lasting, &requests[i], &made[i]);
    for (size_t round = 0; round < rounds; round++) {
        AUTO(arena) a = arena_new();
        struct sketch first = { PICK(presets) };
        for (size_t len = 1 + below(ENTRIES_MAX - 1); first.len < len;)
            first.lines[first.len++] = random_line();

        struct sketch second = changed(first);
        const char *texts[] = { spell(a, &first), spell(a, &second) };
        struct policy p[2];
        struct net_policy net[2];
        struct comparison found;
        struct error err;
        bool gains[2] = { false };

        if (!load_text(a, texts[0], &p[0], &net[0]) || !load_text(a, texts[1], &p[1], &net[1]))
            continue;
        assert_int_equal(policy_compare(&p[0], &p[1], "/work", "/home/me", &found, &err), 0);
        probe(net, made, gains);
        if ((gains[1] && found.widens.len == 0) || (gains[0] && found.narrows.len == 0))
            fail_msg("missed a difference between\n%s\n%s", texts[0], texts[1]);
        if (text_is(texts[0], texts[1]))
            assert_int_equal(found.widens.len + found.may_widen.len + found.narrows.len, 0);
        witnessed += gains[1];
        reported += found.widens.len > 0;
        cleared += found.widens.len == 0 && !text_is(texts[0], texts[1]);
    }

    /* Neither is it enough to report everything. */
    print_message("%zu reported, %zu of them witnessed; %zu cleared\n", reported, witnessed, cleared);
    assert_true(witnessed > rounds / 10 && cleared > rounds / 4 && reported < 2 * witnessed);
}

/* Every glob of a small alphabet, against every other and every text. */
static void a_glob_covers_only_what_it_matches(void **state)
{
    static const char *const parts[] = { "", "a", "/", "*", "**", "/**" };
    static const char *const texts[] = { "",    "a",   "b",  "/",   "aa",   "a/",    "/a",    "/b",
                                         "a/a", "a/b", "//", "/a/", "/a/b", "a/b/a", "/b/b/a" };
    enum { N = COUNT(parts), GLOBS = N * N * N };
    char globs[GLOBS][16];

    (void)state;
    for (size_t i = 0; i < GLOBS; i++)
        TEXT_JOIN(globs[i], sizeof globs[i], parts[i % N], parts[i / N % N], parts[i / N / N]);
    for (size_t n = 0; n < (size_t)2 * GLOBS * GLOBS; n++) {
        const char *wide = globs[n / 2 % GLOBS], *glob = globs[n / 2 / GLOBS];
        unsigned flags = n % 2 ? GLOB_FLAT : GLOB_PLAIN;
        for (size_t i = 0, len = glob_covers(wide, glob, flags) ? COUNT(texts) : 0; i < len; i++)
            if (glob_matches(glob, slice_of(texts[i]), flags) &&
                !glob_matches(wide, slice_of(texts[i]), flags))
                fail_msg("%s does not cover %s: %s", wide, glob, texts[i]);
    }
}

static void every_key_has_a_rule(void **state)
{
    (void)state;
    for (enum key key = 0; key < KEYS; key++)
        if (!policy_compare_has_rule(key))
            fail_msg("give %s.%s a row in policy/compare/compare.c", policy_keys[key].section,
                     policy_keys[key].name);
}

/* The comparison reads these by name. One that it did not know could widen unseen. */
static void every_key_of_an_entry_is_compared(void **state)
{
    const struct syntax *const tables[] = { syntax_allow, syntax_git,  syntax_graphql, syntax_mcp,
                                            syntax_call,  syntax_rule, syntax_budget };
    AUTO_BUF keys = BUF_INIT(MIB);

    (void)state;
    for (size_t i = 0; i < COUNT(tables); i++) {
        syntax_list(tables[i], &keys);
        buf_add_text(&keys, "; ");
    }
    assert_string_equal(buf_text(&keys),
                        "host private ask programs requests graphql mcp jsonrpc git audit; "
                        "repos fetch push delete push_options; "
                        "path operations names fields persisted args through remembered; path tools methods; "
                        "name args; name match except at_most only_after never_after; count bytes per; ");
}

/* test_compare [ROUNDS SEED] */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_widening_is_missed),
        cmocka_unit_test(a_glob_covers_only_what_it_matches),
        cmocka_unit_test(every_key_has_a_rule),
        cmocka_unit_test(every_key_of_an_entry_is_compared),
    };

    if (argc == 3 && !(slice_to_u64(slice_of(argv[1]), &rounds) && slice_to_u64(slice_of(argv[2]), &seed)))
        return 2;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
