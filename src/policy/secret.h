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

    /* Part of every placeholder for that token, in any run. They are not secret. */
    char marks[TOKENS][LOGIN_MARK_CHARS + 1];
};

struct secret {
    const char *name;
    enum secret_source { SECRET_ENV, SECRET_KEYRING, SECRET_FILE, SECRET_COMMAND } source;
    const char *key;          /* ENV, KEYRING: the name there */
    const char *file, *field; /* FILE, as spelt. Without a field, the whole file */
    struct strings command;
    const struct login *login;
    const char *aws_profile; /* set if the source holds an AWS key. The name is then no variable */

    struct net_rules hosts;
    struct strings headers, query, body; /* where it is swapped, besides the usual headers */
    bool own_credentials;                /* the workload may bring its own to these hosts */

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

/* Steps through the secrets that no later entry of the same name replaces. Start with *at = 0. */
const struct secret *policy_next_secret(const struct policy *p, size_t *at);

/* Appends the hosts and token endpoints of those secrets. */
MUST_USE int policy_secret_hosts(const struct policy *p, struct net_rules *out, struct error *err);

/* Whether it can be bound. The error does not quote it. */
MUST_USE int secret_check_value(struct slice value, struct error *err);

/* Letters, digits and _, and no digit first. */
MUST_USE int secret_check_name(const char *name, struct error *err);
