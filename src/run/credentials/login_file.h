/* login_file: the file in which a program keeps its OAuth login.
 *
 * Trust:     it is the user's. The tokens that are written to it are not.
 * Invariant: it is replaced whole or not at all, and only the login's own fields change. */
#pragma once

#include <jansson.h>

#include "policy/secret.h"
#include "proto/fields.h"
#include "proto/tokens.h"

/* Reads any file of fields at a canonical path, following no link. Everything lives in `a`. */
MUST_USE int login_file_read(struct arena *a, const char *path, struct fields *ret, struct error *err);

/* The same, but a missing file has no fields. */
MUST_USE int login_file_read_if_any(struct arena *a, const char *path, struct fields *ret, struct error *err);

/* *ret borrows from the fields. */
MUST_USE int login_file_tokens(const struct secret *s, const struct fields *f, struct tokens *ret,
                               struct error *err);

/* A token that is empty is left as the file has it. With `anew`, nothing is. `reserved`: see file.h. */
MUST_USE int login_file_save(const struct secret *s, const char *path, const struct tokens *t, bool anew,
                             int *reserved, struct error *err);

/* Takes `value`. The name's parts are joined with dots. */
MUST_USE bool login_file_put(json_t *object, const char *name, json_t *value);
