/* document: YAML text as a small tree, with nothing left that could surprise a reader of the file.
 *
 * Trust:     the text may come from a hostile repository.
 * Invariant: one document; no anchors, aliases or tags; no doubled key; no NUL; bounded. */
#pragma once

#include "base/arena.h"

enum { DOCUMENT_DEPTH_MAX = 16, DOCUMENT_KEYS_MAX = 1000 };

struct node {
    enum { NODE_EMPTY, NODE_TEXT, NODE_LIST, NODE_MAP } kind;
    unsigned line;
    const char *key;  /* in a map */
    const char *text; /* TEXT; for EMPTY, how it was spelt */
    bool folded;      /* TEXT: unquoted, and spread over several lines */
    LIST(struct node) children;
};

/* A failure's text starts with "FILE:LINE: ". */
MUST_USE int document_parse(struct arena *a, const char *file, struct slice text, struct node *ret,
                            struct error *err);
