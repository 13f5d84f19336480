/* host_git: the one way in which git is run outside the sandbox.
 *
 * Trust:     every repository is hostile, the host's too.
 * Invariant: git sees a git directory of our own making, an empty work tree and an environment of ours. No
 *            configuration, hook, attribute file, graft or ref of anyone else's is read, so no filter or
 *            driver is defined. Of a real repository it gets the objects alone, and only to read. */
#pragma once

#include "run/host_program.h"

struct host_git {
    const struct setting *setting;
    const char *dir;    /* git starts here, and its directory is `.git` */
    const char *format; /* "sha1" or "sha256" */
    unsigned borrowed;
    struct progress *progress; /* optional: set it for work that may take long */
};

#define AUTO_HOST_GIT __attribute__((cleanup(host_git_close))) struct host_git

/* Makes an empty repository beneath `parent`, which no workload can write. It takes the hash function and the
 * shallow boundary from the git directory `like`, which may be NULL. */
MUST_USE int host_git_open(const struct setting *s, const char *parent, const char *like,
                           struct host_git *ret, struct error *err);
void host_git_close(struct host_git *g);

/* Lets git read the objects of the host's repository as that would itself, alternates and all. */
MUST_USE int host_git_share(struct host_git *g, const char *git_common, struct error *err);

/* Lets git read the packs and loose objects that are regular files in this git directory, and nothing else
 * there. Nothing vouches for their content. Takes time for each. */
MUST_USE int host_git_borrow(struct host_git *g, const char *git_common, struct error *err);

/* Writes a file at `name`, relative to g->dir. */
MUST_USE int host_git_put(const struct host_git *g, const char *name, struct slice bytes, struct error *err);

/* Runs git with `words`, which end in NULL. `out` may be NULL. Without `ret_status`, a status other than 0 is
 * -EBADMSG, with git's complaint. */
MUST_USE int host_git_run(const struct host_git *g, const char *const *words, struct slice input,
                          struct buf *out, int *ret_status, struct error *err);

#define GIT_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define GIT_OUTPUT_MAX (1024 * MIB)
