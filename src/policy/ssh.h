/* ssh: the `ssh` section of a policy, and what the filtering agent may do under it. Pure.
 *
 * Trust:     requests are the workload's.
 * Invariant: a log-in is signed only on a connection whose one binding a named host has signed, and only for
 *            that binding's session. A file is signed only for git, and never on a bound connection. */
#pragma once

#include "policy/policy.h"
#include "proto/decision.h"
#include "proto/ssh_agent.h"

/* For policy_keys. A host's entry gets the network rule that reaches it, and its user as `value`. */
MUST_USE int ssh_check_key(struct arena *a, struct entry *e, struct error *err);
MUST_USE int ssh_check_host(struct arena *a, struct entry *e, struct error *err);

/* One key of one host. */
struct ssh_host {
    const char *name; /* with its port */
    const char *user; /* empty for any */
    const char *fingerprint;
    const char *rule; /* empty if it may not be logged in to, and is here only so that a denial can name it */
};

/* The section, once the files that it refers to have been read. */
struct ssh_policy {
    struct strings keys; /* fingerprints. With none there is no agent */
    LIST(struct ssh_host) hosts;
    const char *git_rule; /* empty unless commits may be signed */
};

void ssh_policy_encode(const struct ssh_policy *p, struct buf *out);
MUST_USE int ssh_policy_decode(struct arena *a, struct slice bytes, struct ssh_policy *ret,
                               struct error *err);

/* What one connection to the agent has shown so far. It starts zeroed. */
struct ssh_session {
    enum { SSH_UNBOUND, SSH_BOUND, SSH_SPOILT } state;
    char host_key[SSH_FINGERPRINT_CHARS + 1];
    uint8_t id[SSH_SESSION_ID_MAX];
    size_t id_len;
};

/* Checks a binding's signature. It is shown only keys from the user's known_hosts. */
typedef bool ssh_verifier(const struct ssh_key *key, struct slice signature, struct slice data);

/* Whether the request may go to the real agent. ret->target is empty if there is nothing to log: that is so
 * for an allowed listing or binding, which uses no key. */
bool ssh_decide(const struct ssh_policy *p, struct ssh_session *s, const struct ssh_request *r,
                ssh_verifier *verify, struct decision *ret);
