/* desk: serves the socket that `paddock why` and the desktop's stand-ins reach from inside. It is not the
 * control socket.
 *
 * Trust:     every client is the workload.
 * Invariant: nothing here blocks or changes the policy, and a client gets one answer. */
#pragma once

#include <poll.h>

#include "policy/net.h"
#include "proto/msg.h"
#include "run/denials.h"
#include "sandbox/plan.h"

enum { DESK_CLIENTS = 32, DESK_POLLS = DESK_CLIENTS + 1 };

struct desk {
    int fds[DESK_POLLS]; /* the clients, then the listener */
    unsigned next;       /* the client that gives way when all places are taken */
    const struct plan *plan;
    const struct net_policy *net;
    const struct denials *denials;

    /* Takes every message that is no question. To answer later, it keeps a copy of `client`. */
    void (*refer)(void *owner, struct msg m, int client);
    void *owner;
    bool refers_questions; /* those about the network too, since they may take the tree's stamp */
};

void desk_init(struct desk *d, const struct plan *plan, const struct net_policy *net,
               const struct denials *denials);
void desk_open(struct desk *d, int listener);
void desk_watch(const struct desk *d, struct pollfd fds[DESK_POLLS]);
void desk_serve(struct desk *d, const struct pollfd fds[DESK_POLLS]);
void desk_close(struct desk *d);

/* Ends a referred request. A client that has gone, or does not read, goes without. */
void desk_reply(int client, bool granted, const char *text);

/* Answers a MSG_QUESTION. */
MUST_USE int desk_answer(const struct desk *d, struct msg m, int client, struct error *err);
