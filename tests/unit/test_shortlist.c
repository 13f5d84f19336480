/* With its index and without, a random policy gives the same decision, word for word. */
#include "policy/shortlist.h"

#include "hearing.h"

enum { POLICIES = 150, QUESTIONS = 100 };

static const char *const hosts[] = {
    "a.test",        "b.test",           "a.a.test",  "ba.test",   "c.b.a.test",    "test",
    "192.0.2.1",     "192.0.2.200",      "10.1.2.3",  "[fd00::1]", "[2001:db8::1]", "[64:ff9b::192.0.2.1]",
    "198.51.100.77", "[2002:a01:203::]", "a.example", "localhost",
};
static const char *const wider[] = {
    "*",          "*.test",    "*.a.test",        "*.b.a.test", "*.example", "192.0.2.0/24", "192.0.2.0/25",
    "10.0.0.0/8", "0.0.0.0/0", "[2001:db8::/32]", "[fd00::/8]", "[::/0]",
};
static const char *const ports[] = { "", "", ":443", ":22", ":*" };
static const char *const extras[] = {
    "",
    "",
    ", private: true",
    ", ask: true",
    ", programs: [curl]",
    ", requests: [GET /a]",
    ", requests: [POST /**]",
    ", requests: [GET /a], audit: true",
    ", requests: [GET /**], ask: true",
    ", git: {repos: [a/b]}",
};

static size_t below(uint64_t *seed, size_t n)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (size_t)(*seed >> 33) % n;
}

#define ONE_OF(seed, array) (array)[below(seed, COUNT(array))]

static void make_policy(struct arena *a, uint64_t *seed, struct net_policy *ret)
{
    AUTO_BUF lines = BUF_INIT(MIB);
    struct policy scratch = { a };
    struct error err;

    for (size_t n = 8 + below(seed, 60); n > 0; n--) {
        bool deny = below(seed, 2);
        const char *host = below(seed, 3) == 0               ? ONE_OF(seed, hosts)
                           : below(seed, deny ? 12 : 4) == 0 ? ONE_OF(seed, wider)
                                                             : arena_printf(a, "other%zu.test", n);
        const char *port = ONE_OF(seed, ports);
        const char *line =
            arena_printf(a, "%c{host: \"%s%s\"%s}", deny ? '-' : '+', host, port, ONE_OF(seed, extras));
        if (add_entry(&scratch, slice_of(line), &err) == 0)
            buf_printf(&lines, "%s\n", line);
    }
    buf_add_text(&lines, below(seed, 4) ? "+last.test" : "open");
    assert_int_equal(load_entries(a, buf_text(&lines), ret, &err), 0);
}

static void assert_same(const struct decision *a, const struct decision *b)
{
    assert_int_equal(a->allow, b->allow);
    assert_int_equal(a->audited, b->audited);
    assert_int_equal(a->askable, b->askable);
    assert_string_equal(a->rule, b->rule);
    assert_string_equal(a->reason, b->reason);
    assert_string_equal(a->cure, b->cure);
}

static void decisions_are_the_same(void **state)
{
    static const char *const answers[] = { "192.0.2.1", "10.1.2.3", "2001:db8::1", "64:ff9b::192.0.2.200" };
    size_t allowed = 0, indexed = 0;
    uint64_t seed = 1;
    struct error err;

    (void)state;
    for (int i = 0; i < POLICIES; i++) {
        AUTO(arena) a = arena_new();
        struct net_policy fast, plain;

        make_policy(a, &seed, &fast);
        plain = fast;
        plain.allow.index = plain.deny.index = NULL;
        indexed += fast.allow.index && fast.deny.index;
        for (int j = 0; j < QUESTIONS; j++) {
            const char *host = ONE_OF(&seed, hosts), *method = below(&seed, 2) ? "GET" : "POST";
            const char *text =
                arena_printf(a, "%s https://%s:%d/a", method, host, below(&seed, 4) ? 443 : 22);
            struct typed_request q;
            struct decision with, without;

            assert_int_equal(typed_request_parse(a, slice_of(text), &q, &err), 0);
            if (!q.target.has_address && below(&seed, 2))
                q.target.has_address = addr_parse(slice_of(ONE_OF(&seed, answers)), &q.target.address);
            assert_int_equal(typed_request_decide(&fast, &q, &with, &err), 0);
            assert_int_equal(typed_request_decide(&plain, &q, &without, &err), 0);
            assert_same(&with, &without);
            allowed += with.allow;
        }
    }
    assert_in_range(indexed, POLICIES / 2, POLICIES);
    assert_in_range(allowed, POLICIES * QUESTIONS / 10, POLICIES * QUESTIONS * 9 / 10);
}

static size_t length_of(const struct net_rules *rules, const char *name)
{
    struct net_target t = { .port = 443 };
    size_t n = 0;

    text_format(t.name, sizeof t.name, "%s", name);
    for (struct shortlist s = shortlist_for(rules, &t); shortlist_next(&s);)
        n++;
    return n;
}

static void it_is_short_unless_it_cannot_be_sure(void **state)
{
    AUTO(arena) a = arena_new();
    struct net_rules rules = { 0 };
    const char *deep = "test";
    struct error err;

    (void)state;
    for (int i = 0; i < 1000; i++) {
        deep = i <= SHORTLIST_CHAINS_MAX ? arena_printf(a, "d.%s", deep) : deep;
        const char *text =
            i <= SHORTLIST_CHAINS_MAX ? arena_printf(a, "*.%s", deep) : arena_printf(a, "h%d.test", i);
        assert_int_equal(net_rule_parse(a, slice_of(text), LIST_PUSH(a, &rules), &err), 0);
    }
    assert_int_equal(shortlist_index(a, &rules, &err), 0);
    assert_in_range(length_of(&rules, "h500.test"), 1, 5);
    assert_int_equal(length_of(&rules, arena_printf(a, "more.%s", deep)), 1000);

    assert_int_equal(net_rule_parse(a, slice_of("later.test"), LIST_PUSH(a, &rules), &err), 0);
    assert_int_equal(length_of(&rules, "later.test"), 1001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decisions_are_the_same),
        cmocka_unit_test(it_is_short_unless_it_cannot_be_sure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
