/* compare: what one policy allows that another does not.
 *
 *     compare   a rule for each key
 *     paths     grants, and hide and guard patterns
 *     denials   network.deny and `rules`
 *     reach     network.allow, by asking the decision functions
 *
 * Trust:     both policies may come from a hostile repository. Nothing that they name is run or opened;
 *            paths are only looked at, for links.
 * Invariant: it errs towards reporting. What cannot be shown to allow nothing new is listed. */
#pragma once

#include "policy/policy.h"

struct difference {
    enum key key;
    const char *text;     /* not escaped */
    struct origin origin; /* of the line to look at */
};

struct differences {
    struct difference *items;
    size_t len;
};

struct comparison {
    struct differences widens;    /* the second policy allows it, and the first does not */
    struct differences may_widen; /* it differs, and the two cannot be ordered */
    struct differences narrows;   /* the first allows it, and the second does not */
};

/* Each policy is the defaults and then some files, in one arena. -E2BIG: it would take too long. */
MUST_USE int policy_compare(const struct policy *first, const struct policy *second, const char *workspace,
                            const char *home, struct comparison *ret, struct error *err);

/* A key that has none is compared as text, and any difference may widen. */
bool policy_compare_has_rule(enum key key);
