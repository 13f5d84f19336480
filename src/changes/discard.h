/* discard: throws pending changes away. The host's tree is never touched.
 *
 * Trust: the workload shaped the layers. No link in them is followed. */
#pragma once

#include "changes/selection.h"

/* Those at and beneath `paths`, or with none, all of the run's. Its layers must not be in use. */
MUST_USE int discard_changes(struct selection *s, const struct strings *paths, struct error *err);
