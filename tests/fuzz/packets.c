/* The binary protocols that a workload speaks to the gateway, and keys and certificates. */
#include "base/base64.h"
#include "fuzz.h"
#include "policy/ssh.h"
#include "proto/dns.h"
#include "proto/hello.h"
#include "proto/keystore.h"
#include "proto/known_hosts.h"
#include "proto/pem.h"
#include "proto/ssh_agent.h"

static void dns(struct arena *a, struct slice in)
{
    AUTO_BUF answer = BUF_INIT(DNS_ANSWER_MAX);
    struct addr address = addr_loopback(AF_INET);
    struct dns_query q, again;

    (void)a;
    if (!dns_parse_query(in, &q))
        return;
    dns_add_answer(&q, q.fault, q.wants_ipv4 ? &address : NULL, &answer);
    HOLDS(!answer.failure && within(q.question, in));

    /* An answer is never answered, and repeats the question. */
    HOLDS(!dns_parse_query(buf_slice(&answer), &again));
    answer.data[2] &= 0x7f;
    HOLDS(dns_parse_query(buf_slice(&answer), &again) && again.id == q.id && again.fault == q.fault);
    HOLDS(q.fault != DNS_OK || text_is(again.name, q.name));
    HOLDS(q.fault != DNS_OK || !*q.name || strlen(q.name) + 6 == q.question.len);
}

static void check_hello(struct arena *a, struct cutter input, struct hello *ret)
{
    struct slice all = input.rest;
    struct hello early;
    struct error err;
    bool good = accepted(hello_parse(all, true, ret, &err), &err);

    HOLDS(!good || ret->kind != HELLO_INCOMPLETE);
    if (!good)
        *ret = (struct hello){ HELLO_INCOMPLETE };
    for (struct slice piece; cutter_next(a, &input, &piece);) {
        if (!accepted(hello_parse(slice_from(all.ptr, all.len - input.rest.len), false, &early, &err), &err))
            HOLDS(!good);
        else if (early.kind != HELLO_INCOMPLETE)
            HOLDS(early.kind == ret->kind && text_is(early.name, ret->name));
    }
}

static void tls_bytes(struct arena *a, struct slice in)
{
    uint8_t how = take_byte(&in);
    struct hello hello;

    check_hello(a, cutter_of(in, how), &hello);
}

static struct hello hello_in_records(struct arena *a, struct cutter message)
{
    AUTO_BUF records = BUF_INIT(MIB);
    struct hello hello;

    for (struct slice piece; cutter_next(a, &message, &piece);) {
        buf_add_text(&records, "\x16\3\1");
        buf_add_counted(&records, 2, piece);
    }
    check_hello(a, cutter_of(buf_slice(&records), 0), &hello);
    return hello;
}

/* The input is the extensions. However the message is cut into records, it names the same server. */
static void tls_extensions(struct arena *a, struct slice in)
{
    static const struct slice start = SLICE_INIT("\3\3random-of-thirty-two-bytes-here!\0\0\2\x13\1\1\0");
    AUTO_BUF message = BUF_INIT(MIB);
    uint8_t how = take_byte(&in);

    buf_add_uint(&message, 4, (uint32_t)(1 << 24 | (start.len + 2 + in.len)));
    buf_add(&message, start);
    buf_add_counted(&message, 2, in);

    struct hello whole = hello_in_records(a, cutter_of(buf_slice(&message), 0));
    struct hello cut = hello_in_records(a, cutter_of(buf_slice(&message), how));
    HOLDS(whole.kind == cut.kind && text_is(whole.name, cut.name));
}

/* SSH's strings nest, and a length that is wrong ends the parse. So "(" and ")" write the lengths. */
static struct slice with_lengths(struct arena *a, struct slice in)
{
    AUTO_BUF out = BUF_INIT(MIB);
    size_t open[8], depth = 0;

    while (in.len > 0) {
        uint8_t c = take_byte(&in);

        if (c == '(' && depth < COUNT(open)) {
            buf_add_uint(&out, 4, 0);
            open[depth++] = out.len;
        } else if (c == ')' && depth > 0) {
            size_t start = open[--depth];
            out.data[start - 2] = (uint8_t)((out.len - start) >> 8);
            out.data[start - 1] = (uint8_t)(out.len - start);
        } else {
            buf_add_uint(&out, 1, c);
        }
    }
    return exactly(a, buf_slice(&out));
}

static const char *fingerprint_of(struct arena *a, const char *blob)
{
    struct ssh_key key;

    HOLDS(ssh_key_parse(with_lengths(a, slice_of(blob)), &key));
    return arena_copy(a, slice_of(key.fingerprint));
}

static bool verify(const struct ssh_key *key, struct slice signature, struct slice data)
{
    (void)key, (void)data;
    return slice_is(signature, "good");
}

/* One connection to the agent. Nothing is signed but with the named key, for git or the named log-in. */
static void agent_requests(struct arena *a, struct slice in)
{
    const char *key = fingerprint_of(a, "(ssh-ed25519)(the-users-key-of-thirty-2-bytes!)");
    struct ssh_host host = { "h.test", "git",
                             fingerprint_of(a, "(ssh-ed25519)(the-hosts-key-of-thirty-2-bytes!)"), "r" };
    const struct ssh_policy policy = { { &key, 1 }, { &host, 1 }, "r" };
    struct slice rest = with_lengths(a, in), message, session = { 0 };
    struct ssh_session state = { 0 };
    struct ssh_request r;
    struct decision d;
    struct error err;

    while (ssh_message_find(rest, &message, &err) == 1 && ssh_take_string(&rest, &message)) {
        ssh_request_parse(exactly(a, message), &r);
        if (!ssh_decide(&policy, &state, &r, verify, &d))
            continue;
        if (r.kind == SSH_BIND && slice_is(r.signature, "good") &&
            text_is(r.host_key.fingerprint, host.fingerprint))
            session = r.session_id;
        HOLDS(r.kind != SSH_OTHER && r.kind != SSH_MALFORMED && !(r.kind == SSH_BIND && r.forwarding));
        HOLDS(r.kind == SSH_LIST || r.kind == SSH_BIND || text_is(r.key.fingerprint, key));
        HOLDS(r.kind != SSH_SIGN_LOGIN || (same(r.session_id, session) && slice_is(r.user, "git")));
        HOLDS(r.kind != SSH_SIGN_FILE || (slice_is(r.purpose, "git") && session.len == 0));
    }
}

static bool is_ed25519(const void *context, const struct ssh_key *key)
{
    (void)context;
    HOLDS(ssh_is_fingerprint(key->fingerprint));
    return text_is(key->type, "ssh-ed25519");
}

static void agent_keys(struct arena *a, struct slice in)
{
    AUTO_BUF once = BUF_INIT(MIB);
    AUTO_BUF twice = BUF_INIT(MIB);

    if (ssh_identities_filter(with_lengths(a, in), is_ed25519, NULL, &once))
        HOLDS(ssh_identities_filter(buf_slice(&once), is_ed25519, NULL, &twice) &&
              same(buf_slice(&once), buf_slice(&twice)));
}

static void known_hosts(struct arena *a, struct slice in)
{
    AUTO_BUF blob = BUF_INIT(SSH_KEY_BYTES_MAX);
    const char *name = take_line(a, &in);
    struct known_host host;
    struct ssh_key key;

    for (struct slice rest = in; known_hosts_next(&rest, name, &host);) {
        HOLDS(within(host.key, in) && !slice_has(host.key, '\n'));
        if (ssh_key_parse_line(host.key, &blob, &key))
            HOLDS(ssh_is_fingerprint(key.fingerprint));
    }
}

static void certificates(struct arena *a, struct slice in)
{
    (void)a;
    for (struct slice rest = in, found; pem_next(&rest, &found);) {
        AUTO_BUF der = BUF_INIT(MIB);
        AUTO_BUF text = BUF_INIT(MIB);
        AUTO_BUF again = BUF_INIT(MIB);

        HOLDS(within(found, in));
        if (!pem_decode(found, &der) || der.len == 0)
            continue;
        pem_encode(buf_slice(&der), &text);

        struct slice written = buf_slice(&text);
        HOLDS(pem_next(&written, &found) && pem_decode(found, &again) &&
              same(buf_slice(&der), buf_slice(&again)));
    }
}

static void java_store(struct arena *a, struct slice in)
{
    static const char pem[] = "-----BEGIN CERTIFICATE-----\nMAMCAQE=\n-----END CERTIFICATE-----\n";
    AUTO_BUF once = BUF_INIT(MIB);
    AUTO_BUF twice = BUF_INIT(MIB);

    (void)a;
    if (keystore_extend(in, slice_of(pem), &once))
        HOLDS(keystore_extend(buf_slice(&once), slice_of(""), &twice) && twice.len == once.len);
    else
        HOLDS(once.len == 0);
}

static void base64(struct arena *a, struct slice in)
{
    AUTO_BUF text = BUF_INIT(MIB);
    AUTO_BUF bytes = BUF_INIT(MIB);

    (void)a;
    base64_encode(&text, in, in.len / 3 % 4);
    HOLDS(base64_decode(&bytes, buf_slice(&text)) && same(buf_slice(&bytes), in));
    HOLDS(base64_decode(&bytes, in) || bytes.len == in.len);
}

TARGET(packets, { 'd', dns }, { 't', tls_bytes }, { 'x', tls_extensions }, { 'a', agent_requests },
       { 'i', agent_keys }, { 'k', known_hosts }, { 'p', certificates }, { 'j', java_store },
       { 'b', base64 });
