/* hello: tells from a client's first bytes whether it speaks TLS, and which server it asks for. No I/O.
 *
 * Trust:     every byte is hostile, and may be shaped so that a server reads another name than we do.
 *            So whatever could be read in two ways is refused.
 * Invariant: once the result is not HELLO_INCOMPLETE, more bytes do not change it. */
#pragma once

#include "base/slice.h"

/* Record headers included. With this many bytes, the result is never HELLO_INCOMPLETE. */
enum { HELLO_BYTES_MAX = 32 * 1024 };

/* With this many, whatever is not HELLO_NOT_TLS is meant as TLS. */
enum { HELLO_KIND_BYTES = 6 };

enum hello_kind { HELLO_INCOMPLETE, HELLO_NOT_TLS, HELLO_TLS };

struct hello {
    enum hello_kind kind;
    char name[256]; /* TLS: the server name as it came; empty if there is none */
};

/* `bytes` is all that the client has sent so far, and `ended` says that it will send no more.
 * -EBADMSG: it looks like TLS, but is not one well-formed ClientHello. -EMSGSIZE: over the limit. */
MUST_USE int hello_parse(struct slice bytes, bool ended, struct hello *ret, struct error *err);

/* A whole record, with the fatal alert access_denied. */
extern const struct slice hello_access_denied;
