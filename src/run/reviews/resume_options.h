/* resume_options: what the command line of a review or a clone took away, so that resuming it does too.
 *
 * It is `options` in the first layer's directory, if there was anything: the format on a line, and then
 * records of four fields that each end in a NUL. They are the kind (hide, network or policy), the text, the
 * directory that a pattern is relative to, and the file that it came from. The last two may be empty.
 *
 * Invariant: nothing that widens the sandbox carries over. */
#pragma once

#include "run/setting.h"

/* `run` is the directory of the run that has the layers. */
MUST_USE int resume_options_store(const struct setting *s, const char *run, struct error *err);

/* Adds to `o`, which has all else that the command line asks for, and to the setting's notes. */
MUST_USE int resume_options_recall(struct setting *s, const char *run, struct options *o, struct error *err);
