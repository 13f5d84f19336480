/* feed: the events that a run's owner reads: its questions, its log, and what the supervisor says.
 *
 * Invariant: it never waits for the owner, and loses nothing. What the socket has no room for stays where it
 *            is, in the queue of questions or in its file, until there is room. */
#pragma once

#include <sys/types.h>

#include "proto/decision.h"
#include "run/console/asking.h"

struct tail {
    int fd;
    off_t offset;
    struct buf unsent;
};

struct feed {
    int socket;   /* non-blocking; -1 once the owner has closed it */
    bool is_full; /* whoever sees that it is writable clears this */
    struct tail log, said;
    const struct asking *asking;     /* NULL if the owner answers no questions */
    uint32_t told[ASKING_QUESTIONS]; /* the ids that the owner takes to be waiting, or 0 */
};

/* Sends all that there is room for. */
void feed_pump(struct feed *f);
void feed_close(struct feed *f);

/* Sends a decision that is in no log, as the event that it would be. */
MUST_USE int feed_send_decision(int socket, const struct decision *d, struct error *err);
