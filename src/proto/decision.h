/* decision: one verdict in words, as the log, the summary, `why` and a 403 all give it. No I/O.
 *
 * Trust: the words may quote the workload, so escape them before showing them. */
#pragma once

#include "base/buf.h"

/* Why a denial may be put to the user: nothing lists the target, or a rule has `ask: true`. */
enum askable { ASK_NEVER, ASK_UNLISTED, ASK_BY_RULE };

struct decision {
    bool allow;
    enum askable askable; /* it is not encoded */
    bool audited;         /* allowed only by `audit` or --permissive: the rest describes the denial */
    char kind[16];        /* "connect" */
    char target[300];     /* "example.com:443", "[2001:db8::1]:22" */
    char address[48];     /* the address that was judged, if it came to that */
    char rule[640];       /* what decided, and where it was written */
    char secret[200];     /* the names of the secrets that a request was given */
    char reason[640];     /* denials: why, as a phrase such as "not on the allow list" */
    char cure[640];   /* denials: what would allow it, such as "--allow example.com"; empty if nothing can */
    char program[64]; /* which program it was, in the workload's own words; empty if that is not known */
};

enum { DECISION_BYTES_MAX = 2 * sizeof(struct decision) }; /* once encoded */

void decision_encode(const struct decision *d, struct buf *out);

/* Takes one from the front of *bytes. */
MUST_USE int decision_decode(struct slice *bytes, struct decision *ret, struct error *err);

enum { DECISION_KEY_MAX = 1000 };

/* What a question about this decision asks: equal keys share an answer. Returns `out`. */
const char *decision_key(const struct decision *d, char out[DECISION_KEY_MAX]);

/* Gives such a denial the user's yes; or a no, for which `reason` is a phrase. */
void decision_approve(struct decision *d);
void decision_refuse(struct decision *d, const char *reason);

/* Appends a few escaped lines for a person or an agent to read. */
void decision_explain(const struct decision *d, struct buf *out);
