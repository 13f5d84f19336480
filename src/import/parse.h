/* parse: JSON and TOML as the tree that a policy's YAML becomes, so that every value knows its line. No I/O.
 *
 * proto/fields will not do here: it joins keys with dots, which host names and paths are full of, and it
 * passes over doubled keys.
 *
 * Trust:     the text may be hostile.
 * Invariant: UTF-8; no doubled key; no NUL; bounded. A failure's text starts with "FILE:LINE: ". */
#pragma once

#include "policy/node.h"

enum { PARSE_DEPTH_MAX = 64, PARSE_KEYS_MAX = 5000 };

/* Comments and trailing commas are accepted. */
MUST_USE int parse_json(struct arena *a, const char *file, struct slice text, struct node *ret,
                        struct error *err);

MUST_USE int parse_toml(struct arena *a, const char *file, struct slice text, struct node *ret,
                        struct error *err);
