/* say: paddock's own voice. Standard output is the workload's, so this goes to standard error. */
#pragma once

#include "base/buf.h"

enum { EXIT_PADDOCK = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* One line, after "paddock: ". All of it is escaped, so the arguments may be anyone's text. */
PRINTF(1, 2) void say(const char *fmt, ...);

/* While a run has the terminal, `take` gets each line, escaped and without its end. NULL undoes that. */
void say_divert(void (*take)(void *owner, const char *line), void *owner);

/* Text that is already escaped. */
void say_lines(const struct buf *text);
