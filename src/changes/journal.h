/* journal: the record of one apply or undo, from which it can be finished, and reversed.
 *
 * Each is `journal/N` in the run's directory:
 *   unfinished, then steps   the format, the phase and the steps; renamed when the last phase is over
 *   bench/                   the files that are to be put in place, and then those that they displaced
 *   commits/                 the moves of refs; see commits.h
 *   replaced/PATH            what the host had at PATH
 *   spent/I, under/I         what step I took out of the run's pending changes, and out of a clone's checkout
 *
 * Trust:     no workload can reach it, though one chose the paths.
 * Invariant: a phase is on the disk before any of its work begins, and that work may be repeated. */
#pragma once

#include "workspace/changes.h"

/* Where a step's change was pending. The layers follow, in their order. */
enum { ORIGIN_NONE, ORIGIN_HELD, ORIGIN_LAYER };

/* One path. Of each version the `at` is not stored. */
struct step {
    const char *path;
    struct version
        was; /* what the host had when it was planned. If it has anything else, the step is left out */
    struct version put; /* what it is to have: at first where that lies, and then the copy on the bench */

    unsigned origin;
    struct version made; /* the run's version, as it lay there */
    size_t reverses;     /* in a journal that reverses another: the index of the step, plus one; or 0 */
    unsigned bench;

    bool idle;      /* the host stays as it is: only the pending changes are concerned */
    bool guarded;   /* live runs must be told */
    bool contested; /* the host had changed it too */
    bool unique;    /* what it replaces exists nowhere else */
    bool done;
    int failure; /* why it is not done: an errno, or ESTALE if the host's file had changed */
};

struct journal {
    struct arena *arena;
    const char *run, *dir;
    unsigned number;

    enum journal_kind { JOURNAL_APPLY, JOURNAL_UNDO } kind;
    unsigned reverses; /* the number of the journal, or 0 */
    unsigned commits;  /* that of the journal whose `commits` it plays, backwards for an undo; or 0 */
    const char *git;   /* the host's git directory, whose files are no steps; or "" */
    int64_t time;      /* in nanoseconds */
    enum {
        PHASE_STAGING,  /* only benches have been made: if it is interrupted, it is rolled back */
        PHASE_PLACING,  /* from here on it is finished */
        PHASE_SETTLING, /* the host's files are as they will be, and `done` is known */
        PHASE_FINISHED,
    } phase;

    /* A file can only be renamed into place within one mount. The first is `bench` in the journal. */
    struct strings benches;
    LIST(struct step) steps; /* in path_compare's order */
};

struct journals {
    struct journal *items;
    size_t len;
};

/* Makes the directory of the run's next journal. The caller has set `arena`, `run`, `kind` and `git`. */
MUST_USE int journal_create(struct journal *j, struct error *err);

/* Writes it, and waits for the disk. */
MUST_USE int journal_save(const struct journal *j, struct error *err);

/* Marks it as finished, without changing the steps. */
MUST_USE int journal_finish(struct journal *j, struct error *err);

/* The run's journals, the earliest first, with only their places and whether `phase` is finished. */
MUST_USE int journals_list(struct arena *a, const char *run, struct journals *ret, struct error *err);

/* Fills in the rest. One that was never saved has no steps. */
MUST_USE int journal_load(struct journal *j, struct error *err);

/* Whether an apply or undo of this run is under way or was interrupted. In doubt, one is. */
bool journal_is_unfinished(struct arena *a, const char *run);

/* Where the journal keeps what the host had at `path`. NULL without memory. */
const char *journal_replaced(const struct journal *j, const char *path);

/* Appends a step and returns it, or NULL. */
MUST_USE struct step *journal_add(struct journal *j, struct step step);

/* The step for `path`, or NULL. */
struct step *journal_find(const struct journal *j, const char *path);

/* Sorts the steps, and adds one for each directory that must be made, or opened up, for them to be done. */
MUST_USE int journal_add_parents(struct journal *j, const struct changes *pending, struct error *err);
