/* risks: the grants of a valid policy that give away more than their writer is likely to think.
 *
 * Trust: the policy may be a hostile repository's. Nothing that it names is run or opened.
 * These are guesses from names, and no wall. A shipped profile's own entries are not judged. */
#pragma once

#include "policy/places.h"
#include "policy/policy.h"

struct risk {
    struct origin origin;
    const char *text; /* what is risked, and then the cure. Not escaped */
};

struct risks {
    struct risk *items;
    size_t len;
};

/* `search_path` is the user's PATH, or NULL. */
MUST_USE int risks_find(const struct policy *p, const struct places *places, const char *workspace,
                        const char *search_path, struct risks *ret, struct error *err);
