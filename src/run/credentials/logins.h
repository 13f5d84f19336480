/* logins: the supervisor's side of OAuth. It locks a login for the gateway, and writes its tokens back.
 *
 * The lock is a file under STATE/logins, which every run takes before it uses the token endpoint.
 *
 * Trust:     the gateway may have been subverted.
 * Invariant: it can change only the tokens of a login that the policy names, and only while it has the lock.
 *            Nothing here waits, for a lock or for the gateway. */
#pragma once

#include "proto/channel.h"
#include "run/credentials/login_file.h"
#include "run/host_program.h"
#include "run/record.h"

struct run_login {
    const struct secret *secret;
    const char *path;     /* canonical */
    struct fields fields; /* as they were when the run began */
    enum { LOCK_IDLE, LOCK_WANTED, LOCK_HELD } state;
    int lock;
    int64_t deadline;  /* WANTED */
    int room;          /* HELD: for the new file, or -1 */
    bool was_answered; /* HELD: the new tokens have come */
    bool was_empty;    /* HELD: nobody was logged in */

    /* A kept login. */
    const char *copy;      /* the agent's file in the private home */
    bool anew;             /* the user has asked to replace it, which has yet to happen */
    bool refused;          /* an attempt, since the user has a key */
    bool made;             /* in this run */
    int64_t awaited_until; /* the agent's file, after that; 0 once it has come */
};

struct logins {
    const struct setting *setting;
    const struct channel *gateway;
    const struct record *record;
    LIST(struct run_login) all;
};

/* login_copy.c: binds the login's tokens. */
MUST_USE int logins_add(struct logins *all, const struct host *h, const struct secret *s, struct error *err);

/* Then puts a copy of each file, with placeholders, in the private home. Programs may change it there. */
MUST_USE int logins_show(const struct logins *all, const struct host *h, struct error *err);

/* Takes MSG_LOGIN_LOCK, MSG_LOGIN_SAVE or MSG_LOGIN_RELEASE. A failure is the gateway's fault. */
MUST_USE int logins_hear(struct logins *all, struct msg m, struct error *err);

/* Tries again for the locks that are wanted. Call it within logins_timeout() milliseconds; -1 is never. */
MUST_USE int logins_retry(struct logins *all, struct error *err);
int logins_timeout(const struct logins *all);

bool logins_are_locked(const struct logins *all);

/* Last: completes a login that was made in this run, and tells the user of it. */
void logins_conclude(struct logins *all);

/* The gateway has gone. */
void logins_release(struct logins *all);
