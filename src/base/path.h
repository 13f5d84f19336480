/* path: absolute paths. "Clean" means no ".", "..", doubled or trailing slash; "canonical", no link either.
 */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"

/* Whether clean `path` is `dir` or lies beneath it. */
bool path_within(const char *path, const char *dir);

/* The last component. */
const char *path_name(const char *path);

/* These return NULL when memory runs out, and pass a NULL argument on. */
MUST_USE const char *path_parent(struct arena *a, const char *path);
MUST_USE const char *path_join(struct arena *a, const char *dir, const char *name);

/* Makes `path` absolute: "~" stands for `home`, and a relative path starts at `base`. */
MUST_USE const char *path_expand(struct arena *a, const char *path, const char *base, const char *home);

/* Makes an absolute path clean by its text alone, as if it held no link. */
MUST_USE const char *path_clean(struct arena *a, const char *path);

/* Orders paths so that a directory is followed directly by all that lies beneath it. */
int path_compare(const char *a, const char *b);

struct link {
    const char *path; /* its parent is canonical */
    const char *target;
};

struct resolved {
    const char *path;        /* canonical as far as it exists, and clean after that */
    int missing;             /* 0 if it exists, otherwise the errno that says why not */
    struct stat st;          /* if it exists */
    LIST(struct link) links; /* every link that was followed */
};

/* realpath() that shows its work. That the path is missing, or loops, is no failure. */
MUST_USE int path_resolve(struct arena *a, const char *path, struct resolved *ret, struct error *err);
