/* held: the changes to guarded and masked files that a live run made, kept until the user decides.
 *
 * Each is a directory, `held/DIGEST` in the run's: `about` (the format, the reason and the path), `before`
 * (what the host had, if it is known and was something), and `after` (absent for a deletion). A later change
 * to the same path displaces `after` to `earlier.N`, since the earlier one may have been the user's own. For
 * a masked file, `before.shown` and `after.shown` are what is to be displayed.
 *
 * Trust:     the workload chose the paths, and the content, type and mode of `after`.
 * Invariant: an entry is a file or a link, never a directory, and counts only once `about` says something. */
#pragma once

#include "base/arena.h"

struct hold {
    const char *path;   /* on the host; canonical but for its last component */
    const char *reason; /* one line: why the path is guarded */

    /* What the workload left. It is moved. A NULL name: the workload removed the file. */
    int after_dir;
    const char *after;

    /* What the host had when the run began. It is copied, for the first change to a path only. */
    enum { BEFORE_NOTHING, BEFORE_GIVEN, BEFORE_UNKNOWN } had;
    int before_dir;
    const char *before; /* for BEFORE_GIVEN */

    /* For a masked file: the two with placeholders for their secrets. They are copied. Either may be NULL. */
    int shown_dir;
    const char *shown_before, *shown_after;
};

/* `run` is the run's directory. */
MUST_USE int held_add(const char *run, const struct hold *h, struct error *err);

struct held {
    const char *path, *reason;
    const char *dir; /* the entry's own */
    bool before_unknown;
};

struct held_list {
    struct held *items;
    size_t len;
};

MUST_USE int held_load(struct arena *a, const char *run, struct held_list *ret, struct error *err);
