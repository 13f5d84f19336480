/* gateway: the only way between the sandbox and any network.
 *
 * It lives in the host's network, and holds sockets that were made inside the sandbox's:
 *
 *     source       waits on those sockets, and hands on what arrives
 *     nameserver   gives every name a made-up address (names), and asks nobody
 *     connection   turns that address back into the name, has net_decide judge it, and then goes
 *                  through lookup, dial and relay, or else through refusal
 *     inspection   takes over from there for the hosts whose requests must be read
 *
 * Trust:     the workload chooses every byte from inside, and any server those from outside.
 * Invariant: nothing leaves, not even a DNS query, for a target that the policy does not allow,
 *            and no byte is relayed before the supervisor has been sent the decision.
 * Threads:   one event loop. libuv's pool runs getaddrinfo, and touches nothing here. */
#pragma once

#include <sys/queue.h>

#include "gateway/http/inspection.h"
#include "gateway/names.h"
#include "gateway/watch.h"
#include "policy/binding.h"
#include "policy/net.h"
#include "policy/proxy.h"
#include "proto/anchors.h"
#include "proto/channel.h"
#include "proto/decision.h"

struct gateway {
    uv_loop_t loop;
    struct arena *arena;
    struct channel supervisor;
    struct channel maker; /* to init; its fd is -1 if there is none */
    struct net_policy policy;
    struct arena *policy_arena; /* NULL until the policy has changed */
    struct bindings bindings;
    struct vault *vault; /* NULL if there are none */
    struct names names;
    struct callers *callers;
    struct proxies proxies;
    struct proxy_addresses *proxy_addresses[2]; /* of proxies.plain and proxies.other, once known */
    bool resolver_is_slow; /* the last name that a proxy would take had no answer in time */
    struct agent *agent;   /* NULL if the policy names no SSH key */
    struct anchors anchors;
    struct authority *authority; /* NULL if nothing is inspected */
    struct roots *roots;

    SLIST_HEAD(, source) sources;
    TAILQ_HEAD(, connection) connections;
    struct inspection inspection;
    size_t n_connections, n_dns_streams;
    bool finishing; /* the workload has ended */

    /* The loopback ports whose refusals have been reported lately, a bit for each. */
    struct {
        uint8_t ports[(UINT16_MAX + 1) / 8];
        uint64_t since;
    } refused;
};

/* Takes the policy and the sockets from g->supervisor, and serves until it says to finish. */
MUST_USE int gateway_run(struct gateway *g, struct error *err);

/* Both wait for a slow supervisor, and end the process if it is gone: what cannot be logged is not done. */
void gateway_tell(const struct gateway *g, enum msg_type type, uint32_t number, struct slice body);

/* Tells the supervisor why. Not by exit(), which would wait for a thread that is still in getaddrinfo. */
_Noreturn void gateway_die(const struct gateway *g, const struct error *why);
void gateway_report(const struct gateway *g, const struct decision *d);

/* To report many decisions in one message. Flush before acting on any of them. */
void gateway_gather_report(const struct gateway *g, const struct decision *d);
void gateway_flush_reports(const struct gateway *g);
