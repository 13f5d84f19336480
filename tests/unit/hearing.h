/* hearing: puts one request to a policy, which is loaded and then sent as if to the gateway. */
#pragma once

#include "base/text.h"
#include "packets.h"
#include "policy/document.h"
#include "policy/policy.h"
#include "policy/request/typed.h"
#include "rows.h"

struct hearing_row {
    const char *name;

    /* A line for each entry: "+" allows, "-" denies, "=" is the preset's. What follows is a host, or else
     * the keys of an entry for h.test. The line "open" is that preset. */
    const char *policy;
    const char *request; /* METHOD PATH, and on further lines "header: value" */
    const char
        *body; /* ' stands for ". JSON, unless a header says otherwise; a push is as add_packets reads */
    const char *denied; /* part of the reason; NULL if it is allowed */
    const char *cure;   /* part of it */
    bool audited;
};

static inline int add_entry(struct policy *p, struct slice line, struct error *err)
{
    enum policy_layer layer = line.ptr[0] == '=' ? LAYER_DEFAULT : LAYER_USER;
    enum key key = line.ptr[0] == '-' ? KEY_DENY : KEY_ALLOW;
    const char *text = arena_copy(p->arena, slice_from(line.ptr + 1, line.len - 1));
    struct node *n = arena_alloc(p->arena, sizeof *n);
    struct entry e = { .text = text, .origin = { layer, "p.yaml", 1 } };

    if (slice_is(line, "open"))
        return policy_add(p, KEY_PRESET, (struct entry){ .text = "open" }, err);
    if (strstr(text, ": ")) {
        text = text[0] == '{' ? text : arena_printf(p->arena, "{host: h.test, %s}", text);
        if (document_parse(p->arena, "p.yaml", slice_of(text), n, err) < 0)
            return err->code;
        e.node = n;
    }
    return policy_add(p, key, e, err);
}

static inline int load_entries(struct arena *a, const char *lines, struct net_policy *ret, struct error *err)
{
    struct slice rest = slice_of(lines), line;
    AUTO_BUF wire = BUF_INIT(MIB);
    struct net_policy loaded;
    struct policy p;

    assert_int_equal(policy_defaults(a, &p, err), 0);
    assert_int_equal(policy_add(&p, KEY_PRESET, (struct entry){ .text = "locked" }, err), 0);
    while (slice_next_field(&rest, '\n', &line))
        if (add_entry(&p, line, err) < 0)
            return err->code;
    assert_int_equal(policy_network(&p, &loaded, err), 0);
    net_policy_encode(&loaded, &wire);
    assert_int_equal(net_policy_decode(a, buf_slice(&wire), ret, err), 0);
    return 0;
}

static inline void make_request(struct arena *a, const struct hearing_row *row, struct typed_request *q)
{
    struct slice rest = slice_of(row->request), line, method, name;
    AUTO_BUF body = BUF_INIT(MIB);
    struct error err;

    assert_true(slice_next_field(&rest, '\n', &line) && slice_cut(&line, ' ', &method));
    const char *text = arena_printf(a, "%.*s https://h.test%.*s", SLICE_ARGS(method), SLICE_ARGS(line));
    assert_int_equal(typed_request_parse(a, slice_of(text), q, &err), 0);
    q->head.target = line;
    while (slice_next_field(&rest, '\n', &line) && slice_cut(&line, ':', &name))
        assert_int_equal(http_add(a, &q->head, arena_copy(a, name), slice_trim(line), &err), 0);
    q->request.extent = row->body ? BODY_WHOLE : BODY_NONE;
    if (!row->body)
        return;
    if (!http_find(&q->head, "content-type"))
        assert_int_equal(http_add(a, &q->head, "content-type", slice_of("application/json"), &err), 0);
    add_packets(row->body, &body);
    for (size_t i = 0; i < body.len; i++)
        body.data[i] = body.data[i] == '\'' ? '"' : body.data[i];
    q->request.body = slice_from(arena_copy(a, buf_slice(&body)), body.len);
}

static inline struct decision hear(struct arena *a, const char *policy, const struct typed_request *q)
{
    struct net_policy p;
    struct decision d = { 0 };
    struct error err;

    if (load_entries(a, policy, &p, &err) < 0 || typed_request_decide(&p, q, &d, &err) < 0)
        fail_msg("%s", err.text);
    return d;
}

/* With part of the body, it either asks for more or already gives the same verdict. */
static inline void check_every_prefix(struct arena *a, const char *policy, struct net_request q, bool allow)
{
    struct request_verdict v;
    struct net_policy p;
    struct error err;
    size_t whole = q.body.len;

    assert_int_equal(load_entries(a, policy, &p, &err), 0);
    for (q.extent = BODY_PART, q.body.len = 0; q.body.len < whole; q.body.len++) {
        int status = request_decide(&p, &q, &v, &err);
        assert_true(status == -EAGAIN || (status == 0 && v.decision.allow == allow));
    }
}

/* Whenever a denial offers an entry, adding that entry must allow the request. */
static inline void check_cure(struct arena *a, const char *policy, const struct typed_request *q,
                              const char *cure)
{
    struct slice rest = slice_of(cure), entry;

    if (slice_skip(&rest, "add `") && slice_cut(&rest, '`', &entry) &&
        !hear(a, arena_printf(a, "%s\n+%.*s", policy, SLICE_ARGS(entry)), q).allow)
        fail_msg("the cure does not help: %s", cure);
}

static inline void check_hearing(void **state)
{
    const struct hearing_row *row = *state;
    AUTO(arena) a = arena_new();
    struct typed_request q;

    make_request(a, row, &q);
    struct decision d = hear(a, row->policy, &q);
    if (d.allow != (!row->denied || row->audited))
        fail_msg("%s by %s: %s", d.allow ? "allowed" : "denied", d.rule, d.reason);
    assert_int_equal(d.audited, row->audited);
    assert_mentions(d.reason, row->denied ? row->denied : "");
    assert_mentions(d.cure, row->cure ? row->cure : "");
    assert_true(*d.rule && !*d.cure == !row->denied);
    assert_null(strstr(arena_printf(a, "%s %s %s %s", d.target, d.rule, d.reason, d.cure), "SECRET"));
    if (text_is(d.kind, "request"))
        check_every_prefix(a, row->policy, q.request, d.allow);
    check_cure(a, row->policy, &q, d.cure);
}
