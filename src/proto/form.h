/* form: the fields of a body or a query, whether it is written as JSON or as a form. No I/O.
 *
 * Trust:     the text is hostile, and may hold secrets: no error quotes it.
 * Invariant: what is not replaced is written back byte for byte. */
#pragma once

#include "proto/fields.h"

enum form_kind { FORM_NONE, FORM_JSON, FORM_ENCODED };

enum form_kind form_kind_of(struct slice media_type);

struct form {
    enum form_kind kind;
    struct fields fields;
};

/* *ret borrows from `text`. Errors as for fields_parse. */
MUST_USE int form_parse(struct arena *a, enum form_kind kind, struct slice text, struct form *ret,
                        struct error *err);
MUST_USE int form_write(const struct form *f, struct buf *out, struct error *err);
