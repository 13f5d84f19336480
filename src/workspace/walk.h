/* walk: visits everything beneath a directory.
 *
 * Trust:     a workload may have shaped the tree, and may be changing it now.
 * Invariant: no link is followed, and nothing is skipped silently. */
#pragma once

#include "base/error.h"

struct visit {
    const char *path, *name; /* valid during the call */
    int dir;                 /* the directory that holds it */
    unsigned char type;      /* DT_DIR and so on */
    unsigned inherited;      /* what the visitor left in `descend` for that directory */
    unsigned descend;        /* set it to enter this directory */
};

struct walker {
    int (*visit)(void *context, struct visit *v, struct error *err);

    /* A directory that was to be entered, but that the user may not list or enter. */
    int (*barred)(void *context, const char *path, struct error *err);
    void *context;
};

/* `root` is canonical, and is visited first, with `inherited`. */
MUST_USE int walk(const struct walker *w, const char *root, unsigned inherited, struct error *err);
