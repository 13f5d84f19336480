/* usher_copies: lets programs replace, move and remove a private copy, which the kernel refuses for a mount.
 *
 * Replacing one rewrites it in place. Removing one empties it, and marks it as removed (see copies.h). */
#pragma once

#include "sandbox/linux/usher.h"

extern const struct usher_handler usher_copies;

/* Made by init, and kept by any process of its that has an usher of its own. Each may be -1. */
struct usher_lines {
    int supervisor; /* see MSG_USHER_LINE */
    int ignore;     /* the generated gitignore, writable */
    off_t ignore_length;
};

extern struct usher_lines usher_lines;

/* While `root` can still be written. *ret is the supervisor's end of the line, or -1. */
MUST_USE int usher_copies_prepare(const struct plan *p, int root, int *ret, struct error *err);

/* usher_files.c. They return 0 or a negative errno. */

/* Gives the copy `to` the content, permissions and time of the file `from`. */
MUST_USE int usher_rewrite(const struct operand *from, const struct operand *to);

/* Makes `to` a copy of `from`, as a rename would leave it. `to_stays`: it is a directory that cannot go. */
MUST_USE int usher_duplicate(const struct operand *from, const struct operand *to, bool to_stays);

/* Removes it, or if it `stays` and is a directory, all that is in it. */
MUST_USE int usher_clear(const struct operand *o, bool stays);

/* For a file that is a copy. */
MUST_USE int usher_mark_removed(const struct operand *o);
MUST_USE int usher_create(struct call *c);

/* Has git ignore the copies that are removed. Returns whether there are any. */
bool usher_ignore_removed(const struct plan *p);
