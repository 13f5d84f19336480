/* lesson: the lines of policy that would cover what was needed.
 *
 * Trust:     the workload chose what to be denied, so a lesson is its wish list, and a person must read it.
 * Invariant: every line that is in force has passed its key's check, holds no wildcard of the workload's
 *            making, and is something that the present policy lacks. */
#pragma once

#include "learn/needs.h"
#include "run/setting.h"

struct suggestion {
    enum key key;
    const char *item; /* YAML, on one line */
    struct tally tally;
    const char *note; /* a risk, or why it is withheld; or NULL */
    bool withheld;    /* it is written as a comment */
};

struct lesson {
    struct arena *arena;
    const struct setting *setting; /* the present policy */
    const struct plan *plan;       /* and what that shows */
    LIST(struct suggestion) all;
    size_t left_out; /* for want of room */
};

/* files.c and hosts.c. Each takes the needs of its own kinds. */
MUST_USE int lesson_from_files(struct lesson *l, const struct needs *needs, struct error *err);
MUST_USE int lesson_from_hosts(struct lesson *l, const struct needs *needs, struct error *err);

/* Copies the item. The same one again adds to its tally, and one that a policy could not hold is withheld. */
MUST_USE int lesson_add(struct lesson *l, struct suggestion s, struct error *err);

/* amend.c: appends the policy file `old`, which may be empty, with the lesson's lines put in. No byte of it
 * is changed. -ENOTSUP: its layout leaves no place for them. */
MUST_USE int lesson_amend(const struct lesson *l, const char *name, struct slice old, struct buf *out,
                          struct error *err);
