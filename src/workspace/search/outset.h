/* outset: what a live run's writable trees held when it began, so that what is new can be told.
 *
 * It is stored as `unsettled/ID` in the state, from before the command starts until the last sweep is done.
 *
 * Trust: the paths may have been named by a workload. The file is out of its reach. */
#pragma once

#include <time.h>

#include "workspace/search/finder.h"

struct searched_tree {
    const char *root;
    struct listings *listings; /* not stored */
};

/* Guarded, though not for its name, and not there. It is canonical as far as it exists. */
struct awaited {
    const char *path, *rule;
};

struct outset {
    time_t since;                       /* what the user has applied from then on is theirs */
    const char *workspace, *git_common; /* the second may be "" */
    LIST(struct searched_tree) trees;   /* the host's directories that the workload can write */
    const struct sieve *sieve;          /* that of the listings; not stored */
    struct matchers guards;
    LIST(struct awaited) awaited;

    /* Sorted by outset_settle. */
    struct strings covered;      /* the workload cannot change the host's file, or anything beneath it */
    struct strings pinned;       /* it cannot remove or replace it */
    struct strings repositories; /* the git directories whose files were covered */
};

struct outsets {
    struct outset *items;
    size_t len;
};

void outset_settle(struct outset *b);

/* The root of the tree that holds `path`, or NULL. */
const char *outset_root(const struct outset *b, const char *path);

/* For the sorted lists: whether one has `path` itself; it or a parent; it or something beneath it. */
bool outset_lists(const struct strings *sorted, const char *path);
bool outset_lists_above(const struct strings *sorted, const char *path);
bool outset_lists_beneath(const struct strings *sorted, const char *path);

/* Whether what another run has found may be this run's workload's doing, and not the user's. */
bool outset_disputes(const struct outset *b, const struct finding *f);

/* The file appears whole, by way of `draft`. Neither waits for the disk. */
MUST_USE int outset_write(const struct outset *b, const char *draft, const char *file, struct error *err);
MUST_USE int outset_store(struct arena *a, const char *state, const char *id, const struct outset *b,
                          struct error *err);
MUST_USE int outset_read(struct arena *a, int fd, struct outset *ret, struct error *err);

/* The host has removed a guarded path, so whatever appears there is new. Changes `b` and the stored one. */
MUST_USE int outset_uncover(struct arena *a, const char *state, const char *id, struct outset *b,
                            struct awaited guarded, struct error *err);

/* Those of the unsettled runs, but for `own_id`, which may be NULL. One that is damaged is left out. */
MUST_USE int outset_others(struct arena *a, const char *state, const char *own_id, struct outsets *ret,
                           struct error *err);

/* Where they are; with an `id`, that run's. NULL without memory. */
const char *outset_place(struct arena *a, const char *state, const char *id);
