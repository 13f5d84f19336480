/* document: YAML text as a small tree, with nothing left that could surprise a reader of the file.
 *
 * Trust:     the text may come from a hostile repository.
 * Invariant: one document; no anchors, aliases or tags; no doubled key; no NUL; bounded. */
#pragma once

#include "policy/node.h"

enum { DOCUMENT_KEYS_MAX = 1000 };

/* A failure's text starts with "FILE:LINE: ". */
MUST_USE int document_parse(struct arena *a, const char *file, struct slice text, struct node *ret,
                            struct error *err);
