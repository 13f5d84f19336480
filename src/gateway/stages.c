/* The stages, in the order in which a request passes them. */
#include "gateway/credentials.h"
#include "gateway/issued.h"
#include "gateway/judge.h"
#include "gateway/proxied.h"
#include "gateway/sigv4.h"
#include "gateway/stage.h"

const struct stage *const stages[] = {
    &stage_judge,       &stage_scrubbing, &stage_issued,  &stage_oauth,
    &stage_credentials, &stage_sigv4,     &stage_proxied, NULL,
};
