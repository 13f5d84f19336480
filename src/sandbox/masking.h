/* masking: puts placeholders for the secrets in one file's fields. Private to the planner. */
#pragma once

#include "policy/mask.h"
#include "policy/sensitive.h"
#include "sandbox/draft.h"

struct masking {
    struct draft *draft;
    const char *file; /* for messages */
    enum suspicion suspicion;
    struct origin origin;
    LIST(struct mask) masks; /* the policy's entries for the file */
    struct strings masked;   /* result: the names of the fields */
};

/* Appends the masked copy. -EMSGSIZE: there are too many secrets in it. */
MUST_USE int masking_apply(struct masking *m, struct fields *all, struct buf *out, struct error *err);
