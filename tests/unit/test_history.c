#include "rows.h"

#include <sys/mman.h>

#include "base/file.h"
#include "policy/document.h"
#include "policy/history/history.h"

static int load(struct arena *a, const char *yaml, struct history_rules *ret, struct error *err)
{
    struct node *root = arena_alloc(a, sizeof *root);
    struct policy p = { .arena = a };
    const struct node *items;

    *ret = (struct history_rules){ 0 };
    if (document_parse(a, "policy.yaml", slice_of(yaml), root, err) < 0)
        return err->code;
    for (size_t i = 0, len = node_items(root, &items); i < len; i++)
        if (policy_add(&p, KEY_RULES, (struct entry){ "", .node = &items[i] }, err) < 0)
            return err->code;
    return history_rules_collect(&p, ret, err);
}

static const struct slip {
    const char *yaml, *mentioned;
} slips[] = {
    { "{match: {host: a.example}, at_most: {count: 1, per: 1m}}", "no name" },
    { "{name: a b, match: {host: a.example}, at_most: {count: 1, per: 1m}}", "letters" },
    { "{name: r, at_most: {count: 1, per: 1m}}", "`match`" },
    { "{name: r, match: {host: a.example}}", "one of" },
    { "{name: r, match: {host: a.example}, at_most: {count: 1, per: 1m}, never_after: {read: x}}", "one of" },
    { "{name: r, match: {}, never_after: {read: x}}", "one kind" },
    { "{name: r, match: {host: []}, never_after: {read: x}}", "missing" },
    { "{name: r, match: {read: x}, never_after: {read: x}}", "read" },
    { "{name: r, match: {host: 10.0.0.0/8}, never_after: {read: x}}", "Name the host" },
    { "{name: r, match: {host: 'localhost:80', request: GET /}, never_after: {read: x}}", "localhost" },
    { "{name: r, match: {git: pull}, never_after: {read: x}}", "push, fetch" },
    { "{name: r, match: {git: push}, never_after: {read: x, host: a.example}}", "one kind" },
    { "{name: r, match: {git: push}, never_after: {read: '*.csv'}}", "wildcard" },
    { "{name: r, match: {git: push}, never_after: {read: x, within: 1m}}", "stays known" },
    { "{name: r, match: {git: push}, never_after: {check: x, unchanged: true}}", "only with" },
    { "{name: r, match: {git: push}, at_most: {count: 0, per: 1m}}", "network.deny" },
    { "{name: r, match: {git: push}, at_most: {count: 1}}", "per" },
    { "{name: r, match: {git: push}, at_most: {count: 1, bytes: 1, per: 1m}}", "at_most" },
    { "{name: r, match: {git: push}, at_most: {count: 1, per: 10}}", "unit" },
    { "{name: r, match: {git: push}, at_most: {bytes: lots, per: 1m}}", "size" },
    { "{name: r, match: {check: x}, at_most: {bytes: 1M, per: 1m}}", "no bytes" },
};

static void check_slip(void **state)
{
    const struct slip *row = *state;
    AUTO(arena) a = arena_new();
    struct history_rules rules;
    struct error err;

    assert_int_equal(load(a, row->yaml, &rules, &err), -EINVAL);
    assert_mentions(err.text, "policy.yaml:1");
    assert_mentions(err.text, row->mentioned);
}

/* Rule n is about the host n.example. */
static const char scheme[] =
    "- {name: few, match: {host: [0.example, 1.example]}, at_most: {count: 3, per: 10s}}\n"
    "- {name: many, match: {host: [1.example, 2.example]}, at_most: {count: 200, per: 10m}}\n"
    "- {name: after, match: {host: 3.example}, only_after: {host: 0.example, within: 4s}}\n"
    "- {name: not-after, match: {host: '*'}, except: [0.example, 1.example, 2.example, 3.example],\n"
    "   never_after: {host: 3.example, within: 3s}}\n";

enum { HOSTS = 5, EVENTS = 20000 };

struct event {
    int64_t at_ms;
    unsigned host;
};

static unsigned count_since(const struct event *log, size_t len, int64_t after_ms, unsigned first,
                            unsigned last)
{
    unsigned count = 0;

    for (size_t i = 0; i < len; i++)
        count += log[i].at_ms > after_ms && log[i].host >= first && log[i].host <= last;
    return count;
}

/* The scheme again, by replaying all that was allowed. */
static bool replay_allows(const struct event *log, size_t len, struct event e)
{
    if (e.host <= 1 && count_since(log, len, e.at_ms - 10000, 0, 1) >= 3)
        return false;
    if ((e.host == 1 || e.host == 2) && count_since(log, len, e.at_ms - 600000, 1, 2) >= 200)
        return false;
    if (e.host == 3)
        return count_since(log, len, e.at_ms - 4000, 0, 0) > 0;
    return e.host != 4 || count_since(log, len, e.at_ms - 3000, 3, 3) == 0;
}

static struct history *open_on(struct arena *a, int file, const char *yaml)
{
    struct history_rules rules;
    struct history *h = NULL;
    struct error err;
    char path[32];

    text_format(path, sizeof path, "/proc/self/fd/%d", file);
    assert_int_equal(load(a, yaml, &rules, &err), 0);
    assert_int_equal(history_open(a, open(path, O_RDWR | O_CLOEXEC), &rules, true, &h, &err), 0);
    return h;
}

static uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 12;
}

static off_t size_of(int file)
{
    return lseek(file, 0, SEEK_END);
}

static void two_runs_with_restarts_decide_as_a_replay_of_the_log(void **state)
{
    static struct event log[EVENTS];

    (void)state;
    for (uint32_t first_seed = 1; first_seed <= 3; first_seed++) {
        AUTO(arena) a = arena_new();
        AUTO_FD file = memfd_create("history", MFD_CLOEXEC);
        struct history *runs[] = { open_on(a, file, scheme), open_on(a, file, scheme) };
        unsigned verdicts[HOSTS][2] = { { 0 } };
        uint32_t seed = first_seed;
        off_t size = size_of(file);
        struct event e = { 1000000 };
        size_t len = 0;

        for (size_t i = 0; i < EVENTS; i++) {
            struct history **h = &runs[next_random(&seed) % 2];
            struct net_target t = { .port = 443 };
            struct deed deed = { 0 };
            struct decision d;

            if (next_random(&seed) % 2000 == 0) {
                history_close(*h);
                *h = open_on(a, file, scheme);
            }
            e.at_ms += (int64_t)(next_random(&seed) % 3 * 250);
            e.host = next_random(&seed) % HOSTS;
            text_format(t.name, sizeof t.name, "%u.example", e.host);
            deed_of_connection(&(*h)->rules, &t, &deed);

            bool allowed = history_judge(*h, &deed, true, e.at_ms, &d);
            assert_int_equal(allowed, replay_allows(log, len, e));
            verdicts[e.host][allowed]++;
            if (allowed)
                log[len++] = e;
        }
        for (size_t host = 0; host < HOSTS; host++)
            assert_true(verdicts[host][false] > 10 && verdicts[host][true] > 10);
        assert_true(runs[0]->cells[1]->entries > MEMORY_RING);
        assert_int_equal(size_of(file), size);
        history_close(runs[0]);
        history_close(runs[1]);
    }
}

static void a_budget_of_bytes_lifts_a_little_late_and_never_early(void **state)
{
    enum { LIMIT = 1000000, WINDOW = 60000, STEP = WINDOW / (MEMORY_RING - 2) + 1 };
    static struct event log[EVENTS]; /* `host` holds the bytes */
    AUTO(arena) a = arena_new();
    AUTO_FD file = memfd_create("history", MFD_CLOEXEC);
    struct history *h = open_on(a, file, "{name: r, match: {host: '*'}, at_most: {bytes: 1000000, per: 1m}}");
    size_t len = 0, refused = 0;
    struct event e = { 1000000 };
    uint32_t seed = 7;

    (void)state;
    for (size_t i = 0; i < EVENTS; i++) {
        uint64_t exact = 0, generous = 0;
        struct decision d;

        e.at_ms += next_random(&seed) % 40;
        e.host = 1 + next_random(&seed) % 900;
        for (size_t k = 0; k < len; k++) {
            exact += log[k].at_ms > e.at_ms - WINDOW ? log[k].host : 0;
            generous += log[k].at_ms > e.at_ms - WINDOW - STEP ? log[k].host : 0;
        }
        int64_t lifts = memory_fits_at(h->cells[0], &h->rules.items[0], e.host, e.at_ms);
        if (history_lets_flow(h, (struct flow){ 1 }, e.host, e.at_ms, &d)) {
            assert_true(exact + e.host <= LIMIT);
            log[len++] = e;
        } else {
            assert_true(generous + e.host > LIMIT);
            assert_int_equal(memory_fits_at(h->cells[0], &h->rules.items[0], e.host, lifts - 1), lifts);
            assert_int_equal(memory_fits_at(h->cells[0], &h->rules.items[0], e.host, lifts), lifts);
            refused++;
        }
    }
    assert_true(refused > 100 && len > 100);
    history_close(h);
}

static void setting_the_clock_back_frees_nothing(void **state)
{
    AUTO(arena) a = arena_new();
    AUTO_FD file = memfd_create("history", MFD_CLOEXEC);
    struct history *h = open_on(a, file, scheme);
    struct deed first = { .matches = 1, .causes = 4, .times = { 3 } }, one = { 1, .times = { 1 } };
    struct deed later = { .matches = 4 };
    struct decision d;

    (void)state;
    assert_true(history_judge(h, &first, true, 5000000, &d));
    assert_true(history_judge(h, &later, true, 5000001, &d));
    assert_false(history_judge(h, &later, true, 1000000, &d));
    assert_false(history_judge(h, &one, true, 1000000, &d));
    history_close(h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_runs_with_restarts_decide_as_a_replay_of_the_log),
        cmocka_unit_test(a_budget_of_bytes_lifts_a_little_late_and_never_early),
        cmocka_unit_test(setting_the_clock_back_frees_nothing),
    };

    return RUN_ROWS(slips, check_slip) + cmocka_run_group_tests(tests, NULL, NULL);
}
