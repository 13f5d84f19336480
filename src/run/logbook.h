/* logbook: writes a run's log: chained, bounded, and to syslog too if the policy says so.
 *
 * `log.head` says where the chain has got to, so that a cut at the end shows as an edit does.
 *
 * Past the size limit, only the first line about each new subject is written, and the rest are counted.
 * Denials have their own share of subjects, so a flood of them cannot push out what was allowed.
 *
 * Invariant: once logbook_reserve has been called, room is claimed before it is needed. So a full disk is
 * found while the lines that are already on their way can still be written. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

struct logbook_options {
    const char *run_id;
    uint64_t max_bytes;
    bool syslog;
};

struct logbook;

/* `log` is borrowed, and open for appending. `dir` is the run's directory. */
MUST_USE int logbook_open(struct arena *a, int dir, int log, const struct logbook_options *o,
                          struct logbook **ret, struct error *err);
MUST_USE int logbook_reserve(struct logbook *b, struct error *err);

/* `open` is a JSON object without its closing brace. `subject` says what it is about, such as its host. */
void logbook_add(struct logbook *b, struct slice open, bool is_denial, struct slice subject);

/* Even if the log is full. Only for lines that the workload cannot make at will. */
void logbook_add_always(struct logbook *b, struct slice open);

/* Writes what has been added, in one piece. */
MUST_USE int logbook_flush(struct logbook *b, struct error *err);

/* Accepts NULL. */
void logbook_close(struct logbook *b);

/* RFC 3339, of fixed width so that times sort as text. Returns `out`. */
enum { LOGBOOK_TIME_MAX = 48 };
const char *logbook_time(char out[LOGBOOK_TIME_MAX]);

/* Reads the log of the run in `dir`. A fault that it finds is -EBADMSG, and the text says where. */
MUST_USE int logbook_verify(const char *dir, const char *run_id, bool is_alive, uint64_t *ret_lines,
                            struct error *err);
