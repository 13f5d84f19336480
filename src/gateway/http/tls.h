/* tls: OpenSSL's settings for the two sides of inspection, and its failures in words.
 *
 * Invariant: a handshake with a server succeeds only if its certificate is verified for the target. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/gateway.h"
#include "gateway/http/wire.h"
#include "policy/decide.h"

/* What a back wants to know of its handshake. It must outlive the SSL. */
struct tls_notes {
    SSL_SESSION **session; /* borrowed: resumed if it is not NULL, and replaced by each newer one */
    bool asked_certificate;
};

/* Both start the handshake on `w`. */
MUST_USE int tls_accept(struct gateway *g, const struct net_target *t, struct wire *w, struct error *err);
MUST_USE int tls_connect(struct gateway *g, const struct net_target *t, bool offer_http2,
                         struct tls_notes *notes, struct wire *w, struct error *err);

bool tls_is_established(const struct wire *w);
bool tls_chose_http2(const struct wire *w);

/* For a wire that has ended. */
const char *tls_failure(const struct wire *w);

/* Whether the peer sent an alert about a certificate. */
bool tls_certificate_was_rejected(const struct wire *w);

/* Fills *ret, and returns true, if the server's certificate is why the handshake failed. */
bool tls_deny_server(const struct wire *w, const struct net_target *t, struct decision *ret);

/* The two things that cannot work under inspection. */
void tls_deny_pinning(const struct net_target *t, const char *sign, struct decision *ret);
void tls_deny_client_certificate(const struct net_target *t, struct decision *ret);
