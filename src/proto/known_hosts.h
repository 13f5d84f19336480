/* known_hosts: OpenSSH's file of host keys, as sshd(8) describes it. No I/O. */
#pragma once

#include "proto/ssh_key.h"

struct known_host {
    enum { KNOWN_KEY, KNOWN_AUTHORITY, KNOWN_REVOKED } kind;
    struct slice key; /* "TYPE BASE64 [COMMENT]" */
};

/* Takes lines from *text up to the next one for `name`, which is in lower case and spelt as in the file:
 * "example.com", or "[example.com]:2222". Knows patterns, negation and hashed names. */
MUST_USE bool known_hosts_next(struct slice *text, const char *name, struct known_host *ret);
