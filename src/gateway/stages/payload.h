/* payload: a held body as fields, for the stages that swap or mask one of them. */
#pragma once

#include "gateway/stage.h"
#include "proto/form.h"

/* Undoes any compression, for good. The message must be complete. */
MUST_USE int payload_read(struct exchange *x, struct message *m, enum form_kind kind, struct form *ret,
                          struct error *err);

/* Makes the form, with its replacements, the message's body. The form cannot be used afterwards. */
MUST_USE int payload_write(struct message *m, const struct form *form, struct error *err);
