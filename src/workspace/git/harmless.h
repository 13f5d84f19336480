/* harmless: which of a repository's git settings a workload may leave behind for the host. No I/O.
 *
 * Trust:     the settings are the workload's.
 * Invariant: a harmless setting names no program and no file, and does not move the work tree. What is not on
 *            the list is not harmless. */
#pragma once

#include "workspace/git/gitconfig.h"

enum harmless {
    HARMFUL,
    HARMLESS,
    HARMLESS_IF_NEW, /* `git init` or `git clone` writes it, but a repository's own is not to be changed */
};

/* git takes the name of a remote that has no URL for a path, and so runs the hooks of whatever is there. So a
 * setting that speaks of a remote is harmless only if `host`, which it is to join, gives that one a URL. */
enum harmless harmless_setting(const struct git_setting *s, const struct gitconfig *host);

/* Whether it is the `url` or `pushurl` of a remote or a submodule. */
bool harmless_is_address(const struct git_setting *s);

/* For a repository that a workload made: appends the harmless settings of `text`, written anew.
 * *ret_whole: nothing else was there. Text that git would refuse has no harmless settings. */
MUST_USE int harmless_filter(struct arena *a, struct slice text, struct buf *out, bool *ret_whole,
                             struct error *err);
