/* commits_parts: what the files behind commits.h share. Private to them.
 *
 * A staged directory holds `moves`: the format on a line, and then fields that each end in a NUL. They are
 * the two git directories, the commit at HEAD before and after, and for each move its name, from, to and
 * where it arrives. Beside it may be `index.before` and `index.after`, input for `git update-index`, and
 * `stash.before` and `stash.after`, the stash's log. */
#pragma once

#include "changes/commits.h"
#include "run/reviews/host_git.h"

#define MOVES_HEADER "paddock-moves 1\n"
#define STASH "refs/stash"
#define BRANCHES "refs/heads/"

/* commits.c */

/* A repository with the host's objects and the run's. What it says of the run's is not to be relied on. */
MUST_USE int commits_open_unverified(const struct commits *c, struct host_git *ret, struct error *err);

/* Appends "^ID" on a line for each of the host's refs, unless its object is missing. */
MUST_USE int commits_exclude_host(const struct commits *c, const struct host_git *g, struct buf *out,
                                  struct error *err);

/* Whether `name` and a ref in `all` cannot both exist, because one would be the other's directory. */
bool commits_name_clashes(const struct refs *all, const char *name);

/* commits_stage.c */

/* Appends the stash's log. *ret_there is false for anything but a regular file. */
MUST_USE int commits_read_stash(struct arena *a, const char *git_common, struct buf *out, bool *ret_there,
                                struct error *err);

/* commits_index.c */

struct index_edit {
    struct buf before, after; /* empty if the index stays as it is */
};

/* Works out how the host's index must change. Appends to `blobs` a line for each object that this needs. */
MUST_USE int commits_compare_index(const struct commits *c, const struct host_git *g, struct index_edit *ret,
                                   struct buf *blobs, struct error *err);

/* Makes one of those edits to the index in `git_dir`. */
MUST_USE int commits_edit_index(const struct host_git *g, const char *git_dir, struct slice edit,
                                struct error *err);
