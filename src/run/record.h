/* record: what is kept of a run, in STATE/runs/ID: `run.json`, and `log.jsonl` with a line for each event.
 *
 * Trust:     the workload cannot reach either file. The text in events may be its own, and is escaped.
 * Invariant: no argument, variable or payload is written. The log is locked for as long as the run lives. */
#pragma once

#include "policy/places.h"
#include "proto/decision.h"
#include "run/logbook.h"

enum { RECORD_VERSION = 1, RUN_ID_CHARS = 12 };

struct record {
    const char *dir; /* canonical */
    int about, log;
    struct json_t *facts;
    struct logbook *book;
};

struct record_start {
    const char *id, *name, *workspace, *program;
    const char *parent; /* the run that started this one, as its MCP server; or NULL */
    struct strings profiles;
    uint64_t log_bytes_max;
    bool syslog;
};

MUST_USE int record_new_id(char id[RUN_ID_CHARS + 1], struct error *err);

/* Nothing else may be put in the run's directory before this. */
MUST_USE int record_open(struct arena *a, const struct places *p, const struct record_start *start,
                         struct record *ret, struct error *err);
MUST_USE int record_decision(const struct record *r, const struct decision *d, struct error *err);

/* The same for many: they gather as lines, which then go to the log in one write. */
MUST_USE int record_gather(const struct record *r, const struct decision *d, struct error *err);
MUST_USE int record_flush(const struct record *r, struct error *err);

/* Something that happened to the run, and is no decision. */
MUST_USE int record_event(const struct record *r, const char *kind, const char *message, struct error *err);

/* The same with other members, `kind` among them. It takes the object, which may be NULL for want of memory.
 */
MUST_USE int record_object(const struct record *r, struct json_t *members, struct error *err);

/* `status` is as a shell would give it. */
MUST_USE int record_status(struct record *r, int status, struct error *err);
void record_close(struct record *r);
