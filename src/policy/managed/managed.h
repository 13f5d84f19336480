/* managed: the administrator's ceiling over every other layer. It grants nothing.
 *
 *     keys      says for each key of a policy what it means here
 *     files     finds the files, and sees that only root can change them
 *     read      makes a ceiling of one file
 *     bounds    says whether a path, a variable or a page is beneath the ceilings
 *     impose    lowers a policy to them, and adds what they force
 *     network   is their part in the decisions on connections and requests
 *
 * Trust:     the files are root's. Everything else is the user's: the other layers, the environment, and
 *            every link that root does not own.
 * Invariant: each file holds by itself, so a further one can only take away. */
#pragma once

#include "policy/places.h"
#include "policy/policy.h"

#define MANAGED_FILE SYSTEM_CONFIG "/managed.yaml"
#define MANAGED_DIRECTORY SYSTEM_CONFIG "/managed.d"

struct managed_key {
    enum {
        MANAGED_UNDECIDED,
        MANAGED_NOT,    /* it may not stand in the file; `instead` says why */
        MANAGED_ADDS,   /* its entries are added to every policy */
        MANAGED_FIXES,  /* its value is the only one */
        MANAGED_LOWERS, /* its value is the widest */
        MANAGED_LISTS,  /* what it does not list is out of reach */
    } how;
    const char *instead;
};

extern const struct managed_key managed_keys[KEYS];

/* The keys that only a managed policy has. */
enum managed_own_key { OWN_WORKSPACES, OWN_PERMISSIVE, OWN_SHIM_OFF, OWN_KEYS };

extern const struct key_info managed_own_keys[OWN_KEYS];

/* A JSON Schema of those two tables. */
MUST_USE int managed_schema(struct arena *a, struct buf *out, struct error *err);

/* A list, which is a bound even if it is empty. */
struct bound {
    struct origin origin;  /* its file is NULL if there is no bound */
    const char *closed_by; /* the key for whose sake it is empty, if the file does not have it */
    struct strings paths;  /* canonical */
};

/* One file. */
struct ceiling {
    struct policy policy; /* as it is written */
    struct bound bounds[KEYS];
    struct entries own[OWN_KEYS];
    struct bound workspaces;
};

struct managed {
    LIST(struct ceiling) ceilings;
};

/* An entry of another layer that has no effect, and the line that overrules it. */
struct overruled {
    enum key key;
    struct entry entry;
    struct origin by;
};

/* files.c */

/* *ret is NULL if this machine has no managed policy. Every doubt is a failure. */
MUST_USE int managed_load(struct arena *a, const char *workspace, const struct managed **ret,
                          struct error *err);

/* -EPERM, with the cure, if anyone but root could change what the absolute `path` leads to. */
MUST_USE int path_check_only_root(struct arena *a, const char *path, struct error *err);

/* The same for what is at `path` itself, which may be a link. Its parent is canonical. */
MUST_USE int link_check_only_root(struct arena *a, const char *path, struct error *err);

/* read.c. Whoever owns the file. */
MUST_USE int managed_read(struct managed *m, struct arena *a, const char *file, const char *workspace,
                          struct error *err);

/* bounds.c. Each takes NULL for `m`, and returns the line that forbids the thing, or NULL. */

/* `key` is KEY_READ, KEY_WRITE, KEY_SOCKETS or KEY_REVEAL, and the path is canonical. */
const struct origin *managed_forbids_path(const struct managed *m, enum key key, const char *path);
const struct origin *managed_forbids_workspace(const struct managed *m, const char *path);
const struct origin *managed_forbids_variable(const struct managed *m, const char *name);

/* The line that sets this check or variable for everyone. */
const struct origin *managed_forces_name(const struct managed *m, enum key key, const char *name);

struct page;
const struct origin *managed_forbids_page(const struct managed *m, const struct page *page);

/* For OWN_PERMISSIVE and OWN_SHIM_OFF. */
const struct origin *managed_forbids(const struct managed *m, enum managed_own_key key);

/* -EPERM: "WHAT is not allowed by the managed policy", with the line. */
MUST_USE PRINTF(3, 4) int managed_refuse(const struct origin *by, struct error *err, const char *what, ...);

/* Makes it a denial by that line, which nothing lifts. */
struct decision;
void managed_deny(const struct origin *by, const char *key, struct decision *d);

/* For a denial that has its words already: adds that the line is the managed policy's, and offers no cure. */
void managed_claim(const struct origin *by, struct decision *d);

/* impose.c */

/* A flag that asks for too much is -EPERM. What a file asks for is overruled, since one file serves many
 * machines. May be repeated once entries have been added. */
MUST_USE int managed_impose(const struct managed *m, const struct places *places, const char *workspace,
                            struct policy *p, struct error *err);
