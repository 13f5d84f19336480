/* tokens: an OAuth login's tokens, as the supervisor and the gateway tell each other of them. No I/O.
 *
 * Trust:     those from the gateway are a server's, or a subverted gateway's own.
 * Invariant: a decoded token is printable ASCII without spaces. */
#pragma once

#include "base/buf.h"

enum token { TOKEN_ACCESS, TOKEN_REFRESH, TOKEN_IDENTITY, TOKENS };

/* The longest that a run keeps a login locked, waiting for its token endpoint. */
enum { TOKENS_TURN_S = 30 };

struct tokens {
    struct slice login;         /* the secret's name */
    struct slice value[TOKENS]; /* empty where there is none */
    uint32_t lasts;             /* seconds left to the access token; 0 if none, or unknown */
};

bool token_is_valid(struct slice value);

void tokens_encode(const struct tokens *t, struct buf *out);

/* *ret borrows from `bytes`. */
MUST_USE int tokens_decode(struct slice bytes, struct tokens *ret, struct error *err);
