/* Requests as the rules read them: paths, GraphQL, git, JSON-RPC, MCP, forms, and AWS's signatures. */
#include <fnmatch.h>

#include "h1_talk.h"
#include "policies.h"
#include "policy/mcp/broker.h"
#include "policy/request/glob.h"
#include "policy/request/typed.h"
#include "proto/aws.h"
#include "proto/form.h"
#include "proto/git.h"
#include "proto/graphql.h"
#include "proto/jsonrpc.h"
#include "proto/sigv4.h"
#include "proto/url.h"

static const char rules[] =
    "network:\n"
    "  preset: locked\n"
    "  allow:\n"
    "    - {host: h.test, requests: [GET /open/**, 'POST|PUT /a/*/b?x=1*', WEBSOCKET /ws]}\n"
    "    - {host: h.test, graphql: {operations: [query], fields: [ok, node]}}\n"
    "    - {host: h.test, graphql: {fields: [repo], args: {in.name: app}, through: [a.b], persisted: [p]}}\n"
    "    - {host: h.test, jsonrpc: {methods: [ok]}}\n"
    "    - {host: h.test, git: {repos: [a/b], push: ['ok/*']}}\n"
    "    - {host: h.test, mcp: {tools: [ok, {name: read, args: {path: 'docs/**'}}]}}\n"
    "  deny:\n"
    "    - {host: h.test, requests: [GET /open/no/**]}\n"
    "    - {host: h.test, mcp: {tools: [no, {name: ok, args: {path: '**/*.pem'}}]}}\n"
    "mcp: {s: {command: [x], tools: [ok, {name: read, args: {path: 'docs/**'}}], may_ask: [roots]}}\n";

static const struct policy *policy(void)
{
    static struct policy kept;

    return policy_kept(rules, &kept);
}

static const struct net_policy *network(void)
{
    static struct net_policy kept;

    HOLDS(kept.allow.len > 0 || network_of(policy(), &kept));
    return &kept;
}

/* "METHOD TARGET", a line for each header, an empty line, and the body. It passes through the real parser. */
static bool read_request(struct arena *a, struct slice in, struct h1_message *ret)
{
    AUTO_BUF text = BUF_INIT(MIB);

    buf_add(&text, take_until(a, &in, '\n'));
    buf_add_text(&text, " HTTP/1.1\r\nHost: h.test\r\n");
    for (struct slice line = slice_of("."); line.len > 0; buf_add_text(&text, "\r\n"))
        buf_add(&text, line = take_until(a, &in, '\n'));

    struct h1_talk t = h1_talk_read(a, slice_of(""), cutter_of(buf_slice(&text), 0));
    if (t.messages.len != 1)
        return false;
    *ret = t.messages.items[0];
    ret->body = in;
    return true;
}

/* "|" ends a packet, so that the lengths need not be guessed. An empty packet is a flush. */
static struct slice packets_of(struct arena *a, struct slice text)
{
    AUTO_BUF out = BUF_INIT(MIB);

    for (struct slice packet; slice_cut(&text, '|', &packet); buf_add(&out, packet))
        buf_printf(&out, "%04zx", packet.len > 0 ? packet.len + 4 : 0);
    buf_add(&out, text);
    return exactly(a, buf_slice(&out));
}

static void check_allowed(struct arena *a, const struct h1_message *m, enum dialect as)
{
    AUTO_BUF path = BUF_INIT(MIB);
    struct slice raw, query;
    struct git_push push;
    struct error err;

    url_split(m->head.target, &raw, &query);
    (void)url_decode(raw, URL_PATH, &path);
    HOLDS(!url_path_ambiguity(raw));
    HOLDS(!slice_is(m->head.method, "GET") || strncasecmp(buf_text(&path), "/open/no/", 9) != 0);
    if (as != DIALECT_GIT || !text_ends(buf_text(&path), "/git-receive-pack"))
        return;
    HOLDS(git_push_parse(a, m->body, &push, &err) == 0);
    for (size_t i = 0; i < push.updates.len; i++)
        HOLDS(slice_skip(&push.updates.items[i].ref, "refs/heads/ok/"));
}

/* A verdict on the start of a body is the verdict on all of it. */
static void judged(struct arena *a, struct slice in)
{
    static const struct net_target target = { "h.test", 443 };
    uint8_t part = take_byte(&in);
    struct request_verdict whole, early;
    struct h1_message m;
    struct error err;

    if (!read_request(a, in, &m))
        return;
    m.body = packets_of(a, m.body);

    struct net_request q = {
        &target, &m.head, true, m.framing.websocket, m.body.len > 0 ? BODY_WHOLE : BODY_NONE, m.body
    };
    HOLDS(request_decide(network(), &q, &whole, &err) == 0);
    HOLDS(*whole.decision.rule && (whole.decision.allow || *whole.decision.reason));
    if (whole.decision.allow)
        check_allowed(a, &m, whole.allowed_as);
    if (m.body.len == 0)
        return;
    q.extent = BODY_PART;
    q.body = exactly(a, slice_from(m.body.ptr, m.body.len * part / 256));

    int status = request_decide(network(), &q, &early, &err);
    HOLDS(status == -EAGAIN || (status == 0 && early.decision.allow == whole.decision.allow));
}

static void typed(struct arena *a, struct slice in)
{
    struct typed_request q;
    struct decision d;
    struct error err;

    if (accepted(typed_request_parse(a, in, &q, &err), &err) &&
        accepted(typed_request_decide(network(), &q, &d, &err), &err))
        HOLDS(!d.allow || text_is(q.target.name, "h.test"));
}

static void graphql(struct arena *a, struct slice in)
{
    struct graphql_roots roots = { 0 };
    struct strings steps = { 0 };
    struct slice value;
    struct error err;
    bool is_variable;

    if (!accepted(graphql_parse(a, in, &roots, &err), &err))
        return;
    HOLDS(roots.len > 0);
    for (const struct graphql_root *r = roots.items; r < roots.items + roots.len; r++) {
        HOLDS(r->field.len > 0 && within(r->field, in) && within(r->arguments, in) &&
              within(r->operation, in));
        HOLDS(text_is(r->type, "query") || slice_contains(in, slice_of(r->type)));
        if (graphql_argument(r->arguments, slice_of("id"), &value, &is_variable) == GIVEN_PLAINLY)
            HOLDS(within(value, r->arguments));
    }
    (void)accepted(graphql_steps(a, in, &steps, &err), &err);
}

static void push(struct arena *a, struct slice in)
{
    AUTO_BUF answer = BUF_INIT(MIB);
    uint8_t part = take_byte(&in);
    struct slice body = packets_of(a, in), repository;
    struct git_push whole, early;
    struct error err;

    if (git_endpoint_of(in, &repository) != GIT_NOWHERE)
        HOLDS(within(repository, in));

    int status = git_push_parse(a, body, &whole, &err);
    int sooner = git_push_parse(a, exactly(a, slice_from(body.ptr, body.len * part / 256)), &early, &err);
    HOLDS(sooner == -EAGAIN || (sooner == status && (status < 0 || early.updates.len == whole.updates.len)));
    if (status < 0)
        return;
    for (size_t i = 0; i < whole.updates.len; i++)
        HOLDS(within(whole.updates.items[i].ref, body) && git_ref_is_valid(whole.updates.items[i].ref));
    git_push_reject(&whole, slice_of("no"), slice_of("why\nnot\n"), &answer);
    HOLDS(!answer.failure);
}

static void form(struct arena *a, struct slice in)
{
    AUTO_BUF written = BUF_INIT(MIB);
    const char *value = take_line(a, &in);
    struct form f, again;
    struct error err;

    if (!accepted(form_parse(a, FORM_ENCODED, in, &f, &err), &err) || f.fields.all.len == 0 || !*value)
        return;
    f.fields.all.items[f.fields.all.len / 2].replacement = value;
    HOLDS(form_write(&f, &written, &err) == 0 &&
          form_parse(a, FORM_ENCODED, buf_slice(&written), &again, &err) == 0);
    HOLDS(again.fields.all.len == f.fields.all.len);
    for (size_t i = 0; i < f.fields.all.len; i++) {
        const struct field *was = &f.fields.all.items[i], *is = &again.fields.all.items[i];
        HOLDS(text_is(is->name, was->name) && text_is(is->value, was->replacement ? value : was->value));
    }
}

static void aws(struct arena *a, struct slice in)
{
    AUTO_BUF text = BUF_INIT(MIB);
    AUTO_BUF names = BUF_INIT(MIB);
    struct sigv4_claim claim;
    struct h1_message m;
    struct slice found;
    struct error err;

    if (aws_sts_reply(in) == STS_NEW_KEY && aws_xml_find(in, "SessionToken", &found))
        HOLDS(within(found, in) && !slice_has(found, '<'));
    if (!read_request(a, in, &m) || aws_signing_of(&m.head) != AWS_SIGV4 ||
        !accepted(sigv4_claim_parse(&m.head, &claim, &err), &err))
        return;

    /* These go into the new Authorization header. */
    HOLDS(is_inert(slice_of(claim.scope), "") && !strpbrk(claim.scope, " ,"));
    if (accepted(sigv4_canonical(a, &m.head, &claim, slice_of("hash"), &text, &names, &err), &err))
        HOLDS(strstr(buf_text(&names), "host") && is_inert(buf_slice(&names), "") &&
              !strpbrk(buf_text(&names), " ,"));
    if (!accepted(aws_check_call(claim.service, &m.head, m.body, &err), &err))
        HOLDS(aws_write_denial(claim.service, &m.head, err.text, &text));
}

static void ignore(void *owner, const struct decision *d)
{
    (void)owner, (void)d;
}

/* The client and the server take turns, which "|" ends. */
static void converse(struct arena *a, struct slice in, uint8_t how, struct broker *b)
{
    struct broker_side *from = &b->client;
    struct error err;

    *b = (struct broker){ policy()->keys[KEY_MCP].items[0].detail, NULL, ignore };
    HOLDS(broker_open(b, &err) == 0);
    for (struct slice turn, piece; slice_next_field(&in, '|', &turn);
         from = from == &b->client ? &b->server : &b->client)
        for (struct cutter c = cutter_of(turn, how); cutter_next(a, &c, &piece);)
            broker_hear(b, from, piece);
}

static void check_call(const json_t *message)
{
    const char *method = json_string_value(json_object_get(message, "method"));
    const json_t *params = json_object_get(message, "params");
    const char *tool = json_string_value(json_object_get(params, "name"));
    const char *path = json_string_value(json_object_get(json_object_get(params, "arguments"), "path"));

    if (method && text_is(method, "tools/call"))
        HOLDS(tool && (text_is(tool, "ok") || (text_is(tool, "read") && path && text_starts(path, "docs") &&
                                               !strstr(path, "/../"))));
}

static void mcp(struct arena *a, struct slice in)
{
    uint8_t how = take_byte(&in);
    struct broker whole, cut;

    converse(a, in, 0, &whole);
    converse(a, in, how, &cut);
    HOLDS(same(fifo_peek(&whole.server.out), fifo_peek(&cut.server.out)));
    HOLDS(same(fifo_peek(&whole.client.out), fifo_peek(&cut.client.out)));
    for (struct slice rest = fifo_peek(&whole.server.out), line; slice_cut(&rest, '\n', &line);) {
        json_auto_t *all =
            json_loadb((const char *)line.ptr, line.len, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);

        HOLDS(all);
        for (size_t i = 0; i < json_body_batch_size(all); i++)
            check_call(json_body_batch_item(all, i));
    }
    broker_close(&whole);
    broker_close(&cut);
}

/* With single stars, it agrees with the C library. */
static void globs(struct arena *a, struct slice in)
{
    const char *glob = take_line(a, &in), *text = take_line(a, &in);
    bool matches = glob_matches(glob, slice_of(text), GLOB_PLAIN);

    HOLDS(!matches || glob_matches(glob, slice_of(text), GLOB_ANY_CASE | GLOB_FLAT));
    if (strlen(glob) < 32 && !strstr(glob, "**") && !strpbrk(glob, "?["))
        HOLDS(matches == (fnmatch(glob, text, FNM_PATHNAME | FNM_NOESCAPE) == 0));
}

TARGET(requests, { 'r', judged }, { 'w', typed }, { 'q', graphql }, { 'p', push }, { 'f', form },
       { 'a', aws }, { 'm', mcp }, { 'g', globs });
