/* node: a piece of a policy file, as a tree. No I/O.
 *
 * A structured value, such as a request rule, keeps its node. `policy show` prints that, and the gateway
 * receives it and reads it again with the same code, so no structure needs a second spelling. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

enum { NODE_DEPTH_MAX = 16 };

struct node {
    enum { NODE_EMPTY, NODE_TEXT, NODE_LIST, NODE_MAP } kind;
    const char *file;
    unsigned line;
    const char *key;  /* in a map */
    const char *text; /* TEXT; for EMPTY, how it was spelt */
    bool folded;      /* TEXT: unquoted, and spread over several lines */
    LIST(struct node) children;
};

/* An -EINVAL that starts with "FILE:LINE: ". Every other failure here is one too. */
MUST_USE PRINTF(3, 4) int node_fault(const struct node *n, struct error *err, const char *fmt, ...);

/* Puts "FILE:LINE" in front of an error. */
MUST_USE int node_blame(const struct node *n, struct error *err);

/* NULL if the map has no such key. */
const struct node *node_child(const struct node *map, const char *key);

/* One value counts as a list of one, and none, or a NULL node, as an empty list. */
size_t node_items(const struct node *n, const struct node **ret);

/* `name` says in the message what the value is for. */
MUST_USE int node_expect_text(const struct node *n, const char *name, struct error *err);

/* A map, or nothing, whose keys are all among the space-separated `keys`. NULL allows any. */
MUST_USE int node_expect_map(const struct node *n, const char *name, const char *keys, struct error *err);

/* A NULL node leaves *ret alone. */
MUST_USE int node_to_bool(const struct node *n, bool *ret, struct error *err);

/* Appends the texts of node_items. */
MUST_USE int node_to_strings(struct arena *a, const struct node *n, struct strings *out, struct error *err);

/* Whether they say the same, in whatever order of keys. Either may be NULL. */
bool node_same(const struct node *a, const struct node *b);

/* As YAML, on one line. */
void node_show(const struct node *n, struct buf *out);

/* The file's name does not travel: `file` stands in for it. */
void node_encode(const struct node *n, struct buf *out);
MUST_USE int node_decode(struct arena *a, struct slice *in, const char *file, struct node *ret,
                         struct error *err);
