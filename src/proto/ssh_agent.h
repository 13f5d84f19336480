/* ssh_agent: the SSH agent protocol, with OpenSSH's session binding (its PROTOCOL.agent) and the two things
 * that an agent is asked to sign: a log-in (RFC 4252, section 7) and a file (PROTOCOL.sshsig). No I/O.
 *
 * Trust:     every byte of a request is hostile.
 * Invariant: a request has a kind other than SSH_OTHER or SSH_MALFORMED only if all of it was understood. */
#pragma once

#include "proto/ssh_key.h"

enum { SSH_MESSAGE_MAX = 256 * 1024, SSH_SESSION_ID_MAX = 128 }; /* as in ssh-agent */

enum ssh_message_type {
    SSH_AGENT_FAILURE = 5,
    SSH_AGENT_SUCCESS = 6,
    SSH_AGENTC_REQUEST_IDENTITIES = 11,
    SSH_AGENT_IDENTITIES_ANSWER = 12,
    SSH_AGENTC_SIGN_REQUEST = 13,
    SSH_AGENT_SIGN_RESPONSE = 14,
    SSH_AGENTC_EXTENSION = 27,
};

struct ssh_request {
    enum { SSH_MALFORMED, SSH_OTHER, SSH_LIST, SSH_BIND, SSH_SIGN_LOGIN, SSH_SIGN_FILE } kind;
    const char *what;        /* OTHER, MALFORMED: "add a key" */
    struct ssh_key key;      /* SIGN_LOGIN, SIGN_FILE */
    struct ssh_key host_key; /* BIND; SIGN_LOGIN if it names one, else with an empty fingerprint */
    struct slice session_id; /* BIND, SIGN_LOGIN */
    struct slice signature;  /* BIND: the host's, of the session id */
    bool forwarding;         /* BIND */
    struct slice user;       /* SIGN_LOGIN */
    struct slice purpose;    /* SIGN_FILE: its namespace */
};

/* Looks for a whole message at the start of `bytes`. Each follows its length, of four bytes.
 * 1: *ret is the message, without that length. 0: more is needed. -EMSGSIZE: empty, or over the limit. */
MUST_USE int ssh_message_find(struct slice bytes, struct slice *ret, struct error *err);

/* *ret borrows from `message`. */
void ssh_request_parse(struct slice message, struct ssh_request *ret);

/* Appends an agent's list of keys, less those that `keep` turns down. False if it is not such a list. */
MUST_USE bool ssh_identities_filter(struct slice message, bool (*keep)(const void *, const struct ssh_key *),
                                    const void *context, struct buf *out);
