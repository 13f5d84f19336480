/* reach: from a target to a TCP connection, for the relay and for inspection alike.
 *
 *     judge the name -> look it up -> judge each address -> dial those that are allowed
 *
 * Behind a proxy, a tunnel takes the place of the last step; policy/proxy.h says what is asked for.
 *
 * Invariant: a name is looked up only once it is allowed, and only allowed addresses are dialled. */
#pragma once

#include "gateway/dial.h"
#include "gateway/tunnel.h"
#include "policy/decide.h"

enum reach_result { REACH_WAITING, REACH_CONNECTED, REACH_DENIED, REACH_FAILED };

struct reach {
    struct net_target target;          /* gains the address that was reached, or else tried first */
    struct dial dial;                  /* set dial.inside for a published port, which is not judged */
    struct lookup *lookup;             /* while that is under way */
    bool is_own[LOOKUP_ADDRESSES_MAX]; /* for each of dial.addresses */
    struct tunnel tunnel;              /* tunnel.proxy is NULL if there is none to go through */
    bool tunnelling;
    bool plain_http; /* set by an owner that can also send a proxy each request; see reach_proxy */
};

/* `timer` is borrowed. It and the connection wake `owner`. */
void reach_init(struct reach *r, struct gateway *g, const struct net_target *target, struct timer *timer,
                void (*wake)(void *), void *owner);

/* Call it to start, and then on every wake while it is waiting. It reports nothing.
 * REACH_CONNECTED fills *ret, REACH_DENIED *ret_denial, and REACH_FAILED *err. */
MUST_USE enum reach_result reach_step(struct reach *r, struct watch **ret, struct decision *ret_denial,
                                      struct error *err);

/* After REACH_CONNECTED: the proxy, if the connection ends there and is no tunnel. Otherwise NULL. */
const struct proxy *reach_proxy(const struct reach *r);

/* Accepts a zeroed reach. */
void reach_stop(struct reach *r);
