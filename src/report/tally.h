/* tally: a run's log, boiled down in one pass.
 *
 * Trust:     every text may be the workload's, and is kept unescaped.
 * Invariant: its size has a bound, however long the log. What finds no row is still counted. */
#pragma once

#include "base/arena.h"

enum { SPANS = 96, PROGRAMS_KEPT = 4 };

/* Times are milliseconds since the run began. */
struct seen {
    uint64_t count;
    int64_t first, last;
    struct strings programs; /* one more than PROGRAMS_KEPT means that there are yet others */
};

struct host_row {
    const char *name; /* with its port, unless that is 80 or 443 */
    struct seen seen;
    uint64_t connections, requests, denied, sent, received;
    unsigned denial_rows;
    bool metered; /* the gateway's own counts have replaced those of the lines */
};

struct denial_row {
    const char *kind, *target, *reason, *rule, *cure;
    bool audited;
    struct seen seen;
};

struct secret_row {
    const char *name, *host;
    struct seen seen;
};

struct moment {
    int64_t time;
    enum tone { TONE_PLAIN, TONE_ALLOWED, TONE_DENIED, TONE_SECRET } tone;
    const char *label, *text, *program;
};

struct tally {
    LIST(struct host_row) hosts;     /* the busiest first */
    LIST(struct denial_row) denials; /* in the order of their first */
    LIST(struct secret_row) secrets;
    LIST(struct moment) moments; /* events, and the first of each row */
    struct {
        uint64_t hosts, denials, secrets, moments;
    } rowless; /* lines that found no room */

    struct span {
        uint64_t allowed, denied;
    } spans[SPANS];
    int64_t span_ms, last;

    uint64_t allowed, denied, audited, secret_uses;
    uint64_t damaged;                  /* lines that cannot be read */
    uint64_t flooded, flooded_denials; /* lines that the log itself left out */
    bool metered;
};

/* Milliseconds since 1970 for a time as the log writes it, or -1. */
int64_t tally_time(const char *text);

MUST_USE int tally_read(struct arena *a, int log, int64_t started, struct tally *ret, struct error *err);
