/* arguments: the `args` of a tool or a method, matched against JSON. No I/O.
 *
 * Trust:     the JSON is the workload's.
 * Invariant: a value that could lead elsewhere than it seems to, such as docs/../x, matches no allow
 *            pattern that would confine it, and every deny pattern that looks like a path. */
#pragma once

#include "policy/node.h"
#include "proto/json_body.h"

/* A map from names, or positions, to a glob, a list of globs, or another such map. */
MUST_USE int arguments_check(struct arena *a, const struct node *n, struct error *err);

/* Both ask that every argument which `n` names should match. `arguments` may be NULL. */
bool arguments_allowed(const struct node *n, const json_t *arguments);
bool arguments_denied(const struct node *n, const json_t *arguments);
