/* Policies, which may come from a hostile repository, and the names, addresses and URLs in them. */
#include <arpa/inet.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/quantity.h"
#include "learn/lesson.h"
#include "policies.h"
#include "policy/code_host.h"
#include "policy/compare/compare.h"
#include "policy/desktop.h"
#include "policy/document.h"
#include "policy/edit.h"
#include "policy/live.h"
#include "policy/managed/managed.h"
#include "policy/proxy.h"
#include "policy/request/typed.h"
#include "policy/show.h"

static bool same_node(const struct node *x, const struct node *y)
{
    if (x->kind != y->kind || x->children.len != y->children.len ||
        (x->kind == NODE_TEXT && !text_is(x->text, y->text)))
        return false;
    for (size_t i = 0; i < x->children.len; i++) {
        const struct node *cx = &x->children.items[i], *cy = &y->children.items[i];

        if ((x->kind == NODE_MAP && !text_is(cx->key, cy->key)) || !same_node(cx, cy))
            return false;
    }
    return true;
}

/* What is shown to the user, and what is sent to the gateway, is what was read. */
static void document(struct arena *a, struct slice in)
{
    AUTO_BUF shown = BUF_INIT(MIB);
    AUTO_BUF wire = BUF_INIT(MIB);
    struct node root, again;
    struct error err;

    if (!accepted(document_parse(a, "f", in, &root, &err), &err))
        return;
    node_show(&root, &shown);
    HOLDS(is_inert(buf_slice(&shown), ""));
    HOLDS(document_parse(a, "f", buf_slice(&shown), &again, &err) == 0 && same_node(&root, &again));

    node_encode(&root, &wire);
    struct slice rest = buf_slice(&wire);
    again = (struct node){ 0 };
    HOLDS(node_decode(a, &rest, "f", &again, &err) == 0 && rest.len == 0 && same_node(&root, &again));
}

static void check_network(struct arena *a, const struct policy *p)
{
    struct net_target metadata;
    struct typed_request q;
    struct net_policy net;
    struct decision d;
    struct error err;

    if (!network_of(p, &net))
        return;
    HOLDS(net_target_parse(slice_of("169.254.169.254:80"), &metadata, &err) == 0 &&
          !net_decide(&net, &metadata, &d));
    HOLDS(typed_request_parse(a, slice_of("POST https://h.test/graphql?x=1\n{\"query\":\"{a}\"}"), &q,
                              &err) == 0);
    HOLDS(typed_request_decide(&net, &q, &d, &err) == 0 && *d.rule);
}

/* `policy show` prints what loads back, and grants nothing new. */
static void whole_policy(struct arena *a, struct slice in)
{
    AUTO_BUF shown = BUF_INIT(MIB);
    struct policy p, again;

    if (!policy_of(a, in, &p))
        return;
    check_network(a, &p);
    policy_show(&p, &shown);
    HOLDS(is_inert(buf_slice(&shown), "\n"));
    HOLDS(policy_of(a, buf_slice(&shown), &again));
    for (enum key key = 0; key < KEYS; key++)
        if (policy_keys[key].effect == ORDERED && p.keys[key].len > 0)
            HOLDS(policy_choice(&p, key)->number == policy_choice(&again, key)->number);
    HOLDS(again.keys[KEY_HIDE].len == p.keys[KEY_HIDE].len &&
          again.keys[KEY_DENY].len == p.keys[KEY_DENY].len);
}

/* A bit for each of a few requests that the policy allows. */
static unsigned allowed_by(const struct policy *p)
{
    static const char *const probes[] = { "GET https://h.test/a", "PUT https://h.test/b",
                                          "GET https://a.h.test/", "GET http://o.test:8/",
                                          "GET http://192.0.2.1/" };
    struct typed_request q;
    struct net_policy net;
    struct decision d;
    struct error err;
    unsigned bits = 0;

    if (!network_of(p, &net))
        return 0;
    for (size_t i = 0; i < COUNT(probes); i++) {
        HOLDS(typed_request_parse(p->arena, slice_of(probes[i]), &q, &err) == 0);
        HOLDS(typed_request_decide(&net, &q, &d, &err) == 0);
        bits |= (unsigned)d.allow << i;
    }
    return bits;
}

/* Two policies, between which is "|". If `policy diff` finds no widening, the second allows no more. */
static void compared(struct arena *a, struct slice in)
{
    struct policy first, second;
    struct comparison c = { 0 };
    struct error err;

    if (!policy_of(a, take_until(a, &in, '|'), &first) || !policy_of(a, in, &second) ||
        !accepted(policy_network(&first, &(struct net_policy){ 0 }, &err), &err) ||
        !accepted(policy_compare(&first, &second, "/work", "/home", &c, &err), &err))
        return;
    HOLDS(c.widens.len + c.may_widen.len > 0 || (allowed_by(&second) & ~allowed_by(&first)) == 0);
}

/* A managed policy, "|", and the user's. The ceiling grants nothing, and no choice stays above it. */
static void managed(struct arena *a, struct slice in)
{
    const char *file = fuzz_file(a, "managed.yaml", take_until(a, &in, '|'));
    struct managed m = { 0 };
    struct error err;
    struct policy p;

    if (!accepted(managed_read(&m, a, file, "/work", &err), &err) || !policy_of(a, in, &p) ||
        !accepted(policy_network(&p, &(struct net_policy){ 0 }, &err), &err))
        return;

    unsigned before = allowed_by(&p);
    if (!accepted(managed_impose(&m, &(struct places){ "/home", "/home" }, "/work", &p, &err), &err))
        return;
    HOLDS((allowed_by(&p) & ~before) == 0);
    for (enum key key = 0; key < KEYS; key++) {
        const struct policy *ceiling = &m.ceilings.items[0].policy;

        if (managed_keys[key].how == MANAGED_LOWERS && policy_keys[key].choices &&
            ceiling->keys[key].len > 0 && p.keys[key].len > 0)
            HOLDS(policy_choice(&p, key)->number <= policy_choice(ceiling, key)->number);
    }
}

/* "Always allow": the first line is the item. */
static void edit(struct arena *a, struct slice in)
{
    AUTO_BUF out = BUF_INIT(MIB);
    const char *item = take_line(a, &in);
    const struct node *items;
    struct error err;
    struct node root;

    if (!accepted(edit_add_allow(a, "f", in, item, &out, &err), &err))
        return;
    HOLDS(document_parse(a, "f", buf_slice(&out), &root, &err) == 0 && node_child(&root, "network"));
    HOLDS(node_items(node_child(node_child(&root, "network"), "allow"), &items) > 0);
}

/* A log, "|", and the policy to which `paddock learn` adds what the log teaches. The result still loads. */
static void learned(struct arena *a, struct slice in)
{
    AUTO_BUF out = BUF_INIT(MIB);
    struct setting s = { a };
    struct lesson lesson = { a, &s };
    struct needs needs = { a };
    struct policy amended;
    struct error err;

    (void)fuzz_file(a, "log.jsonl", take_until(a, &in, '|'));
    if (!policy_of(a, in, &s.policy) || !network_of(&s.policy, &s.net))
        return;
    HOLDS(needs_read(&needs, fuzz_directory(), &err) == 0);
    if (accepted(lesson_from_hosts(&lesson, &needs, &err), &err) &&
        accepted(lesson_amend(&lesson, "f", in, &out, &err), &err)) {
        HOLDS(policy_of(a, buf_slice(&out), &amended));
        for (enum key key = 0; key < KEYS; key++)
            HOLDS(key == KEY_ALLOW || key == KEY_HOST_PORTS ||
                  amended.keys[key].len == s.policy.keys[key].len);
    }
    needs_close(&needs);
}

/* A rule for `paddock allow` or `deny`, and on the next line a target. */
static void rule(struct arena *a, struct slice in)
{
    AUTO_BUF remark = BUF_INIT(MIB);
    struct slice text = take_until(a, &in, '\n');
    struct net_policy net = { NET_OPEN };
    struct net_target t, t_again;
    struct net_rule r, again;
    char spelt[TARGET_TEXT_MAX];
    struct decision d;
    struct error err;

    if (!accepted(live_rule_parse(a, text, true, 1, &r, &err), &err))
        return;
    HOLDS(net_rule_parse(a, slice_of(r.text), &again, &err) == 0 && text_is(again.text, r.text));
    HOLDS(again.kind == r.kind && again.first_port == r.first_port && again.last_port == r.last_port);

    if (!accepted(net_target_parse(in, &t, &err), &err))
        return;
    HOLDS(net_target_parse(slice_of(net_target_text(&t, spelt)), &t_again, &err) == 0 &&
          net_target_equal(&t, &t_again));
    if (accepted(live_rule_add(a, &net, &r, &remark, &err), &err) && !r.node && net_rule_covers(&r, &t))
        HOLDS(!net_decide(&net, &t, &d));
}

/* No name is one that the C library would take for an address. */
static void host(struct arena *a, struct slice in)
{
    char name[HOST_NAME_BYTES], again[HOST_NAME_BYTES], text[ADDR_TEXT_MAX];
    struct addr address, read_back;
    struct cidr range;
    struct error err;

    (void)a;
    if (accepted(host_name_parse(in, name, &err), &err)) {
        HOLDS(host_name_parse(slice_of(name), again, &err) == 0 && text_is(name, again));
        HOLDS(inet_aton(name, &(struct in_addr){ 0 }) == 0 && !strchr(name, ':'));
    }
    if (host_address_parse(in, &address))
        HOLDS(addr_parse(slice_of(addr_text(&address, text)), &read_back) &&
              addr_equal(&address, &read_back));
    if (cidr_parse(in, &range)) {
        address = cidr_first(&range);
        HOLDS(range.bits <= addr_bits(&range.base) && cidr_has(&range, &range.base) &&
              cidr_has(&range, &address));
    }
}

static void check_page(struct slice in)
{
    static struct policy kept;
    const struct policy *p = policy_kept("desktop: {open: ['https://h.test/login']}", &kept);
    AUTO_BUF once = BUF_INIT(MIB);
    AUTO_BUF twice = BUF_INIT(MIB);
    struct page page, again;
    struct error err;

    if (!accepted(page_parse(in, &page, &err), &err))
        return;
    (void)page_callback_port(&page), (void)desktop_leads_elsewhere(p, &page);
    page_format(&page, true, &once);
    HOLDS(is_inert(buf_slice(&once), "") && !strpbrk(buf_text(&once), " \"'\\"));
    HOLDS(!desktop_lists(p, &page) || text_starts(buf_text(&once), "https://h.test/login"));
    if (once.len > PAGE_BYTES_MAX / 2)
        return;
    HOLDS(page_parse(buf_slice(&once), &again, &err) == 0);
    page_format(&again, true, &twice);
    HOLDS(same(buf_slice(&once), buf_slice(&twice)));
}

/* As a page to open, a proxy, and a repository. */
static void url(struct arena *a, struct slice in)
{
    struct repository_name repository;
    const struct proxy *proxy;
    struct error err;

    check_page(in);
    (void)proxy_exception_is_valid(in);
    if (accepted(proxy_parse(a, in, "source", &proxy, &err), &err))
        HOLDS(!strchr(proxy->shown, '@') &&
              (!proxy->authorization || is_inert(slice_of(proxy->authorization), "")));
    if (accepted(repository_name_parse(a, arena_copy(a, in), &repository, &err), &err))
        HOLDS(!strpbrk(repository.owner, "*?\n") && !strpbrk(repository.name, "*?/\n"));
}

static void words(struct arena *a, struct slice in)
{
    AUTO_BUF shell = BUF_INIT(MIB);
    const char *text = arena_copy(a, in), *clean = path_clean(a, path_expand(a, text, "/base", "/home"));
    struct error err;
    uint64_t n;

    HOLDS(!accepted(quantity_bytes(text, &n, &err), &err) || n > 0);
    HOLDS(!accepted(quantity_seconds(text, &n, &err), &err) || (n > 0 && n <= quantity_of_seconds.most));
    HOLDS(clean[0] == '/' && !strstr(clean, "//") && !strstr(arena_printf(a, "%s/", clean), "/../"));
    HOLDS(text_is(path_clean(a, clean), clean) && path_within(clean, path_parent(a, clean)));
    escape_shell(&shell, text);
    HOLDS(shell.len > 0);
}

TARGET(policy, { 'd', document }, { 'p', whole_policy }, { 'c', compared }, { 'm', managed }, { 'e', edit },
       { 'l', learned }, { 'r', rule }, { 'h', host }, { 'u', url }, { 'w', words });
