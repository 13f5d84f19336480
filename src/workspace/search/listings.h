/* listings: what the directories of one tree hold that could be of interest, kept from run to run.
 *
 * A listing has a directory's subdirectories and links, and the other names that pass a sieve. Each is a byte
 * for the type, the name, and a NUL. The file, under `listings` in the state, is named by tree and sieve.
 *
 * Trust:     a workload can set a directory's mtime, but not its ctime, and cannot reach the file.
 * Invariant: a listing is recalled only for the same inode with the same ctime, and only if no later change
 *            could have been given that ctime too. A damaged file counts as an empty one. */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"
#include "workspace/search/sieve.h"

struct listings;

struct listed {
    unsigned char type;
    struct slice name; /* a NUL follows it */
};

/* Takes the next entry off a listing. */
bool listing_next(struct slice *rest, struct listed *ret);

/* Reads nothing yet. The arguments must last as long as the arena. With no `state` there is no file. NULL
 * without memory. */
MUST_USE struct listings *listings_new(struct arena *a, const char *state, const char *root,
                                       const struct sieve *sieve);

/* The directory that `st` describes, if it is known to be unchanged. *ret lasts until it is read again. */
bool listings_recall(struct listings *l, const struct stat *st, struct slice *ret);

/* The same for several threads at once, while nothing else uses `l`. Call listings_count first. */
bool listings_peek(struct listings *l, const struct stat *st, struct slice *ret);

/* From now on, also recalls what another thread reads into `other`, which may be NULL. */
void listings_draw_on(struct listings *l, struct listings *other);

/* How many could be recalled. */
size_t listings_count(struct listings *l);

/* Appends the listing of the open directory `fd`, and keeps it in `l`, if given. With no sieve, every name is
 * listed. -EACCES: it cannot be entered. */
MUST_USE int listings_read(struct listings *l, const struct sieve *sieve, int fd, struct buf *out,
                           struct error *err);

/* Writes the file, if the next run would gain more than that costs. A failure only makes that run slower. */
void listings_save(struct listings *l);
