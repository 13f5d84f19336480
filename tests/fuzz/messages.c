/* What paddock's processes send each other. Whatever decodes must encode, and then decode to the same. */
#include "base/file.h"
#include "lib/private.h"
#include "policies.h"
#include "policy/proxy.h"
#include "policy/request/typed.h"
#include "policy/secret.h"
#include "policy/ssh.h"
#include "proto/anchors.h"
#include "proto/job.h"
#include "proto/miss.h"
#include "proto/msg.h"
#include "proto/traffic.h"
#include "run/question.h"
#include "sandbox/vm/line.h"
#include "sandbox/vm/spec.h"

static const char sample_policy[] =
    "network:\n"
    "  allow: ['10.0.0.0/8:22', {host: '*.h.test', requests: [GET /**], programs: [git]}]\n"
    "  deny: [{host: h.test, graphql: {operations: [mutation]}}]\n"
    "  proxy: {url: 'http://u:p@p.test:3128', except: [h.test]}\n"
    "  host_ports: [5432]\n"
    "  quiet: [q.test]\n"
    "rules: [{name: r, match: {host: h.test}, at_most: {count: 1, per: 1m}}]\n"
    "secrets: {S: {from: {file: /l}, hosts: [h.test], oauth: {token_url: 'https://h.test/t', access: a}}}\n";

static const struct policy *sample(void)
{
    static struct policy kept;

    return policy_kept(sample_policy, &kept);
}

static const struct net_policy *sample_network(void)
{
    static struct net_policy kept;

    HOLDS(kept.allow.len > 0 || network_of(sample(), &kept));
    return &kept;
}

/* Decodes `in`, and appends that encoded anew. With a NULL `in.ptr`, it appends a sample. */
typedef bool recoder(struct arena *a, struct slice in, struct buf *out);

/* The input is the message; or, after "~", the damage that is done to the sample. */
static void check_recoding(struct arena *a, struct slice in, recoder *recode)
{
    AUTO_BUF good = BUF_INIT(MIB);
    AUTO_BUF once = BUF_INIT(MIB);
    AUTO_BUF twice = BUF_INIT(MIB);
    bool is_sample = slice_is(in, "~");

    if (slice_skip(&in, "~")) {
        HOLDS(recode(a, (struct slice){ 0 }, &good));
        in = damaged(a, buf_slice(&good), in);
    }
    if (recode(a, in, &once))
        HOLDS(recode(a, exactly(a, buf_slice(&once)), &twice) && same(buf_slice(&once), buf_slice(&twice)));
    HOLDS(!is_sample || same(in, buf_slice(&once)));
}

#define RECODER(name)                                                                                        \
    static recoder recode_##name;                                                                            \
    static void name(struct arena *a, struct slice in)                                                       \
    {                                                                                                        \
        check_recoding(a, in, recode_##name);                                                                \
    }                                                                                                        \
    static bool recode_##name(__attribute__((unused)) struct arena *a, struct slice in, struct buf *out)

static struct error err;
static const char *words[] = { "one", "A=b" };

RECODER(decision)
{
    AUTO_BUF text = BUF_INIT(MIB);
    struct decision d = { .kind = "connect", .target = "h.test:443", .reason = "why", .cure = "how" };
    char key[DECISION_KEY_MAX];

    if (in.ptr && !accepted(decision_decode(&in, &d, &err), &err))
        return false;
    decision_explain(&d, &text);
    HOLDS(is_inert(buf_slice(&text), "\n") && decision_key(&d, key));
    decision_encode(&d, out);
    return true;
}

RECODER(traffic)
{
    struct traffic t = { "h.test:443", 1, 2, 3, 4 };
    size_t row = 1;

    if (in.ptr && !accepted(traffic_decode(&in, &row, &t, &err), &err))
        return false;
    HOLDS(row < TRAFFIC_ROWS);
    traffic_encode(row, &t, out);
    return true;
}

RECODER(tokens)
{
    struct tokens t = { SLICE_INIT("S"), { SLICE_INIT("access"), SLICE_INIT("refresh") }, 60 };

    if (in.ptr && !accepted(tokens_decode(in, &t, &err), &err))
        return false;
    for (size_t i = 0; i < TOKENS; i++)
        HOLDS(is_inert(t.value[i], "") && !slice_has(t.value[i], ' '));
    tokens_encode(&t, out);
    return true;
}

RECODER(caller)
{
    struct caller c = { 1, addr_loopback(AF_INET), 443, { "git\n/usr/bin/git\n" } };
    struct decision d;

    if (in.ptr && !caller_decode(in, &c))
        return false;
    program_blame(&c.program, &d);
    (void)program_is_meant(&sample_network()->allow.items[1], &c.program);
    caller_encode(&c, out);
    return true;
}

RECODER(miss)
{
    struct miss m = { ACCESS_READ, 1, "cat", "/a/b" };

    if (in.ptr && !accepted(miss_decode(in, &m, &err), &err))
        return false;
    HOLDS(m.access < ACCESSES && m.path[0] == '/');
    miss_encode(&m, out);
    return true;
}

RECODER(job)
{
    struct job j = { { words, 2 }, { words + 1, 1 }, "/work", 7, 2 };

    if (in.ptr && (j = (struct job){ 0 }, !accepted(job_decode(a, in, &j, &err), &err)))
        return false;
    job_encode(&j, out);
    return true;
}

RECODER(anchors)
{
    struct anchors all = { "/certs", "/bundle", SLICE_INIT("more") };

    if (in.ptr && !accepted(anchors_decode(a, in, &all, &err), &err))
        return false;
    anchors_encode(&all, out);
    return true;
}

RECODER(ssh_policy)
{
    struct ssh_host host = { "h.test:22", "git", "SHA256:a", "rule" };
    struct ssh_policy p = { { words, 1 }, { &host, 1 }, "rule" };

    if (in.ptr && (p = (struct ssh_policy){ 0 }, !accepted(ssh_policy_decode(a, in, &p, &err), &err)))
        return false;
    ssh_policy_encode(&p, out);
    return true;
}

RECODER(network)
{
    struct net_policy p = *sample_network();
    struct typed_request q;
    struct decision d;

    if (in.ptr && (p = (struct net_policy){ 0 }, !accepted(net_policy_decode(a, in, &p, &err), &err)))
        return false;
    HOLDS(typed_request_parse(a, slice_of("GET https://a.h.test/"), &q, &err) == 0);
    HOLDS(typed_request_decide(&p, &q, &d, &err) == 0);
    net_policy_encode(&p, out);
    return true;
}

RECODER(bindings)
{
    struct binding b = binding_of_login(policy_next_secret(sample(), &(size_t){ 0 }), BINDING_ACCESS);
    struct bindings all = { a, { &b, 1 } };

    b.value = b.placeholder = "12345678";
    if (in.ptr && !accepted(bindings_decode(a, in, &all, &err), &err))
        return false;
    for (size_t i = 0; i < all.all.len; i++)
        HOLDS(all.all.items[i].kind != BINDING_LOGIN || all.all.items[i].secret->login);
    bindings_encode(&all, out);
    return true;
}

RECODER(proxies)
{
    struct proxies p = { .except = "h.test,10.0.0.0/8" };
    struct net_target target = { "a.h.test", 443 };

    if (!in.ptr)
        HOLDS(proxy_parse(a, slice_of("http://u:p@p.test:3128"), "source", &p.other, &err) == 0);
    else if (!accepted(proxies_decode(a, in, &p, &err), &err))
        return false;
    (void)proxies_find(&p, &target);
    proxies_encode(&p, out);
    return true;
}

RECODER(plan)
{
    struct plan p = { .argv = { words, 2 }, .env = { words + 1, 1 }, .cwd = "/work" };

    if (!in.ptr) {
        HOLDS(LIST_PUSH(a, &p.mounts) && LIST_PUSH(a, &p.covers) && LIST_PUSH(a, &p.files) &&
              LIST_PUSH(a, &p.host_ports));
        p.mounts.items[0].path = p.covers.items[0].path = p.files.items[0].name = "/work";
    } else if (p = (struct plan){ 0 }, !accepted(plan_decode(a, in, &p, &err), &err)) {
        return false;
    }
    plan_encode(&p, out);
    return true;
}

/* The first two bytes are the parties. The workload can pass no descriptor, and reaches only the supervisor.
 */
static void envelope(struct arena *a, struct slice in)
{
    AUTO_BUF again = BUF_INIT(MIB);
    uint8_t from = take_byte(&in), to = take_byte(&in) % 8;
    int fd = from & 8 ? 0 : -1;
    struct msg m;

    (void)a;
    if (!accepted(msg_decode(in, fd, from % 8, to, &m, &err), &err))
        return;
    HOLDS(msg_carries_fd(m.type) == (fd >= 0) &&
          (from % 8 != PARTY_WORKLOAD || (fd < 0 && to == PARTY_SUPERVISOR)));
    msg_encode(&m, &again);
    HOLDS(same(buf_slice(&again), in));
}

/* `paddock why`, from inside. */
static void question(struct arena *a, struct slice in)
{
    AUTO_BUF answer = BUF_INIT(MIB);
    const struct plan plan = { .cwd = "/work" };
    struct decision d;
    uint32_t number;

    (void)a;
    if (!slice_take_uint(&in, 2, &number) ||
        !accepted(question_decide(&plan, sample_network(), number, in, &d, &err), &err))
        return;
    decision_explain(&d, &answer);
    HOLDS(is_inert(buf_slice(&answer), "\n"));
}

/* What a virtual machine says to the host, and the spec that it is given. */
static void machine(struct arena *a, struct slice in)
{
    AUTO_BUF space = BUF_INIT(LINE_BODY_MAX);
    AUTO_FD from = -1;
    AUTO_FD to = -1;
    struct frame f;

    (void)a;
    HOLDS(file_in_memory(in, &from, &err) == 0 && lseek(from, 0, SEEK_SET) == 0);
    HOLDS(file_in_memory(slice_of(""), &to, &err) == 0);
    while (accepted(line_receive(from, &space, &f, &err), &err)) {
        struct slice rest = f.body;

        for (const char *key, *value; spec_next(&rest, &key, &value);)
            HOLDS(within(slice_of(value), f.body) && spec_text(f.body, key));
        (void)spec_number(f.body, "memory");
        HOLDS(line_send(to, f, &err) == 0);
    }
    buf_free(&space);
    HOLDS(lseek(to, 0, SEEK_SET) == 0 && fd_read_all(to, &space, &err) == 0);
    HOLDS(space.len <= in.len && same(buf_slice(&space), slice_from(in.ptr, space.len)));
}

/* What libpaddock hands to its caller. */
static void event(struct arena *a, struct slice in)
{
    struct paddock_event *e;
    const char *name;

    (void)a;
    HOLDS(event_new(&(struct msg){ MSG_EVENT, .body = in }, &e, &err) == 0);
    for (size_t n = 0; (name = paddock_event_field_name(e, n)); n++)
        HOLDS(strlen(paddock_event_field(e, name)) < in.len);
    HOLDS(!paddock_event_allows(e) || slice_contains(in, slice_of("allow")));
    paddock_event_free(e);
}

TARGET(messages, { 'l', event }, { 'e', envelope }, { 'q', question }, { 'v', machine }, { 'd', decision },
       { 't', traffic }, { 'k', tokens }, { 'c', caller }, { 'm', miss }, { 'j', job }, { 'a', anchors },
       { 's', ssh_policy }, { 'n', network }, { 'b', bindings }, { 'x', proxies }, { 'p', plan });
