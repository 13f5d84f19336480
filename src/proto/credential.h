/* credential: where in HTTP a credential is carried. No I/O.
 *
 * Trust: every byte is hostile. */
#pragma once

#include "base/buf.h"

/* Whether servers commonly take a header, or a query parameter, of this name for a credential. */
bool credential_is_header(struct slice name);
bool credential_is_parameter(struct slice name);

/* The credential itself in a header's value: TOKEN, "SCHEME TOKEN", or "SCHEME token=TOKEN" with or without
 * quotes. It borrows from `value`. */
struct slice credential_token(struct slice value);

struct basic {
    struct slice encoded, user, password;
};

/* False unless `value` is Basic credentials. *ret borrows from it and from `space`. */
MUST_USE bool credential_basic(struct slice value, struct buf *space, struct basic *ret);

/* What some services take for a password when the key is the user's name. */
bool credential_is_filler(struct slice password);
