/* bench: where a journal's files wait to be renamed into place, and where the host's land in exchange.
 *
 * On its bench, step I has the name `I` for the new file, and `I.old` for one that was taken out. A tree on
 * another mount than paddock's state gets a bench of its own, `.paddock-RUN-N`, for as long as the journal is
 * unfinished.
 *
 * Trust:     a live run may be able to write that one, so what is on it is checked before it is used.
 * Invariant: no link is followed. The host's files leave a bench only for the journal's `replaced`. */
#pragma once

#include "changes/journal.h"

struct slot {
    char fresh[24], old[32];
};

struct slot bench_slot(const struct journal *j, const struct step *s);

/* Opens a step's bench. -1 with errno. */
int bench_open(const struct journal *j, const struct step *s);

/* Gives each step a bench, at the top of `workspace` if need be and if that will do. Makes nothing. */
MUST_USE int bench_choose(struct journal *j, const char *workspace, struct error *err);

/* Makes the benches, and copies each step's `put` there: content and permissions, and nothing else. */
MUST_USE int bench_fill(struct journal *j, struct error *err);

/* Waits until all that was written to their file systems is on the disk. */
MUST_USE int bench_sync(const struct journal *j, struct error *err);

/* Moves what came from the host to `replaced`. */
MUST_USE int bench_gather(const struct journal *j, struct error *err);

MUST_USE int bench_remove(const struct journal *j, struct error *err);
