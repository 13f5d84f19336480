/* pager: standard output, through $PAGER or less when it is a terminal.
 *
 * Invariant: the pager is a host program: it is not found through anything that a workload could write. */
#pragma once

#include "run/setting.h"

struct pager {
    int fd; /* its input, or -1 for plain standard output */
    pid_t pid;
    bool left; /* nobody is reading any more */
};

#define PAGER_INIT                                                                                           \
    {                                                                                                        \
        .fd = -1                                                                                             \
    }
#define AUTO_PAGER __attribute__((cleanup(pager_close))) struct pager

MUST_USE int pager_open(const struct setting *s, struct pager *ret, struct error *err);

/* Writes and empties `text`. */
MUST_USE int pager_write(struct pager *p, struct buf *text, struct error *err);

/* Waits until the reader has left. */
void pager_close(struct pager *p);
