/* sensitive: guesses which parts of a configuration file are secrets. Pure.
 *
 * It is a guess, from the field's name and the value's looks. `files.mask` and `files.reveal` correct it. */
#pragma once

#include "proto/fields.h"

enum suspicion {
    SUSPECT_TEMPLATE,    /* .env.example: only a vendor's token or a private key counts */
    SUSPECT_SETTINGS,    /* .env: stock values and the credentials of loopback services do not */
    SUSPECT_CREDENTIALS, /* .netrc: they do */
};

/* Takes from *rest, which starts as the whole of the field's value, up to the end of its next secret. */
MUST_USE bool sensitive_next(const struct fields *all, const struct field *f, enum suspicion suspicion,
                             struct slice *rest, struct slice *ret);

/* Whether a variable of this name is likely to hold one. */
bool sensitive_name(const char *name);
