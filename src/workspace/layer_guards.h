/* layer_guards: what a live run would have guarded in the directories that a review or a clone has layers
 * for.
 *
 * Each run that has had the layers leaves `guards.N` in the first one's directory. It is an outset, of which
 * two parts are used: `guards`, the policy's patterns, those that hide included; and `awaited`, the paths
 * that are guarded, there or not.
 *
 * Invariant: resuming a run lifts none of them. */
#pragma once

#include "workspace/layer.h"
#include "workspace/search/outset.h"

struct layer_guards {
    LIST(struct matchers) patterns; /* of each run */
    LIST(struct awaited) paths;     /* in path_compare's order */
};

MUST_USE int layer_guards_store(struct arena *a, const struct layer *first, const struct outset *o,
                                struct error *err);
MUST_USE int layer_guards_load(struct arena *a, const struct layers_of_run *layers, struct layer_guards *ret,
                               struct error *err);

/* The rule of a `guard` pattern, or with `hides` a `hide` pattern too, that takes in `path`; or NULL. `type`
 * is DT_DIR and so on. */
const char *layer_guards_by_pattern(const struct layer_guards *g, const char *path, unsigned char type,
                                    bool hides);

/* The rule, other than `except` (which may be NULL), of a guarded path at or above `path`; or NULL. For a
 * link, one beneath it counts too. */
const char *layer_guards_by_path(const struct layer_guards *g, const char *path, unsigned char type,
                                 const char *except);
