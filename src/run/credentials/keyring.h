/* keyring: where `paddock secret` keeps values: the desktop's keyring, or else private files.
 *
 * STATE/secrets has a file for each name. Its first line is "1 keyring" or "1 file", the number being the
 * format's version, and in the second case the value follows. The keyring is reached through secret-tool,
 * with the attributes service=paddock and name=NAME.
 *
 * Invariant: a value travels through pipes, never as an argument. */
#pragma once

#include "run/host_program.h"

/* *ret_file is the file that holds the value, or NULL if the keyring does. */
MUST_USE int keyring_set(const struct host *h, const char *name, struct slice value, const char **ret_file,
                         struct error *err);
MUST_USE int keyring_get(const struct host *h, const char *name, struct buf *out, struct error *err);
MUST_USE int keyring_remove(const struct host *h, const char *name, struct error *err);

/* Appends a line for each name, in order, that says where it is kept. */
MUST_USE int keyring_list(const struct host *h, struct buf *out, struct error *err);
