/* The stages that keep secrets outside. They take part on every host to which one is bound. */
#pragma once

#include "gateway/stage.h"

/* Swaps placeholders for secrets where a credential goes, and refuses the workload's own credentials. */
extern const struct stage stage_credentials;

/* Masks the tokens in replies, and refreshes logins. */
extern const struct stage stage_oauth;

/* Takes secrets out of replies. It must be the last of these to see one. */
extern const struct stage stage_scrubbing;
