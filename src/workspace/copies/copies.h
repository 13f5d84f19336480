/* copies: the private copies that cover guarded and masked paths in a live run.
 *
 * `copies` in the run's directory holds each copy, and beside it its base: what it last had in common with
 * the host's. `copies.list` says what they stand for, and is there from the command's start until they are
 * settled. Copying and removing them would take longer than the rest of a start, so a run leaves those that
 * are unchanged to the repository's next run, which brings them up to date.
 *
 * Trust:     the workload shapes each copy, and cannot reach a base.
 * Invariant: no link is followed, and no masked secret is stored until a change to its file is held. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "policy/places.h"
#include "proto/fields.h"

struct copy {
    const char *path, *reason;
    const char *name; /* in the store */
    enum copy_kind {
        COPY_PLAIN,  /* a file or a directory */
        COPY_CONFIG, /* a repository's `config`, whose harmless settings go through */
        COPY_MASKED, /* a file, with placeholders */
    } kind;
    enum fields_format format; /* of a masked one */
    struct strings veiled;     /* hidden and masked paths within a directory. Its copy has them empty */

    /* For the supervisor. */
    bool lags; /* the host's last change could not be brought in */
};

struct copies {
    const char *run; /* its directory */
    int store;
    bool in_use; /* by the workload */
    LIST(struct copy) all;
    struct strings notes; /* for the user, once they are settled */
};

/* What one run copies at most. The rest stays read-only. */
enum { COPY_ENTRIES_MAX = 1000, COPY_SIZE_MAX = 32 * 1024 * 1024, COPIES_ENTRIES_MAX = 5000 };

/* A mount point cannot be removed. So a removed copy is an empty file with this time of modification. */
enum { COPY_REMOVED_AT = 1000 };

static inline bool copy_is_removed(const struct stat *st)
{
    return S_ISREG(st->st_mode) && st->st_size == 0 && st->st_mtime == COPY_REMOVED_AT;
}

/* NULL without memory. */
MUST_USE const char *copy_name(struct arena *a, const char *path, enum copy_kind kind);

/* Makes the store, from the one at `spare` if there is one. */
MUST_USE int copies_open(const char *run, const char *spare, struct copies *ret, struct error *err);

/* Once c->all is complete, and again when it has grown. */
MUST_USE int copies_commit(struct copies *c, struct error *err);

/* Holds what differs. Then leaves the rest at `spare`, or if that is NULL or taken, removes it. */
MUST_USE int copies_close(struct arena *a, struct copies *c, const char *spare, struct error *err);

/* The same for a run that was killed. It can be repeated. Appends to *notes, unless that is NULL. */
MUST_USE int copies_settle(struct arena *a, const char *run, struct strings *notes, struct error *err);

/* copy_list.c. Decoding appends to c->all, and takes a list that is cut short as far as it goes. */
void copies_encode(const struct copies *c, struct buf *out);
MUST_USE int copies_decode(struct arena *a, struct slice bytes, struct copies *c, struct error *err);

/* copy_follow.c: makes a copy, or gives it the host's changes wherever the workload has made none. */
MUST_USE int copy_follow(const struct copies *c, const struct copy *copy, struct error *err);

/* Makes a copy during a run. All that a directory holds is the workload's, so its base is empty. */
MUST_USE int copy_start(const struct copies *c, const struct copy *copy, struct error *err);

/* As copy_follow, for a masked file. `host` describes the file of which `masked` was made. */
MUST_USE int copy_follow_masked(const struct copies *c, const struct copy *copy, struct slice masked,
                                const struct stat *host, struct error *err);

/* Whether the base was made of the file that `host` describes, by their times. */
bool copy_is_current(const struct copies *c, const struct copy *copy, const struct stat *host);

/* copy_config.c: gives the host's file the copy's harmless settings, and the copy the user's edits.
 * `locked`: git holds config.lock for us. Otherwise it is taken for the moment; -EBUSY if it cannot be. */
MUST_USE int copy_merge_config(const struct copies *c, const struct copy *copy, bool locked,
                               struct error *err);

/* Whether the host's differs from the base, and only as config_changed_harmlessly allows. */
bool copy_config_changed_harmlessly(const struct copies *c, const struct copy *copy);

/* copy_hold.c: the host's file may hold the workload's work. Holds it, and puts the base in its place. */
MUST_USE int copy_take_back(const struct copies *c, const struct copy *copy, struct error *err);

/* Records each file of the base as the user's, so that no sweep takes it: see accepted.h. */
MUST_USE int copy_accept_base(const struct copies *c, const struct copy *copy, const struct places *p,
                              struct error *err);
