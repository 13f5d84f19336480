/* owner: the supervisor's side of libpaddock. Such a run has no command of its own, and lasts for as long as
 * its owner wants it. proto/owner.h has the conversation.
 *
 * Trust:     the owner is the user, and started us. Its sockets have no name, and no helper inherits them.
 * Invariant: nothing here waits for the owner while anything inside is alive. When the owner goes, the run
 *            ends as any other does, with its sweep. */
#pragma once

#include <poll.h>

#include "proto/channel.h"
#include "run/owner/feed.h"
#include "run/setting.h"

enum { OWNER_POLLS = 4 };

struct owner {
    struct channel line;
    int process; /* a pidfd, since a child of the owner's may hold copies of its sockets */
    int booted;  /* readable once a virtual machine takes commands; -1 when the owner has been told */
    bool asks, is_gone;
    struct feed feed;
};

/* Takes over the descriptors that libpaddock has given this process. */
MUST_USE int owner_adopt(struct owner *o, struct error *err);

/* Runs the sandbox, and tells the owner how it ended. */
void owner_run(struct owner *o, struct setting *s, struct options *options);

/* The subject of a MSG_DECIDE, as question_decide wants it. */
MUST_USE int owner_subject(struct arena *a, const struct setting *s, const struct msg *m, struct slice *ret,
                           struct error *err);

/* Sends MSG_FAILED on the socket that came with a request. */
void owner_refuse(int socket, const struct error *why);

/* For the supervisor's loop. With no owner they do nothing. */
struct run;
MUST_USE int run_owner_start(struct run *r, struct error *err);
void run_owner_watch(struct run *r, struct pollfd fds[OWNER_POLLS]);
MUST_USE int run_owner_serve(struct run *r, const struct pollfd fds[OWNER_POLLS], struct error *err);
void run_owner_finish(struct run *r);
