/* judge: the stage that has request_decide judge each request, and holds back as much of the body as that
 * needs. A request that is refused is answered by rebuff.
 *
 * Trust:     requests are the workload's.
 * Invariant: it comes first, and changes nothing: the request that it checked is the one that goes on. */
#pragma once

#include "gateway/stage.h"

extern const struct stage stage_judge;
