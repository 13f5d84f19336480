/* notice: a line from paddock while the command has the terminal.
 *
 * Among lines of output it is one more. Where the command draws on the screen, a new line would shift the
 * picture, so it is laid over the top row instead, and said again once the run is over. */
#pragma once

#include "run/console/terminal.h"

struct notices {
    struct terminal *terminal;
    struct buf waiting;  /* lines, each after a byte that says whether it lasts */
    struct buf repeated; /* lines for the end */
    int64_t since;       /* when the first began to wait */
    int64_t shown_until; /* of the one on the top row, or 0 */
};

/* From now on, `say` comes here if standard error is the terminal. */
void notices_open(struct notices *n, struct terminal *t);

/* `line` is already escaped, and has no end. One that does not `last` is of no use after the run. */
void notices_add(struct notices *n, const char *line, bool lasts);

/* Call it in every turn of the loop, before terminal_watch. Returns the longest wait, or -1. */
int notices_turn(struct notices *n);

/* After the terminal is closed. */
void notices_close(struct notices *n);
