/* The stages, in the order in which a request passes them. */
#include "gateway/judge.h"
#include "gateway/proxied.h"
#include "gateway/stage.h"

const struct stage *const stages[] = {
    &stage_judge,
    &stage_proxied,
    NULL,
};
