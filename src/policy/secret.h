/* secret: one entry of the policy's `secrets`. It says where a value is, and never holds one. No I/O. */
#pragma once

#include "policy/binding.h"
#include "policy/policy.h"

/* The fields of a login's file are its tokens, by enum token, and then this. */
enum { LOGIN_EXPIRY = TOKENS, LOGIN_FIELDS };

enum { LOGIN_MARK_CHARS = 12 };

/* `oauth:`. The source is then a file that holds a login, and the secret's name is no variable. */
struct login {
    struct net_rules endpoint;        /* the token endpoint's host, as one rule */
    const char *path;                 /* and its path */
    const char *fields[LOGIN_FIELDS]; /* where the file keeps each; NULL if it does not */

    /* `first:`. While the file has no login, one that is made inside is kept by paddock. */
    bool may_be_kept;
    struct strings keep;      /* the file's other fields that are kept with it */
    const struct node *flags; /* ~/FILE: FIELD, which is set to true inside; or NULL */

    /* Part of every placeholder for that token, in any run. They are not secret. */
    char marks[TOKENS][LOGIN_MARK_CHARS + 1];
};

struct secret {
    const char *name;
    const char *variable; /* holds the placeholder inside */
    enum secret_source { SECRET_ENV, SECRET_KEYRING, SECRET_FILE, SECRET_COMMAND, SECRET_GIT } source;
    const char *key;          /* ENV, KEYRING: the name there. GIT: the URL */
    const char *file, *field; /* FILE, as spelt. Without a field, the whole file */
    struct strings command;
    const struct secret *otherwise; /* the next source to try, or NULL */
    const struct login *login;
    const char *aws_profile; /* set if the source holds an AWS key. The name is then no variable */

    struct net_rules hosts;
    struct strings headers, query, body; /* where it is swapped, besides the usual headers */
    bool own_credentials;                /* the workload may bring its own to these hosts */

    const struct net_policy *only; /* the requests that get it, or NULL for all */
    struct strings remember;       /* the places in their GraphQL replies that hold ids */

    bool optional;            /* it is bound only if the user has it */
    const struct node *allow; /* the requests that its hosts are allowed while it is bound, or NULL */

    /* What the supervisor has found out, in its own copy. */
    bool absent;          /* optional, and not there */
    bool kept;            /* a login whose `file` has become paddock's own */
    const char *shown_at; /* a login that the user has moved: its ~/ path inside */

    const struct node *node;
    struct origin origin;
};

/* `n` is the entry, with the secret's name as its key. Errors name the file and line. */
MUST_USE int secret_parse(struct arena *a, const struct node *n, struct origin origin,
                          const struct secret **ret, struct error *err);

/* Appends the hosts that may have a secret. `list` may be NULL. */
MUST_USE int secret_read_hosts(struct arena *a, const struct node *list, struct net_rules *hosts,
                               struct error *err);

/* The check of KEY_SECRETS. */
MUST_USE int secret_check(struct arena *a, struct entry *e, struct error *err);

/* Steps through the secrets that are neither absent nor replaced by a later entry of the same name.
 * Start with *at = 0. */
const struct secret *policy_next_secret(const struct policy *p, size_t *at);

/* The last entry of that name, absent or not. NULL if there is none. */
struct entry *policy_secret_named(const struct policy *p, const char *name);

/* Appends the hosts and token endpoints of those secrets. */
MUST_USE int policy_secret_hosts(const struct policy *p, struct net_rules *out, struct error *err);

/* Whether it can be bound. The error does not quote it. */
MUST_USE int secret_check_value(struct slice value, struct error *err);

/* Letters, digits and _, and no digit first. */
MUST_USE int secret_check_name(const char *name, struct error *err);
