/* authority: the run's certificate authority, and the roots against which servers are verified.
 *
 * Trust:     the workload chooses the names that are certified; only the sandbox believes the result.
 * Invariant: the authority's key is made in this process's memory, and never leaves it. It signs
 *            certificates and nothing else: handshakes use a second key. */
#pragma once

#include <openssl/types.h>

#include "gateway/gateway.h"
#include "policy/decide.h"

/* Makes the run's authority, and appends its certificate as DER. */
MUST_USE int authority_start(struct gateway *g, struct buf *certificate, struct error *err);

/* A certificate for the target's name, or else its address, with its key. Both are borrowed until the
 * next call. They are made on first use, and a bounded number are kept. */
MUST_USE int authority_certificate(struct gateway *g, const struct net_target *t, X509 **ret,
                                   EVP_PKEY **ret_key, struct error *err);

/* roots.c: the store of g->anchors. Loaded lazily, and borrowed. */
MUST_USE int authority_roots(struct gateway *g, X509_STORE **ret, struct error *err);
