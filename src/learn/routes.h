/* routes: from the requests that one host was sent to a few items of `requests`. Pure. */
#pragma once

#include "base/arena.h"

/* Takes items such as "GET /a/b" that have no wildcard. Reads are widened to what their paths have in common.
 * In any other, only a segment that looks like an identifier becomes a star. */
MUST_USE int routes_fold(struct arena *a, struct strings *routes, struct error *err);
