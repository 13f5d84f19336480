/* sources: fetches a secret's value from where the policy says it is.
 *
 * Invariant: no error quotes a value, or anything that a source has printed. */
#pragma once

#include "policy/secret.h"
#include "run/host_program.h"

/* Appends the value. Of several sources, the first that has one gives it. */
MUST_USE int source_fetch(const struct host *h, const struct secret *s, struct buf *out, struct error *err);

/* Appends a phrase such as "the command gh". */
void source_describe(const struct secret *s, struct buf *out);
