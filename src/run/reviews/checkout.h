/* checkout: makes the directory that a clone shows in place of the workspace.
 *
 * Trust:     the repository is hostile. git runs as host_git has it, and is lent only regular object files.
 * Invariant: nothing arrives but what HEAD, the branches, the remote branches and the tags lead to, and a few
 *            settings. */
#pragma once

#include "run/setting.h"
#include "workspace/git/refs.h"
#include "workspace/layer.h"

/* Drops the refs that a clone does not get. */
void checkout_choose(struct refs *r);

/* Whether the clone has this one in `packed-refs`. */
bool checkout_packs(const struct ref *r);

/* Fills l->lower from s->workspace. `refs` are chosen and settled. Adds to s->notes. */
MUST_USE int checkout_make(struct setting *s, const struct layer *l, const struct refs *refs,
                           struct error *err);
