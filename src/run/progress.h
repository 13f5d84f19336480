/* progress: one line on the terminal that counts through a long operation.
 *
 * Invariant: nothing is written unless standard error is a terminal and the operation has lasted long enough
 *            to be noticed, and the line is erased at the end. A step costs one reading of the clock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
    const char *what; /* our own text, such as "Copying" */
    size_t done, total;
    int64_t due_ms;
    bool shown;
};

#define AUTO_PROGRESS __attribute__((cleanup(progress_end))) struct progress

/* A `total` of 0: it is not known. */
struct progress progress_begin(const char *what, size_t total);
void progress_step(struct progress *p);

/* Call it before saying anything else. A later step brings the line back. */
void progress_end(struct progress *p);
