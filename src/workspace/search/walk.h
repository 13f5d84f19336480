/* walk: visits everything beneath a directory.
 *
 * Trust:     a workload may have shaped the tree, and may be changing it now.
 * Invariant: no link is followed, and nothing is skipped silently. */
#pragma once

#include "workspace/search/listings.h"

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

    /* The rest are optional. */
    const struct sieve *sieve; /* what is neither a directory nor a link is visited only if it passes */
    struct listings *listings; /* made with that sieve */

    /* Called before a directory is listed, with what its entries will inherit. Without it, a directory that
     * does not pass the sieve may go unvisited, if the listings show only more of its kind beneath it. */
    void (*entering)(void *context, const char *path, unsigned inherited);

    /* Told of each directory that cannot be finished. With it, that is no failure, and the walk goes on. */
    void (*skipped)(void *context, const struct error *why);

    /* Opens the user's own directories up for as long as it takes, instead of calling `barred`. */
    bool unlocks;
};

/* `root` is canonical, and is visited first, with `inherited`. -ENOENT: it is not there. */
MUST_USE int walk(const struct walker *w, const char *root, unsigned inherited, struct error *err);
