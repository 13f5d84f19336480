/* host_key: checks an SSH server's signature: Ed25519, ECDSA, or RSA with SHA-2.
 *
 * Trust: the key is from the user's known_hosts; the signature and the data are the workload's. */
#pragma once

#include "proto/ssh_key.h"

MUST_USE bool host_key_verify(const struct ssh_key *key, struct slice signature, struct slice data);
