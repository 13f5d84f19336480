/* connect: asks an HTTP proxy for a tunnel (RFC 9110, 9.3.6). No I/O.
 *
 * Trust:     the answer may quote the request, password and all, so only its status is kept.
 * Invariant: no byte after the answer's head is taken: those are the server's. */
#pragma once

#include "base/buf.h"

enum { CONNECT_ANSWER_MAX = 32 * 1024 };

/* `authority` is HOST:PORT. `authorization` may be NULL. */
void connect_request(const char *authority, const char *authorization, struct buf *out);

/* Starts zeroed. */
struct connect_answer {
    unsigned status; /* 0 until the head has ended */

    /* Private. */
    char start[sizeof "HTTP/1.1 200 "];
    size_t line_len, head_len, total;
};

/* Consumes from *in up to the end of the head. -EBADMSG: not HTTP. -EMSGSIZE: over the limit. */
MUST_USE int connect_read(struct connect_answer *a, struct slice *in, struct error *err);
