/* tunnel: a connection through the user's proxy, for a target that reach has found allowed.
 *
 *     look the proxy up -> dial it -> CONNECT -> read its answer
 *
 * Invariant: the password goes to the proxy alone, and no word of the proxy's reaches the workload. */
#pragma once

#include "gateway/dial.h"
#include "policy/proxy.h"
#include "proto/connect.h"

struct tunnel {
    const struct proxy *proxy;
    char authority[HOST_NAME_BYTES + 8]; /* what to ask for; empty for a bare connection to the proxy */
    struct dial dial;                    /* its owner, timer and gateway are filled in by the caller */

    /* Private. */
    struct lookup *lookup;
    struct watch *server;
    struct buf request;
    struct connect_answer answer;
};

/* Call it to start, and then on every wake. -EINPROGRESS: not yet. After a failure, answer.status may say
 * more. */
MUST_USE int tunnel_step(struct tunnel *t, struct watch **ret, struct error *err);

/* Accepts a zeroed tunnel. */
void tunnel_stop(struct tunnel *t);

/* Puts a failure of the proxy in words. `status` is its answer, or 0 if `cause` kept it from giving one. */
void tunnel_explain(const struct proxy *proxy, const struct net_target *t, unsigned status, const char *cause,
                    struct decision *ret);
