/* changes: what a run has changed and the host has not yet received, from its layers and its held changes.
 *
 * Trust:     the workload shaped every `after`, and in live mode may have shaped the host's side too.
 * Invariant: no link is followed. The time is in proportion to the changes, not to the tree. A rewrite that
 *            leaves type, permissions and content as they were is no change. */
#pragma once

#include <sys/stat.h>

#include "workspace/baseline.h"
#include "workspace/held.h"
#include "workspace/layer.h"

struct version {
    enum version_kind { IS_ABSENT, IS_FILE, IS_LINK, IS_DIRECTORY, IS_SPECIAL } kind;
    mode_t mode; /* the permission bits */
    off_t size;
    const char *at; /* where it lies now, for tree_open_parent; NULL if it is absent */
    uint64_t inode;
    int64_t modified, changed; /* mtime and ctime, in nanoseconds */
};

/* One path. A directory that comes or goes is followed by a change for each thing in it. */
struct change {
    const char *path; /* on the host */

    /* `before` is what the workload started from where that is known, and else what the host has. */
    struct version before, after, host;
    bool host_changed; /* since the run began. A review keeps no original, so a removal does not show here */
    bool host_may_have_removed; /* a review's: the host lacks it, and what was to hold it has changed */
    const char *moved_with;     /* the directory, if host_changed only says that this may have been moved */

    const struct layer *layer; /* where it comes from: one of these two */
    const struct held *held;
};

struct changes {
    struct arena *arena;
    LIST(struct change) all; /* in path_compare's order */
    struct layers_of_run layers;
    LIST(struct baseline) baselines; /* one for each layer */
    struct held_list held;
    LIST(struct unlocked) unlocked; /* directories that had to be opened up to be read */
};

#define AUTO_CHANGES __attribute__((cleanup(changes_close))) struct changes

/* `run` is the run's directory, canonical. */
MUST_USE int changes_load(struct arena *a, const char *run, struct changes *ret, struct error *err);

/* Locks those directories again. Until then every `after.at` can be reached. */
void changes_close(struct changes *c);

/* For those who add changes of their own. The first gives the user rights to a directory, until
 * changes_close. */
MUST_USE int changes_unlock(struct changes *c, const struct version *dir, mode_t needed, struct error *err);
void changes_sort(struct changes *c);

/* Describes what is at the clean, absolute `path`. Behind a link or a file there is nothing. */
MUST_USE int version_at(const char *path, struct version *ret, struct error *err);

/* The same for one name in an open directory. `at` is left NULL. */
MUST_USE int version_in(int dir, const char *name, struct version *ret, struct error *err);

/* Whether `now` is the very thing that `then` described, wherever it has been moved, and has not been written
 * to. Any directory passes for another. */
bool version_is_still(const struct version *now, const struct version *then);

static inline bool version_has_content(const struct version *v)
{
    return v->kind == IS_FILE || v->kind == IS_LINK;
}

/* chmod for a directory, through no link. -1 with errno. */
int directory_set_mode(const char *dir, mode_t mode);

/* Appends the names in a directory, if it is there. */
MUST_USE int directory_list(struct arena *a, const char *dir, struct strings *names, struct error *err);

/* Whether two versions have the same type, permissions and content. */
MUST_USE int version_same(const struct version *a, const struct version *b, bool *ret, struct error *err);

/* Appends a file's content or a link's target, and nothing for the other kinds. */
struct buf;
MUST_USE int version_read(const struct version *v, struct buf *out, struct error *err);
