/* turnstile: lets one exchange at a time use a login's token endpoint, in this run and across all others.
 *
 * A refresh token may be good for one use only. So the supervisor is asked to lock the login, and answers
 * with the tokens that its file holds now, which another run may have rotated.
 *
 * Invariant: every MSG_LOGIN_LOCK is answered once, and every lock that was granted is released once. */
#pragma once

#include "gateway/stage.h"
#include "policy/secret.h"

/* One exchange's place in the queue. Zeroed, it has none. */
struct turn {
    enum { TURN_NONE, TURN_WAITING, TURN_GRANTED, TURN_FAILED } state;
    bool logged_in;  /* GRANTED: the file holds a login, whose tokens are now the vault's newest */
    uint32_t lasts;  /* GRANTED: as in struct tokens */
    bool is_refused; /* GRANTED: the server has issued nothing, so the old token is as it was */
    struct error failure;

    /* Private. */
    struct exchange *x;
    struct turnstile *at;
    TAILQ_ENTRY(turn) link;
};

/* The exchange is woken when its turn is granted, or has failed. */
MUST_USE int turn_ask(struct turn *t, struct exchange *x, const struct secret *login, struct error *err);

/* Has the supervisor write the tokens back. The turn must have been granted. */
MUST_USE int turn_save(const struct turn *t, struct tokens tokens, struct error *err);

/* In any state. */
void turn_end(struct turn *t);

/* Takes MSG_LOGIN_HELD or MSG_LOGIN_FAILED. */
MUST_USE int turnstile_hear(struct gateway *g, struct msg m, struct error *err);

/* Whether a token endpoint's answer is awaited, without which the user would be logged out. */
bool turnstiles_are_busy(const struct gateway *g);
