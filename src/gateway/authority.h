/* authority: the run's certificate authority, and the roots against which servers are verified.
 *
 * Invariant: the authority's key is made in this process's memory, and never leaves it. */
#pragma once

#include <openssl/types.h>

#include "gateway/gateway.h"
#include "policy/decide.h"

/* A certificate for the target's name, or else its address, with its key. Both are borrowed until the
 * next call. They are made on first use, and a bounded number are kept. */
MUST_USE int authority_certificate(struct gateway *g, const struct net_target *t, X509 **ret,
                                   EVP_PKEY **ret_key, struct error *err);

/* The system's roots, or SSL_CERT_FILE and SSL_CERT_DIR, and the policy's. Loaded lazily, and borrowed. */
MUST_USE int authority_roots(struct gateway *g, X509_STORE **ret, struct error *err);
