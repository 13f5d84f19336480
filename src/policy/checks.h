/* checks: the policy's `checks`, each a name for one command. No I/O. */
#pragma once

#include "policy/policy.h"

/* The check of KEY_CHECKS. It leaves the command, a struct strings, in e->detail. */
MUST_USE int checks_check(struct arena *a, struct entry *e, struct error *err);

/* Fails, with its line, for a rule that names a check which the policy lacks. */
MUST_USE int checks_cover_rules(const struct policy *p, struct error *err);

/* The rest serves the entries of `mcp` too, which are also named commands. */

/* Of e->text. */
MUST_USE int named_check_name(const struct entry *e, struct error *err);

/* A list of words. `what` names it in errors. */
MUST_USE int named_read_command(struct arena *a, const struct node *n, const char *what, struct strings *ret,
                                struct error *err);

/* The last entry of that name, or NULL. */
const struct entry *named_find(const struct policy *p, enum key key, struct slice name);

/* Appends the names, each once, with commas between. */
void named_list(const struct policy *p, enum key key, struct buf *out);
