/* needs: what runs were denied, or would have been, gathered from their logs.
 *
 * Trust: the logs are ours, but every name in them is the workload's, as it was escaped for display. */
#pragma once

#include "base/arena.h"

/* How often, and by which programs; of those, only the first few. */
struct tally {
    unsigned long count;
    const char *programs[3];
};

void tally_add(struct tally *sum, const struct tally *more);

/* The members of a line of the log; "" where it has none. */
struct need {
    const char *kind, *target, *address, *reason, *cure;
    struct tally tally;
};

struct needs {
    struct arena *arena;
    LIST(struct need) all; /* each once, in the order in which they came */
    struct json_t *index;
    bool incomplete; /* a flood has left some out */
};

MUST_USE int needs_read(struct needs *n, const char *run_dir, struct error *err);
void needs_close(struct needs *n);
