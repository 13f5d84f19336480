/* kept_logins: logins that were made inside a sandbox, which paddock keeps for every workspace.
 *
 * Each is STATE/kept-logins.1/NAME.json, in the shape of the agent's own file. It stands in for that file
 * while the host has no login there.
 *
 * Trust:     the agent's copy in the private home is the workload's.
 * Invariant: tokens come only from the token endpoint. Of the copy, only the fields that the policy lists are
 *            taken, and only in the run that logged in. */
#pragma once

#include "run/credentials/logins.h"

/* For a login with `first` that the host lacks: points the secret at the kept one. *ret_exists: there is one
 * to use. */
MUST_USE int kept_login_stand_in(const struct setting *s, struct secret *secret, bool *ret_exists,
                                 struct error *err);

/* Sets the flags of `first.set` in the private home. */
MUST_USE int kept_login_set_flags(const struct host *h, const struct secret *secret, struct error *err);

/* With the lock held: takes the fields of `first.keep` from the agent's copy. -EAGAIN: it has written none.
 */
MUST_USE int kept_login_complete(const struct run_login *l, struct error *err);

/* Appends a line for each, as keyring_list does. */
MUST_USE int kept_logins_list(const struct setting *s, struct buf *out, struct error *err);

/* -ENOENT: there is none of that name. */
MUST_USE int kept_login_remove(const struct setting *s, const char *name, struct error *err);
