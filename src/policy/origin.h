/* origin: where a line of policy came from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In the order in which they apply. */
enum policy_layer {
    LAYER_DEFAULT,
    LAYER_PROFILE,
    LAYER_SYSTEM,
    LAYER_USER,
    LAYER_REPOSITORY, /* the user's own file for this repository */
    LAYER_WORKSPACE,
    LAYER_POLICY_FLAG,
    LAYER_FLAGS,
    LAYER_LIVE,    /* changes to a run that goes on. `line` counts them */
    LAYER_MANAGED, /* the ceiling over all the others */
    LAYERS
};

struct origin {
    enum policy_layer layer;
    const char *file; /* NULL for defaults and flags */
    unsigned line;
};

enum { ORIGIN_TEXT_MAX = 320 };

/* "user: /home/me/.config/paddock/policy.yaml:4", or "flags". Returns `out`. */
const char *origin_text(struct origin o, char out[ORIGIN_TEXT_MAX]);

/* Whether `text` has a line of that layer in brackets, as a decision's rule does. For wording only. */
bool origin_is_cited(const char *text, enum policy_layer layer);
