/* binding: a real secret, the placeholder that stands for it inside, and the hosts that may have it. No I/O.
 *
 * Trust:     the supervisor makes bindings, and gives them to the gateway alone.
 * Invariant: a placeholder is random, as long as its value, and of the same prefix and shape. */
#pragma once

#include "policy/decide.h"

struct binding {
    const char *name; /* for messages: a variable, or a file and field */
    const char *value, *placeholder;
    struct net_rules hosts; /* none: it is only masked, and never swapped */
    struct origin origin;
};

struct bindings {
    struct arena *arena; /* wiped when freed */
    LIST(struct binding) all;
};

/* Binds `value` to `hosts`, which may be NULL. One value always gets the same placeholder in a run, so
 * that a masked file and a variable agree. *ret is that placeholder. */
MUST_USE int bindings_add(struct bindings *b, const char *name, struct slice value,
                          const struct net_rules *hosts, struct origin origin, const char **ret,
                          struct error *err);

bool binding_reaches(const struct binding *b, const struct net_target *t);
