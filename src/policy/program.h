/* program: who made a connection, and the `programs` key of an entry. No I/O but program_check_paths.
 *
 * Trust: a process chooses its own names. They attribute, and are no wall. */
#pragma once

#include "policy/net.h"
#include "proto/caller.h"
#include "proto/decision.h"

/* Fills rule->programs from its long form. */
MUST_USE int program_read_key(struct arena *a, struct net_rule *rule, struct error *err);

/* For the loader: refuses a path that leads through a link, since no process would ever have it. */
MUST_USE int program_check_paths(const struct net_rule *rule, struct error *err);

/* Whether the entry speaks for this program. For an unknown one a deny entry does, and an allow entry not. */
bool program_is_meant(const struct net_rule *rule, const struct program *p);

/* A name or a full path, as a person types it. */
MUST_USE int program_parse(struct slice text, struct program *ret, struct error *err);

/* Sets d->program. */
void program_blame(const struct program *p, struct decision *d);

/* " for git, curl", or "" for an entry that is for all. Returns `out`. */
enum { PROGRAMS_TEXT_MAX = 160 };
const char *program_list_text(const struct net_rule *rule, char out[PROGRAMS_TEXT_MAX]);
