/* workspace: finds the directory to work in, and the repository that it belongs to, without running git.
 *
 * Trust:     everything under .git may have been written by a workload, or by a hostile repository.
 * Invariant: a git directory elsewhere is accepted only if it points back here. */
#pragma once

#include "base/arena.h"

/* All paths are canonical. */
struct workspace {
    const char *cwd;
    const char *root;       /* the enclosing git work tree, else cwd */
    const char *git_common; /* what the repository's worktrees share; NULL if there is no repository */
    const char *git_dir;    /* what holds this one's HEAD and index: git_common, or a directory in it */
    const char *refused;    /* a git directory that .git names but that does not point back, or NULL */
    const char *identity;   /* the same for every worktree of a repository */
    struct strings outer;   /* the user's own directories above root, short of the home */
    struct strings outer_identities; /* one for each of those */
};

/* `cwd` and `home` are canonical. */
MUST_USE int workspace_find(struct arena *a, const char *cwd, const char *home, struct workspace *ret,
                            struct error *err);

/* Whether the directory has the shape of a repository. */
bool workspace_is_git_directory(int dir, const char *path);

/* Whether it has the shape of a linked worktree's git directory. */
bool workspace_is_linked_directory(const char *path);

/* Reads a pointer file such as .git or commondir, and makes the path after `prefix` absolute.
 * *ret is NULL if there is no such file, or it says something else. */
MUST_USE int workspace_read_pointer(struct arena *a, const char *file, const char *prefix, const char **ret,
                                    struct error *err);
