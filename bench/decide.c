/* usage: bench-decide connect|request RULES
 *
 * Prints the nanoseconds that one decision takes the gateway under a policy of that many entries: names,
 * wildcards and request rules to allow, and names and ranges to deny. The questions go round all the entries,
 * and a fifth are about hosts that none names. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "policy/live.h"
#include "policy/request/typed.h"

enum { KINDS = 5, QUESTIONS = 1000, PASSES = 30 };

static const char *entry_text(struct arena *a, unsigned n)
{
    switch (n % KINDS) {
    case 0:
    case 3:
        return arena_printf(a, "host%u.example", n);
    case 1:
        return arena_printf(a, "*.host%u.example", n);
    case 2:
        return arena_printf(a, "{host: host%u.example, requests: [GET /**, POST /upload]}", n);
    default:
        return arena_printf(a, "10.%u.%u.0/24", n >> 8 & 0xff, n & 0xff);
    }
}

static int make_policy(struct arena *a, unsigned rules, struct net_policy *ret, struct error *err)
{
    struct net_policy p = { .preset = NET_LOCKED };
    AUTO_BUF wire = BUF_INIT(64 * MIB);

    for (unsigned n = 0; n < rules; n++) {
        bool deny = n % KINDS > 2;
        struct net_rule *rule = deny ? LIST_PUSH(a, &p.deny) : LIST_PUSH(a, &p.allow);
        const char *text = entry_text(a, n);
        if (!rule || !text)
            return error_nomem(err);
        if (live_rule_parse(a, slice_of(text), deny, n, rule, err) < 0)
            return err->code;
        rule->origin.layer = LAYER_USER;
    }
    net_policy_encode(&p, &wire);
    return buf_check(&wire, err) < 0 ? err->code : net_policy_decode(a, buf_slice(&wire), ret, err);
}

static int make_question(struct arena *a, unsigned n, struct typed_request *ret, struct error *err)
{
    const char *text = arena_printf(a, "GET https://%shost%u.example/a/b", n % KINDS == 1 ? "www." : "", n);

    if (!text)
        return error_nomem(err);
    if (typed_request_parse(a, slice_of(text), ret, err) < 0)
        return err->code;
    ret->target.has_address = addr_parse(slice_of("192.0.2.1"), &ret->target.address);
    return 0;
}

static int64_t now_ns(void)
{
    struct timespec t = { 0 };

    (void)clock_gettime(CLOCK_MONOTONIC, &t);
    return clock_ns_of(t);
}

static int measure(struct arena *a, bool requests, unsigned rules, struct error *err)
{
    static struct typed_request questions[QUESTIONS];
    struct net_policy policy;
    struct decision d;

    if (make_policy(a, rules, &policy, err) < 0)
        return err->code;
    for (unsigned i = 0; i < QUESTIONS; i++)
        if (make_question(a, i * (7919 * KINDS + 1) % rules, &questions[i], err) < 0)
            return err->code;

    int64_t began = now_ns();
    for (unsigned i = 0; i < PASSES * QUESTIONS; i++) {
        const struct typed_request *q = &questions[i % QUESTIONS];
        if (!requests)
            (void)net_decide(&policy, &q->target, &d);
        else if (typed_request_decide(&policy, q, &d, err) < 0)
            return err->code;
        if (d.allow != (i % KINDS <= 2))
            return error_set(err, -EINVAL, "the wrong verdict on %s", d.target);
    }
    return printf("%f\n", (double)(now_ns() - began) / (PASSES * QUESTIONS)) < 0 ? error_sys(err, "printf")
                                                                                 : 0;
}

int main(int argc, char **argv)
{
    AUTO(arena) a = arena_new();
    struct error err = { .text = "usage: bench-decide connect|request RULES, a multiple of 5 up to 65535" };
    uint64_t rules = 0;

    if (a && argc == 3 && slice_to_u64(slice_of(argv[2]), &rules) && rules > 0 && rules <= UINT16_MAX &&
        rules % KINDS == 0 && measure(a, text_is(argv[1], "request"), (unsigned)rules, &err) == 0)
        return 0;
    (void)fprintf(stderr, "%s\n", err.text);
    return 1;
}
