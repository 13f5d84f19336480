/* inspection: what the gateway keeps for the hosts whose requests it reads.
 *
 *     workload -> front -> transit -> pool -> back -> server
 *                            `- stages
 *
 * A front and a back are each a wire (TCP, and TLS) and a protocol (http1, http2). Each part runs as a task.
 *
 * Trust:     requests are the workload's, and responses the server's. Neither's framing is ever passed on.
 * Invariant: a request that the stages do not pass causes no traffic, not even a DNS query. */
#pragma once

#include <openssl/types.h>

#include "gateway/http/task.h"
#include "policy/decide.h"

struct inspection {
    struct tasks tasks;
    TAILQ_HEAD(, front) fronts;
    TAILQ_HEAD(, transit) transits;
    TAILQ_HEAD(sites, site) sites; /* the latest used first */
    TAILQ_HEAD(, back) backs;
    size_t n_transits, n_sites, n_backs, n_idle_backs;
    size_t buffered;                       /* bytes of bodies */
    SSL_CTX *front_context, *back_context; /* made on first use */
    struct net_target trusted[32]; /* the latest hosts for which a client has accepted our certificate */
    size_t n_trusted;
};

void inspection_init(struct inspection *all, uv_loop_t *loop);

/* Once the workload has ended: whether a request that it sent is still on its way. */
bool inspection_owes(const struct inspection *all);
