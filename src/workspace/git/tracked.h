/* tracked: whether git tracks a file, told from the index alone. git itself would obey the repository.
 *
 * Trust:     a workload may have written the index, and every .git on the way.
 * Invariant: no link is followed to an index, and none outside the repository is read. In doubt, a file is
 *            untracked. */
#pragma once

#include "base/buf.h"
#include "workspace/workspace.h"

enum tracking {
    UNTRACKED,
    TRACKED,
    TRACKED_AS_IS, /* the index names this very content, so whoever wrote the entry had read it */
};

/* Keeps the last index that was read. Set the first two fields. */
struct tracker {
    struct arena *arena;
    const struct workspace *workspace;
    const char *work_tree;
    struct buf index;
    struct strings names; /* listed on demand */
};

#define AUTO_TRACKER __attribute__((cleanup(tracker_close))) struct tracker
void tracker_close(struct tracker *t);

/* `path` is canonical, and `content` is what the file holds. */
enum tracking tracker_ask(struct tracker *t, const char *path, struct slice content);

/* Whether it tracks canonical `path`, or anything beneath it. Made for many questions. In doubt, it does. */
bool tracker_reaches(struct tracker *t, const char *path);
