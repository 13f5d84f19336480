/* approval: connections and requests that wait for the user's answer.
 *
 * Those with the same key wait for one question. It outlasts them: a yes that nobody was left to use is kept
 * for a while, for the client's retry.
 *
 * Invariant: nothing is looked up or sent for what waits, and at most TICKETS answers are outstanding. */
#pragma once

#include "gateway/gateway.h"
#include "policy/decide.h"

struct waiter {
    bool (*has_left)(void *owner);
    void (*resume)(void *owner, const char *refusal); /* NULL is a yes. It waits no longer */
    void *owner;

    /* Private. */
    struct ticket *ticket;
    TAILQ_ENTRY(waiter) link;
};

/* For a denial that is askable. True if it now waits. Otherwise *d has been approved, or refused. */
bool approval_seek(struct gateway *g, const struct program *asker, struct decision *d, struct waiter *w);

/* Accepts one that does not wait. */
void approval_leave(struct waiter *w);

/* Takes `fd` and returns true if the connection is one to ask about. It goes on in connection_resume. */
bool approval_hold_connection(struct gateway *g, int fd, const struct net_target *target);

/* For MSG_VERDICT; and to refuse all that waits, once the workload has ended. */
MUST_USE int approvals_hear(struct gateway *g, struct msg m, struct error *err);
void approvals_close(struct gateway *g);
