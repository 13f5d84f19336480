/* managers: what paddock knows of version managers, and of the package managers' caches. Private to the
 * planner.
 *
 * Invariant: of a manager's directory only the parts that its row names are shown, read-only. All else in it
 *            is the private home's, so its locks, downloads and caches are writable and are not the host's.
 */
#pragma once

#include "sandbox/draft.h"

/* Lists are separated by spaces. Parts are relative to the root, and are glob patterns. */
struct manager {
    const char *variable; /* names the root, where it is not the usual one; or NULL */
    const char *roots;    /* the first that exists. "%" stands for $XDG_DATA_HOME */
    const char *program;  /* the manager is in use if this is on PATH, as it is if `variable` is set or PATH
                             leads into the root. "*": always */
    const char *shown;    /* after a wildcard, each is a mount, so that more can be installed beside them */
    const char *except;   /* names that no wildcard matches */
    const char *copied;   /* rewritten in ordinary use, so the private home gets a copy */
    const char *defaults; /* files elsewhere in the home that choose versions; copied too */
    const char *passed;   /* other variables, as patterns */
};

/* manager_table.c */
extern const struct manager managers[];
extern const size_t n_managers;
bool managers_pass(const char *variable);

/* managers.c: before PATH is looked at. */
MUST_USE int draft_managers(struct draft *d, struct error *err);

/* Whether `path` is a manager's root, or in one of its copied parts: no guess about it is needed. */
bool draft_is_managed(const struct draft *d, const char *path);

/* Has the private home get `text`, or with NULL the host's file or directory, at `path` in the home. */
MUST_USE int draft_seed(struct draft *d, const char *path, const char *text, struct error *err);

/* caches.c: once every toolchain is mounted. */
MUST_USE int draft_caches(struct draft *d, struct error *err);

/* toolchains.c. The mounts need not be settled. */
extern const char toolchain_rule[];
bool toolchain_is_shown(const struct draft *d, const char *path);
MUST_USE int toolchain_hide_credentials(struct draft *d, const char *dir, struct error *err);

/* As the workload's execvp will. *ret is NULL if there is no such program. */
MUST_USE int toolchain_look_up(struct draft *d, const char *name, const char **ret, struct error *err);
