/* steering: changes to the network of a run that goes on, and the gateway's questions to the user.
 *
 * Trust:     changes and answers are the user's. The questions are the gateway's, and quote the workload.
 * Invariant: whatever widens a live run passes run_steer, and what cannot be logged is not done. */
#pragma once

#include "policy/net.h"
#include "proto/caller.h"
#include "proto/decision.h"
#include "proto/msg.h"
#include "proto/traffic.h"

enum steer {
    STEER_ALLOW, /* a rule */
    STEER_DENY,
    STEER_HOST_PORT, /* a port */
    STEER_NO_HOST_PORT,
    STEER_PUBLISH,
    STEER_NO_PUBLISH,
    STEER_ONCE,  /* a question's key. It changes nothing, and the gateway is told by whoever asked */
    STEER_GRANT, /* the same, for the rest of the run */
    STEER_ADMIT, /* an unlisted HOST:PORT, for the rest of the run. Unlike STEER_ALLOW, it lifts no deny */
    STEERS
};

/* A zeroed one is ready. */
struct steering {
    unsigned changes, in_force; /* sent to the gateway, and confirmed by it */
    struct net_ports listening; /* host ports that were changed. Their listeners stay, to explain a denial */
    struct open_question {
        uint32_t id; /* 0 if this ticket is free */
        struct decision denial;
        struct program program;
    } * questions; /* TICKETS of them, once there has been one */
    LIST(struct traffic) traffic;
    int64_t counted_at;
};

struct run;
struct control_client;

/* steering.c. `remark` may be given a phrase for the user. */
MUST_USE int run_steer(struct run *r, enum steer what, struct slice subject, struct buf *remark,
                       struct error *err);

/* For MSG_STEER from a client, and for the gateway's MSG_READY, which lets that be answered. */
MUST_USE int run_steer_for(struct run *r, struct control_client *client, const struct msg *m,
                           struct error *err);
void run_steer_confirm(struct run *r);

/* approvals.c: for MSG_ASK; and after a change, which may have settled some questions. */
MUST_USE int run_approval_ask(struct run *r, struct msg m, struct error *err);
void run_approvals_review(struct run *r);

/* watchers.c: for MSG_TRAFFIC, MSG_WATCH and MSG_REPLY; and once the gateway has ended. */
MUST_USE int run_traffic_take(struct run *r, struct slice rows, struct error *err);
MUST_USE int run_watcher_show(struct run *r, struct control_client *client, const struct msg *m,
                              struct error *err);
MUST_USE int run_watcher_reply(struct run *r, struct control_client *client, const struct msg *m,
                               struct error *err);
void run_traffic_record(struct run *r);
