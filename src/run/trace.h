/* trace: for --trace-files, finds the denials among the accesses that failed inside, and logs them.
 *
 * Trust:     every path is the workload's choice. It is looked up on the host, and never opened.
 * Invariant: whether a path counts says that it exists on the host. So none of this reaches `paddock why`
 *            inside, and the summary comes when the workload has ended.
 *
 * Every function but the first accepts NULL, for a run that is not traced. */
#pragma once

#include "run/record.h"
#include "run/setting.h"

struct trace;

/* Takes `line`. The rest must outlast the trace, which lives in the setting's arena. */
MUST_USE int trace_open(const struct setting *s, const struct plan *plan, const struct record *record,
                        int line, struct trace **ret, struct error *err);

int trace_descriptor(const struct trace *t);
void trace_listen(struct trace *t);

/* Once nothing inside is alive: logs the counts, appends escaped lines for the user, and closes it. */
void trace_finish(struct trace *t, const char *run_id, struct buf *summary);
