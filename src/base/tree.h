/* tree: copies, moves, compares and removes files and whole directories that someone else may have shaped.
 *
 * Trust:     the tree is hostile, and may be changing now.
 * Invariant: no link is followed, and no FIFO, socket or device is opened. A `name` is one component. */
#pragma once

#include "base/file.h"

/* Opens the directory that holds the clean, absolute `path`, through no link. -1 with errno. */
int tree_open_parent(const char *path);

/* Opens the directory at the clean, relative `path`, and makes what is missing of it. -1 with errno. */
int tree_make_directories(int top, struct slice path);

/* Opens a regular file for reading, even if its owner, the user, has forbidden that. Anything else is
 * EINVAL. -1 with errno. */
int tree_open_file(int dir, const char *name);

/* Appends a file's content, or a link's target. */
MUST_USE int tree_read(int dir, const char *name, struct buf *out, struct error *err);

/* Copies the rest of one open file to another, sharing blocks where the file system can. */
MUST_USE int tree_copy_bytes(int from, int to, struct error *err);

/* Copies content, permission bits (less setuid and setgid) and the time of modification. A FIFO is made anew;
 * sockets and devices are left out. -EEXIST: `to_name` is there. A failure may leave part of the copy. */
MUST_USE int tree_copy(int from, const char *from_name, int to, const char *to_name, struct error *err);

/* Renames, or between file systems copies and removes. -EEXIST: `to_name` is there. */
MUST_USE int tree_move(int from, const char *from_name, int to, const char *to_name, struct error *err);

/* rm -rf, also through locked directories and at any depth. It enters no other mount. Absent is no failure.
 */
MUST_USE int tree_remove(int dir, const char *name, struct error *err);

/* Whether two files have the same content, or two links the same target. */
MUST_USE int tree_same_content(int dir_a, const char *a, int dir_b, const char *b, bool *ret,
                               struct error *err);
