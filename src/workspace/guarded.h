/* guarded: the files that the host runs or obeys without being asked. */
#pragma once

#include <stddef.h>

struct guarded {
    enum {
        GUARDED_ANYWHERE, /* a name, at any depth of any writable grant */
        GUARDED_IN_GIT,   /* relative to a git directory */
        GUARDED_IN_HOME,  /* relative to the real home, wherever its links lead */
    } where;
    const char *names; /* separated by spaces */
    const char *reason;
};

extern const struct guarded guarded[];
extern const size_t n_guarded;

/* Directories of installed packages and caches, which are not searched for the names above. */
extern const char guarded_not_searched[];
