/* git_index: looks a path up in git's index, versions 2 to 4 (gitformat-index(5)). No I/O.
 *
 * Trust: every byte is hostile. The checksum is not verified, since whoever wrote the rest wrote that too. */
#pragma once

#include "base/arena.h"

/* `path` is relative to the work tree. *ret_id borrows the blob's id: 20 bytes of SHA-1, or 32 of SHA-256.
 * False also if the index is malformed, or keeps the entry in a shared index or a sparse directory. */
MUST_USE bool git_index_find(struct slice index, const char *path, struct slice *ret_id);

/* Every path, in the index's order, which is strcmp's. None if it is malformed. */
MUST_USE int git_index_list(struct arena *a, struct slice index, struct strings *ret, struct error *err);
