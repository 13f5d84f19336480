/* pool: the connections to servers, which all of the workload's connections share.
 *
 * Requests wait in line at their site, which is one host, port, scheme and program. The site gives each to a
 * back that has room, and dials more backs when there is none.
 *
 * Invariant: a back carries requests only for the site for which it was judged, dialled and verified. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/http/peer.h"
#include "gateway/http/tls.h"
#include "gateway/reach.h"

enum { BACKS_MAX = 4096, IDLE_BACKS_MAX = 256 };

/* Either: as the server chooses in its TLS handshake, or else HTTP/1.1. WebSocket needs HTTP/1.1. */
enum speech { SPEAK_EITHER, SPEAK_HTTP1, SPEAK_HTTP2 };

struct site {
    TAILQ_ENTRY(site) link;
    struct gateway *g;
    struct task task;
    struct net_target target;
    bool secure;
    enum speech speech;
    bool one_by_one; /* the latest back spoke HTTP/1.1 */
    SSL_SESSION *session;
    TAILQ_HEAD(, transit) line;
    TAILQ_HEAD(, back) with_room; /* the latest used first */
    size_t n_waiting, n_backs, n_dialling, n_serving;
};

/* For a transit whose request has passed the stages. It is attached to a back, or ended. */
void pool_submit(struct transit *t);

/* Takes it out of the line, if it is in one. */
void pool_withdraw(struct transit *t);

/* For a back that has just been dialled, or else could not be: with `denial`, or else for `cause`. */
void site_dispatch(struct site *s);
void site_fail(struct site *s, unsigned status, const struct decision *denial, const char *cause);

/* back.c: one connection to a server.
 *
 *     REACHING -> SHAKING_HANDS -> SERVING -> CLOSING */
struct back {
    TAILQ_ENTRY(back) link, in_site;
    struct site *site;
    struct peer peer;
    enum back_phase { BACK_REACHING, BACK_SHAKING_HANDS, BACK_SERVING, BACK_CLOSING, BACK_OVER } phase;
    struct reach reach;
    struct timer *timer;
    struct tls_notes notes;
    bool dialling, serving, listed, idle; /* as counted in the site and the gateway */
    uint64_t idle_since;
};

MUST_USE int back_add(struct site *s, struct error *err);

/* Either the transit leaves the line, or the back leaves site->with_room as too old for it. */
void back_offer(struct back *b, struct transit *t);

/* Resets those that the policy, which has changed, would not dial. */
void backs_review(struct gateway *g);

/* For inspection_owes. */
bool backs_owe(const struct inspection *all);
