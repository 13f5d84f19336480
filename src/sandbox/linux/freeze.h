/* freeze: stops and continues every other process of the PID namespace. For its PID 1.
 *
 * This is job control, not a wall: a hostile process can arrange its own SIGCONT with a timer. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct freezer {
    pid_t already_stopped[256]; /* by a shell or debugger inside; they stay so */
    size_t n_already_stopped;
};

void freeze(struct freezer *f);
void thaw(const struct freezer *f);
