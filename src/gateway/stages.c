/* The stages, in the order in which a request passes them. */
#include "gateway/stage.h"
#include "gateway/stages/confined.h"
#include "gateway/stages/credentials.h"
#include "gateway/stages/issued.h"
#include "gateway/stages/judge.h"
#include "gateway/stages/proxied.h"
#include "gateway/stages/sigv4.h"

const struct stage *const stages[] = {
    &stage_judge,       &stage_confined, &stage_scrubbing, &stage_issued, &stage_oauth,
    &stage_credentials, &stage_sigv4,    &stage_proxied,   NULL,
};
