/* masking: puts placeholders for the secrets in one file's fields. */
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

    enum fields_format format; /* result */
    struct stat st;            /* of the file, when it was read */
};

/* Appends the masked copy. -EMSGSIZE: there are too many secrets in it. */
MUST_USE int masking_apply(struct masking *m, struct fields *all, struct buf *out, struct error *err);

/* For a stand-in: keeps how the file that `st` describes was masked. NULL without memory. */
MUST_USE const struct masking *masking_keep(const struct masking *m, const struct stat *st);

/* Masks a later version of the file. A secret that was there before keeps its placeholder. */
MUST_USE int masking_again(const struct masking *m, struct slice text, struct buf *out, struct error *err);
