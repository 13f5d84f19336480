/* sigv4: the stage that signs again, with the real AWS key, what the workload signed with the placeholder.
 *
 * The workload's own signature is not checked: it could only prove that the workload has the placeholder.
 *
 * Trust:     requests are the workload's, and replies the server's.
 * Invariant: no later stage changes a signed request, so what it signs is what is sent. The secret key is
 * never sent at all, and the key id and session token only to the key's hosts over verified TLS. A key that
 * STS issues is bound to the same hosts before the workload sees its placeholders. */
#pragma once

#include "gateway/stage.h"

extern const struct stage stage_sigv4;
