/* finder: says what a walk has come upon: something hidden or guarded, or a repository.
 *
 * The planner and the sweep share it, so that whatever the next run would take for the user's own guarded
 * file has been judged in this one.
 *
 * Trust: a workload may have shaped the tree. */
#pragma once

#include "policy/pattern.h"
#include "workspace/search/walk.h"

/* What a directory is entered for. FOR_ROOT goes with the top of a grant, which is searched whatever it is
 * called. A caller may use the bits from FOR_CALLER on, which are passed down. */
enum { FOR_PATTERNS = 1, FOR_NAMES = 2, FOR_GIT_LINKS = 4, FOR_ROOT = 8, FOR_CALLER = 16 };

struct matcher {
    struct pattern pattern;
    bool hides;     /* or else guards */
    uint32_t layer; /* "!" undoes only the earlier patterns of its own */
    const char *rule;
};

struct matchers {
    struct matcher *items; /* those that hide come first, and so win */
    size_t len;
};

struct finder {
    struct matchers matchers;
    const char *workspace; /* never guarded for its name */
    struct sieve sieve;    /* passes every file that could be found. A caller may add to it */
    LIST(struct guarded_name) names;
};

struct finding {
    enum {
        FOUND_HIDDEN,
        FOUND_GUARDED,
        FOUND_GIT_DIRECTORY,
        FOUND_GIT_POINTER, /* a .git that is neither a directory nor a link */
        FOUND_GIT_LINK,    /* a link that git would follow to a git directory */
    } kind;
    const char *path; /* valid during the call */
    unsigned char type;
    const char *rule;
    bool by_pattern;
};

struct hunt {
    const struct finder *finder;
    bool writable; /* or else only what hides matters */
    int (*found)(void *context, const struct finding *f, struct error *err);
    void *context;
};

MUST_USE int finder_init(struct arena *a, struct finder *f, struct matchers matchers, const char *workspace,
                         struct error *err);

/* The pattern that decides about canonical `path` itself, or NULL. */
const struct matcher *finder_match(const struct matchers *all, const char *path, bool is_directory);

/* For a walker's `visit`. Sets v->descend. */
MUST_USE int finder_visit(const struct hunt *h, struct visit *v, struct error *err);

/* Whether a search of `root` for the built-in names gets as far as `path`, which lies beneath it. */
bool finder_reaches(const char *root, const char *path);
