/* report: one run as one HTML page.
 *
 *     tally      reads the log
 *     timeline, network, files   each write their sections, from the parts in html
 *
 * Trust:     names, targets and messages are the workload's.
 * Invariant: they stay text. The page has no script, loads nothing, and forbids itself both. */
#pragma once

#include "changes/selection.h"
#include "report/tally.h"

MUST_USE int report_write(const struct setting *s, const struct run_info *run, struct buf *out,
                          struct error *err);

/* Its parts. */
void report_timeline(const struct tally *t, struct buf *out);
void report_hosts(const struct tally *t, struct buf *out);
void report_denials(const struct tally *t, struct buf *out);
void report_secrets(const struct tally *t, struct buf *out);

/* Returns how many files have changed. Where that cannot be found out, the section says why. */
size_t report_files(const struct setting *s, const struct run_info *run, struct buf *out);
