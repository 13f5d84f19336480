/* pass: one direction of a comparison. Private to this folder. */
#pragma once

#include "policy/compare/compare.h"
#include "policy/request/protocol.h"

struct pass {
    struct arena *arena;
    const struct policy *from, *to;
    const char *workspace, *home;
    struct differences *gains; /* what `to` allows and `from` does not */
    size_t steps;
    int failure; /* sticky */
};

/* Notes a gain, unless it has been noted. */
PRINTF(4, 5) void pass_gain(struct pass *p, enum key key, struct origin origin, const char *fmt, ...);

/* Counts work. False once there has been too much, or a failure. */
bool pass_step(struct pass *p, size_t steps);

/* Notes a failure if `made` is NULL, and then gives "". */
const char *pass_text(struct pass *p, const char *made);

/* The entry, or one clause of it, as it would be written. */
const char *pass_spell(struct pass *p, enum key key, const struct entry *e);
const char *pass_spell_clause(struct pass *p, const struct net_rule *rule, const struct clause *c);

void compare_grants(struct pass *p, enum key key);
void compare_patterns(struct pass *p, enum key key);
void compare_denials(struct pass *p, enum key key);
void compare_rules(struct pass *p, enum key key);
void compare_reach(struct pass *p, enum key key);
