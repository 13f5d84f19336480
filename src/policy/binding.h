/* binding: a real secret, the placeholder that stands for it inside, and the hosts that may have it. No I/O.
 *
 * Trust:     the supervisor makes bindings, and gives them to the gateway alone.
 * Invariant: a placeholder is random, as long as its value, and of the same prefix and shape. (That of a
 *            login's token also holds a mark, for which a short one grows.)
 *            A binding without hosts never leaves the supervisor. */
#pragma once

#include "policy/decide.h"
#include "proto/tokens.h"

enum {
    BINDING_VALUE_MIN = 8, /* anything shorter would turn up in replies by chance */
    BINDING_VALUE_MAX = 16 * 1024,
};

/* Every kind is scrubbed from replies. */
enum binding_kind {
    BINDING_PLAIN, /* swapped wherever a credential goes */

    /* An OAuth login itself, which has no value, and tokens in the order of enum token. */
    BINDING_LOGIN,
    BINDING_ACCESS,
    BINDING_REFRESH, /* swapped only at the login's token endpoint */
    BINDING_IDENTITY,

    /* Never swapped: on their hosts, an AWS signature and session token are left to the stage that signs. */
    BINDING_AWS_KEY_ID,
    BINDING_AWS_SECRET,
    BINDING_AWS_SESSION,

    BINDING_KINDS
};

struct secret;

struct binding {
    const char *name; /* for messages: a variable, or a file and field */
    const char *value, *placeholder;
    struct net_rules hosts; /* none: it is only masked, and never swapped */
    struct origin origin;
    enum binding_kind kind;
    const char *group; /* the same for the parts of one AWS key; the path that issued a token; or NULL */
    const struct secret *secret; /* the entry of `secrets` that it came from, or NULL */
};

struct bindings {
    struct arena *arena; /* borrowed; like every arena, wiped when freed */
    LIST(struct binding) all;
};

/* Binds `value` to `hosts`, which may be NULL. One value always gets the same placeholder in a run, so
 * that a masked file and a variable agree. *ret is that placeholder. A value whose length is outside the
 * limits above is only masked. `name` and the rules must last as long as the arena. */
MUST_USE int bindings_add(struct bindings *b, const char *name, struct slice value,
                          const struct net_rules *hosts, struct origin origin, const char **ret,
                          struct error *err);

/* The same, with every field but the value and the placeholder taken from `how`. */
MUST_USE int bindings_put(struct bindings *b, struct binding how, struct slice value, const char **ret,
                          struct error *err);

bool bindings_have(const struct bindings *b, struct slice value);

static inline enum binding_kind binding_kind_of(enum token token)
{
    return (enum binding_kind)(BINDING_ACCESS + token);
}

/* A `how` for bindings_put. */
struct binding binding_of_login(const struct secret *s, enum binding_kind kind);

/* NULL unless it is a token of a login. */
const char *binding_mark(const struct binding *b);

bool binding_reaches(const struct binding *b, const struct net_target *t);

/* Adds every host that gets a secret to net->bound, so that no permissive run or lesson opens one. */
MUST_USE int bindings_keep_closed(const struct bindings *b, struct net_policy *net, struct error *err);

/* binding_wire.c. Only the bindings that have hosts travel. */
void bindings_encode(const struct bindings *b, struct buf *out);
MUST_USE int bindings_decode(struct arena *a, struct slice bytes, struct bindings *ret, struct error *err);
