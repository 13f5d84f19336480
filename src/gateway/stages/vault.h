/* vault: maps the placeholders that the workload sees to the secrets that they stand for.
 *
 * Trust:     every word that is looked up was chosen by the workload.
 * Invariant: a scrubber knows every secret that can be looked up.
 *
 * The bindings are g->bindings, which grows as servers issue tokens: keep no pointer into it across that. */
#pragma once

#include "gateway/gateway.h"
#include "policy/secret.h"
#include "proto/scrub.h"

/* The workload may get a host to issue a token of its choosing, such as `Bearer ghp_`, whose replacement
 * would cut a secret in two. So those have a scrubber of their own, which sees what the first has left. */
enum { SCRUB_OWN, SCRUB_ISSUED, SCRUBBERS };

struct vault {
    struct scrubber *scrubbers[SCRUBBERS];
    size_t n_spellings;
    struct issued *issued;
    struct remembered *remembered;
    SLIST_HEAD(, turnstile) turnstiles;
};

/* Sets g->vault, once g->bindings has arrived. */
MUST_USE int vault_open(struct gateway *g, struct error *err);

/* The first binding that the target may have, or whose token endpoint it is. NULL if there is none. */
const struct binding *vault_bound(const struct gateway *g, const struct net_target *t);

/* The `inspects` of the stages that handle secrets. */
bool vault_inspects(const struct gateway *g, const struct net_target *t);

/* Whether the word is the placeholder of `b`, or of an earlier token of its login. */
bool vault_stands_for(const struct binding *b, struct slice word);

/* The newest token of this kind that the login has. NULL if there is none. */
const struct binding *vault_newest(const struct gateway *g, const struct secret *login,
                                   enum binding_kind kind);

/* Binds a token that a server has issued. Its name and group are copied. */
MUST_USE int vault_add(struct gateway *g, struct binding how, struct slice value, const char **ret,
                       struct error *err);

/* Has the scrubber turn something that is about to be sent back into what the workload wrote. */
MUST_USE int vault_add_spelling(struct gateway *g, struct slice sent, struct slice written,
                                struct error *err);

/* Names the secret in the request's line of the log. */
void vault_note_use(const struct binding *b, struct decision *d);

/* Whether the workload may bring credentials of its own to the target. */
bool vault_admits_own(const struct gateway *g, const struct net_target *t);

/* Makes *d the denial of such a credential. `where` is a phrase such as "its Cookie header". */
void vault_deny_own(const struct gateway *g, const struct net_target *t, const char *where,
                    struct decision *d);
