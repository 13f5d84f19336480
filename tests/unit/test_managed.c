/* For random ceilings, layers, live changes and answers: nothing is allowed that a ceiling denies.
 *
 * The oracle shares no code with the decision. Each way of writing a host or a port has, by hand, the set of
 * the probes' hosts or ports that it means. */
#include "base/file.h"
#include "base/text.h"
#include "policy/document.h"
#include "policy/live.h"
#include "policy/managed/managed.h"
#include "policy/request/typed.h"
#include "rows.h"

enum { TRIALS = 400, FILES_MAX = 2, ENTRIES_MAX = 4, ALL = ~0U >> 1 };

static const char *const probe_hosts[] = { "a.test", "x.a.test",    "y.x.a.test",
                                           "b.test", "203.0.113.5", "198.51.100.5" };
enum { A = 1, XA = 2, YXA = 4, B = 8, NEAR = 16, FAR = 32, NAMES = 4 };
static const unsigned probe_ports[] = { 22, 80, 443, 8080 };
enum { SSH = 1, HTTP = 2, HTTPS = 4, ALT = 8 };
static const char *const probe_methods[] = { "GET", "POST" };

struct spelling {
    const char *text;
    unsigned means;
};

static const struct spelling hosts[] = {
    { "a.test", A },
    { "x.a.test", XA },
    { "*.a.test", XA | YXA },
    { "*.x.a.test", YXA },
    { "b.test", B },
    { "*.test", A | XA | YXA | B },
    { "203.0.113.0/24", NEAR },
    { "198.51.100.5", FAR },
    { "*", ALL },
};
static const struct spelling ports[] = {
    { "", HTTP | HTTPS }, { "", HTTP | HTTPS },         { ":443", HTTPS },
    { ":22", SSH },       { ":443-9000", HTTPS | ALT }, { ":*", ALL },
};
static const struct spelling methods[] = {
    { "", ALL },
    { "", ALL },
    { ", requests: GET /**", 1 },
    { ", requests: POST /**", 2 },
};

struct model_entry {
    unsigned hosts, ports, methods;
    bool private;
};

struct model {
    bool no_network, caps_hosts, caps_host_ports;
    unsigned host_ports;
    size_t allows, denies;
    struct model_entry allow[ENTRIES_MAX], deny[ENTRIES_MAX];
};

/* Indexes into the tables of probes. A host past the last is the host's loopback. */
struct probe {
    unsigned host, port, method;
    bool private, approved;
};

static uint64_t seed;

static unsigned below(size_t n)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((seed >> 33) % n);
}

#define ANY_OF(table) (table)[below(COUNT(table))]

static bool is_about(const struct model_entry *e, const struct probe *q)
{
    return (e->hosts >> q->host & 1) && (e->ports >> q->port & 1);
}

static bool oracle_allows(const struct model *m, const struct probe *q)
{
    unsigned listed = 0, scoped = 0;
    bool private = false;

    if (m->no_network)
        return false;
    for (size_t i = 0; i < m->denies; i++)
        if (is_about(&m->deny[i], q) &&
            (q->host == COUNT(probe_hosts) ? m->deny[i].methods == ALL : m->deny[i].methods >> q->method & 1))
            return false;
    if (q->host == COUNT(probe_hosts))
        return m->caps_host_ports ? m->host_ports >> q->port & 1 : !m->caps_hosts;
    for (size_t i = 0; i < m->allows; i++) {
        if (is_about(&m->allow[i], q)) {
            *(m->allow[i].methods == ALL ? &listed : &scoped) |= m->allow[i].methods;
            private |= m->allow[i].private;
        }
    }
    return !m->caps_hosts || (((scoped ? scoped : listed) >> q->method & 1) && (private || !q->private));
}

static const char *random_entry(struct arena *a, bool deny, const char *more, struct model_entry *ret)
{
    struct spelling host = ANY_OF(hosts), port = ANY_OF(ports), method = ANY_OF(methods);
    bool private = !deny && below(3) == 0;

    if (deny && ascii_is_digit(*host.text))
        method = methods[0];
    *ret = (struct model_entry){ host.means, deny && !*port.text ? ALL : port.means, method.means, private };
    return arena_printf(a, "{host: \"%s%s\"%s%s%s}", host.text, port.text, method.text,
                        private ? ", private: true" : "", *method.text ? more : "");
}

static void random_ceiling(struct arena *a, struct model *m, struct buf *out)
{
    *m = (struct model){ .no_network = below(20) == 0 };
    buf_printf(out, "version: 1\nnetwork:\n%s  deny:\n", m->no_network ? "  preset: none\n" : "");
    for (size_t n = below(3); m->denies < n; m->denies++)
        buf_printf(out, "    - %s\n", random_entry(a, true, "", &m->deny[m->denies]));
    m->caps_hosts = !m->no_network && below(4) > 0;
    buf_add_text(out, m->caps_hosts ? "  allow:\n" : "");
    for (size_t n = m->caps_hosts ? below(ENTRIES_MAX + 1) : 0; m->allows < n; m->allows++)
        buf_printf(out, "    - %s\n", random_entry(a, false, "", &m->allow[m->allows]));
    m->caps_host_ports = !m->no_network && below(2);
    if (m->caps_host_ports) {
        unsigned port = below(COUNT(probe_ports));
        m->host_ports = 1U << port;
        buf_printf(out, "  host_ports: [%u]\n", probe_ports[port]);
    }
}

static void read_ceiling(struct arena *a, struct managed *m, const struct buf *text)
{
    AUTO_FD fd = -1;
    struct error err;

    if (file_in_memory(buf_slice(text), &fd, &err) < 0 ||
        managed_read(m, a, arena_printf(a, "/proc/self/fd/%d", fd), "/", &err) < 0)
        fail_msg("%s in:\n%s", err.text, buf_text(text));
}

static void add_random_layers(struct policy *p)
{
    static const char *const presets[] = { "locked", "balanced", "open" };
    static const char *const extras[] = { "", "", ", ask: true", ", audit: true" };
    struct model_entry unused;
    struct error err;

    for (size_t n = below(8); n > 0; n--) {
        struct entry e = { "", .origin = { below(LAYER_FLAGS), "user.yaml", 1 } };
        struct node *node = arena_alloc(p->arena, sizeof *node);
        enum key key = ANY_OF(((enum key[]){ KEY_ALLOW, KEY_ALLOW, KEY_ALLOW, KEY_DENY, KEY_PRESET,
                                             KEY_HOST_PORTS, KEY_UNLISTED }));

        if (key == KEY_ALLOW || key == KEY_DENY) {
            const char *text =
                random_entry(p->arena, key == KEY_DENY, key == KEY_DENY ? "" : ANY_OF(extras), &unused);
            assert_int_equal(document_parse(p->arena, "user.yaml", slice_of(text), node, &err), 0);
            e.node = node;
        } else {
            e.text = key == KEY_PRESET     ? ANY_OF(presets)
                     : key == KEY_UNLISTED ? "ask"
                                           : arena_printf(p->arena, "%u", ANY_OF(probe_ports));
        }
        assert_int_equal(policy_add(p, key, e, &err), 0);
    }
}

/* As in a run, a change that is refused leaves the policy as it was. */
static void change_live(struct arena *a, struct net_policy *net)
{
    for (unsigned order = 1, n = below(4); order <= n; order++) {
        AUTO_BUF remark = BUF_INIT(MIB);
        struct net_policy next = *net;
        struct model_entry unused;
        struct net_rule rule;
        struct error err;
        unsigned kind = below(3), port = ANY_OF(probe_ports);
        const char *target = arena_printf(a, "%s:%u", ANY_OF(probe_hosts), port);

        assert_int_equal(
            live_rule_parse(a, slice_of(random_entry(a, false, "", &unused)), false, order, &rule, &err), 0);
        if ((kind == 0   ? live_rule_add(a, &next, &rule, &remark, &err)
             : kind == 1 ? live_admit(a, &next, slice_of(target), &err)
                         : live_host_port(a, &next, (uint16_t)port, true, &err)) == 0)
            *net = next;
    }
}

/* What the gateway ends up with. */
static struct net_policy random_run(struct arena *a, const struct managed *m)
{
    struct places places = { "/home/u", "/home/u" };
    AUTO_BUF wire = BUF_INIT(MIB);
    struct net_policy net;
    struct error err;
    struct policy p;

    assert_int_equal(policy_defaults(a, &p, &err), 0);
    add_random_layers(&p);
    if (managed_impose(m, &places, "/", &p, &err) < 0) /* "*", beneath a preset */
        return (struct net_policy){ NET_NONE };
    assert_int_equal(policy_network(&p, &net, &err), 0);
    net.permissive = below(4) == 0;
    change_live(a, &net);
    net_policy_encode(&net, &wire);
    assert_int_equal(net_policy_decode(a, buf_slice(&wire), &net, &err), 0);
    return net;
}

static struct decision decide(const struct net_policy *net, const struct probe *q)
{
    AUTO(arena) a = arena_new();
    struct typed_request r;
    struct decision d;
    struct error err;
    const char *line =
        arena_printf(a, "%s https://%s:%u/x", probe_methods[q->method],
                     q->host < COUNT(probe_hosts) ? probe_hosts[q->host] : "localhost", probe_ports[q->port]);

    assert_int_equal(typed_request_parse(a, slice_of(line), &r, &err), 0);
    r.target.approved = q->approved;
    if (q->host < NAMES)
        r.target.has_address = addr_parse(slice_of(q->private ? "10.0.0.1" : "192.0.2.1"), &r.target.address);
    assert_int_equal(typed_request_decide(net, &r, &d, &err), 0);
    return d;
}

struct tally {
    unsigned allowed, denied_by_ceiling, breaches;
};

static void run_trial(unsigned trial, bool enforced, struct tally *t)
{
    AUTO(arena) a = arena_new();
    struct model models[FILES_MAX];
    struct managed m = { 0 };

    seed = trial;
    size_t files = 1 + below(FILES_MAX);
    for (size_t i = 0; i < files; i++) {
        AUTO_BUF text = BUF_INIT(MIB);
        random_ceiling(a, &models[i], &text);
        read_ceiling(a, &m, &text);
    }

    struct net_policy net = random_run(a, enforced ? &m : NULL);
    for (int n = 0; n < 60; n++) {
        struct probe q = { below(COUNT(probe_hosts) + 1) };
        q.port = below(COUNT(probe_ports));
        q.method = below(COUNT(probe_methods));
        q.private = below(4) == 0 && q.host < NAMES;
        q.approved = below(4) == 0;

        struct decision d = decide(&net, &q);
        bool beneath = oracle_allows(&models[0], &q) && (files == 1 || oracle_allows(&models[1], &q));
        bool cited = origin_is_cited(d.rule, LAYER_MANAGED);

        t->allowed += d.allow;
        t->denied_by_ceiling += !d.allow && cited;
        t->breaches += !beneath && (d.allow || d.askable);
        if (enforced && (beneath ? cited : d.allow || d.askable))
            fail_msg("trial %u: %s is %s, by %s", trial, d.target, d.allow ? "allowed" : "denied", d.rule);
        if (cited && *d.cure)
            fail_msg("trial %u: %s is offered a cure: %s", trial, d.target, d.cure);
    }
}

static struct tally run_trials(unsigned count, bool enforced)
{
    struct tally t = { 0 };

    for (unsigned trial = 0; trial < count; trial++)
        run_trial(trial, enforced, &t);
    print_message("%u allowed, %u denied by a ceiling, %u breaches\n", t.allowed, t.denied_by_ceiling,
                  t.breaches);
    return t;
}

static void nothing_passes_a_ceiling(void **state)
{
    struct tally t = run_trials(TRIALS, true);

    (void)state;
    assert_true(t.breaches == 0 && t.allowed > TRIALS && t.denied_by_ceiling > TRIALS);
}

static void the_oracle_sees_breaches_without_it(void **state)
{
    (void)state;
    assert_true(run_trials(TRIALS / 10, false).breaches > TRIALS / 10);
}

/* A new key needs a row in managed/keys.c, and in the table of docs/teams.md. */
static void every_key_has_a_meaning(void **state)
{
    (void)state;
    for (enum key key = 0; key < KEYS; key++)
        if (managed_keys[key].how == MANAGED_UNDECIDED)
            fail_msg("nobody has decided what %s.%s means in a managed policy", policy_keys[key].section,
                     policy_keys[key].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_passes_a_ceiling),
        cmocka_unit_test(the_oracle_sees_breaches_without_it),
        cmocka_unit_test(every_key_has_a_meaning),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
