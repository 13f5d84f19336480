/* copy: the three versions of one entry of a private copy. Private to the files named for it. */
#pragma once

#include <limits.h>

#include "base/tree.h"
#include "workspace/copies/copies.h"

enum { COPY_DEPTH_MAX = 64 };

struct side {
    int dir; /* -1 if that is not there either */
    const char *name;
    struct stat st; /* all zero if it is absent */
};

struct versions {
    struct side host, base, copy;
    char base_name[80]; /* for the top */
};

#define AUTO_VERSIONS __attribute__((cleanup(versions_close))) struct versions
void versions_close(struct versions *v);

/* The top of a copy. Only this is to be closed. */
void versions_open(const struct copies *c, const struct copy *copy, struct versions *ret);

/* An entry of three directories. */
void versions_at(const int dirs[3], const char *name, struct versions *ret);

/* -1 unless it is a directory. */
int side_enter(const struct side *s);

/* Appends the names in `dir`, which may be -1, that are not in `except`, which may be too. */
MUST_USE int side_list(struct arena *a, int dir, int except, struct strings *out, struct error *err);

/* In type, permissions and content; directories only in type. When in doubt, they differ. */
bool sides_same(const struct side *a, const struct side *b);

/* Whether a file is as it was when the base was written, by its times alone. */
bool side_is_untouched(const struct side *s, const struct side *base);

/* One or the other. */
bool side_is_base(const struct side *s, const struct side *base);

/* Rewrites a file in place, since it may be a mount. `like` gives it permissions and a time, if not NULL. */
MUST_USE int side_write(const struct side *s, struct slice bytes, const struct stat *like, struct error *err);

/* copy_hold.c. *ret_changed: the copy is not fit for another run. */
MUST_USE int copy_hold(struct arena *a, struct copies *c, const struct copy *copy, bool *ret_changed,
                       struct error *err);

/* copy_unmask.c: appends `edited`, with the host's secrets in the fields that are as they were in `masked`.
 * *ret_lost names a field whose secret is not in the result, or is NULL. */
MUST_USE int copy_unmask(struct arena *a, enum fields_format format, struct slice real, struct slice masked,
                         struct slice edited, struct buf *out, const char **ret_lost, struct error *err);
