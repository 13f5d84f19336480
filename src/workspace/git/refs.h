/* refs: reads a repository's branches, tags and HEAD without running git.
 *
 * Trust:     every file is hostile.
 * Invariant: no link is followed and only regular files are opened. Every name that comes out is one that git
 *            accepts, and every value is an object id or names such a ref. What is neither is left out. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

#define REFS_BYTES_MAX (256 * MIB)
#define REF_SYMBOLIC "ref: "

struct ref {
    const char *name;  /* HEAD, or beneath refs/ */
    const char *value; /* an id in hex, or REF_SYMBOLIC and a name; "" if it is deleted */
    size_t order;      /* of arrival, for refs_settle */
};

struct refs {
    struct ref *items;
    size_t len;
};

bool ref_is_id(struct slice text);
bool ref_is_name(struct slice text);

/* These append. For one name, what comes later wins. */
MUST_USE int refs_add(struct arena *a, struct refs *r, const char *name, const char *value,
                      struct error *err);
MUST_USE int refs_add_all(struct arena *a, struct refs *r, const struct refs *more, struct error *err);
MUST_USE int refs_parse(struct arena *a, struct slice packed, struct refs *r, struct error *err);

/* Sorts by name, and drops what was replaced or deleted. */
void refs_settle(struct refs *r);

/* These two need settled refs, and give "" for none. The second follows symbolic refs. */
const char *refs_value(const struct refs *r, const char *name);
const char *refs_resolve(const struct refs *r, const char *name);

/* Lines that refs_parse reads back: those of `packed-refs`, and the symbolic refs too. */
void refs_format(const struct refs *r, struct buf *out);

/* Appends the file `name` in the canonical directory `git_dir`, if it is a ref. */
MUST_USE int refs_read_one(struct arena *a, const char *git_dir, const char *name, struct refs *r,
                           struct error *err);

/* Appends `packed-refs`; and the files beneath refs/. */
MUST_USE int refs_read_packed(struct arena *a, const char *git_common, struct refs *r, struct error *err);
MUST_USE int refs_read_loose(struct arena *a, const char *git_common, struct refs *r, struct error *err);

struct repository_refs {
    struct refs packed, loose, all; /* settled */
};

/* What one work tree sees. `git_dir` has its HEAD. */
MUST_USE int refs_read(struct arena *a, const char *git_dir, const char *git_common,
                       struct repository_refs *ret, struct error *err);

/* Whether the repository keeps its refs in a reftable, which nothing here reads. */
bool refs_are_unreadable(const char *git_common);
