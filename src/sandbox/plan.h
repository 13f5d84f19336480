/* plan: everything that a back end needs to build one sandbox, with every question already answered.
 *
 * Invariant: paths are canonical, and the same inside as on the host. Mounts and covers are sorted with
 *            parents first. What no mount shows does not exist inside. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "policy/policy.h"
#include "policy/ssh.h"
#include "sandbox/certificates.h"
#include "workspace/copies/copies.h"
#include "workspace/remembered.h"
#include "workspace/search/outset.h"

/* paddock's own directory inside. At the top, where no grant can get in its way. */
#define INSIDE_DIR "/.paddock"
#define INSIDE_BIN INSIDE_DIR "/bin"
#define INSIDE_SOCKET INSIDE_DIR "/socket"
#define INSIDE_AGENT INSIDE_DIR "/ssh-agent"
#define INSIDE_SIGNER INSIDE_BIN "/paddock-sign"
#define INSIDE_TRUST INSIDE_DIR "/trust"

struct mount {
    /* Where two want the same path, the earlier kind wins. */
    enum mount_kind {
        MOUNT_HOST,    /* the host's file or directory */
        MOUNT_OWN,     /* `source`, which is paddock's: the private home, or its executable */
        MOUNT_SCRATCH, /* an empty directory that lasts for the run */
        MOUNT_LINK,    /* a symbolic link to `source` */
    } kind;
    const char *path, *source;
    bool writable;

    /* For the planner and `why`; these do not reach the back end. */
    const char *rule;
    bool asked_for;   /* by the policy, not found by default */
    bool public_only; /* shows only what everyone may read */

    /* A MOUNT_HOST whose changes go to a layer, and not to the host. The planner says which; the supervisor
     * gives each its `upper` and `work`, and a clone the `source` that is shown in place of the host's. */
    enum { NOT_LAYERED, LAYERED_REVIEW, LAYERED_CLONE } layered;
    const char *upper, *work;

    bool lent; /* a MOUNT_HOST that only a permissive run has */
};

/* The rule of every such mount, and of what is hidden in them for not being ordinary. */
extern const char plan_lent_rule[], plan_unlent_rule[];

/* What is shown in place of a file that holds secrets. */
struct stand_in {
    struct slice content;
    const char *rule;
    bool revealable;               /* paddock chose to mask it, so the user may choose otherwise */
    const struct masking *masking; /* how it was made of the user's file; NULL if it was not */
};

struct cover {
    /* Where two want the same path, the earlier kind wins. */
    enum cover_kind {
        COVER_HIDE,    /* neither readable nor writable */
        COVER_REPLACE, /* shows the generated file `source` instead */
        COVER_GUARD,   /* read-only */
        COVER_PIN,     /* cannot be renamed or removed */
    } kind;
    const char *path, *source;
    const char *rule;                /* for `why` */
    const struct stand_in *stand_in; /* likewise; only for COVER_REPLACE, and may be NULL */

    /* If not NULL, a guard or replacement shows this entry of the plan's `copies` instead, writable. */
    const char *copy;
    enum copy_kind copy_kind; /* for the supervisor */

    /* Likewise: the rule of a guard that wanted the same path. */
    const char *displaced_guard;
};

/* Appears read-only, as INSIDE_DIR/name. */
struct generated {
    const char *name;
    struct slice content;
    bool private; /* programs refuse credentials that others could read */
};

/* A .env or credential file that git does not vouch for. */
struct masked_file {
    struct remembered file;
    struct strings fields; /* those that are masked, if any */
    const char *problem;   /* why it is hidden instead, or NULL */
    bool to_remember;
};

/* Something of the host's home that the private home gets a copy of, to change as it likes. */
struct seed {
    const char *path;
    const char *source, *text; /* one of the two */
};

struct ports {
    uint16_t *items;
    size_t len;
};

struct plan {
    LIST(struct mount) mounts;
    LIST(struct cover) covers;
    LIST(struct generated) files;
    const char *copies;     /* the directory of private copies, or NULL */
    struct strings sockets; /* the host's sockets, or directories of them, that may be connected to */
    struct strings devices; /* the host's device nodes, besides the harmless ones that every sandbox has */
    uint32_t scratch_kib;   /* the size of each MOUNT_SCRATCH; 0 for the kernel's default */

    bool in_machine; /* every command is given to paddock-vm, to run in the guest */
    bool joins;      /* set by a keeper: the command is a further one */
    struct strings argv, env;
    const char *cwd;
    uint32_t terminals; /* bit n: standard descriptor n is to be the run's pty */
    bool traced;        /* the accesses to files that fail are reported */

    const char *distrust; /* for the user: why something of theirs is missing inside; or NULL */

    const struct managed *managed; /* for `why`; or NULL */

    unsigned desktop; /* for plan_opens; it does not reach the back end */

    bool commands_apart; /* none may signal another, so that a check is safe from the workload */

    bool gateway;
    struct ports named_ports; /* those that allow rules name */
    struct ports host_ports;

    bool agent; /* the gateway listens on INSIDE_AGENT. The next two do not reach the back end */
    struct ssh_policy ssh;
    const char *real_agent; /* the user's socket, or NULL */

    struct strings trust_files;       /* made empty, under INSIDE_TRUST */
    struct strings trust_directories; /* the n-th also shows the files of INSIDE_TRUST/n */
    struct certificates certificates; /* for the supervisor; it does not reach the back end */
    LIST(struct seed) seeds;          /* likewise */
    LIST(struct masked_file) masked;  /* likewise */

    /* For the supervisor too: what the search has listed, and what the sweep starts from. */
    LIST(struct searched_tree) searched;
    struct outset outset;
    struct outset in_layers; /* for layer_guards_store */
    struct strings linkable; /* the folders of packages and of git's objects, which may hold hard links */
};

/* The innermost mount, not a link, at or above `path`. NULL if there is none. */
const struct mount *plan_mount_at(const struct plan *p, const char *path);

/* Whether the socket of KEY_X11, KEY_WAYLAND, KEY_BUS or KEY_SOUND was asked for, and found. */
static inline bool plan_opens(const struct plan *p, enum key key)
{
    return p->desktop >> (key - KEY_X11) & 1;
}

void plan_encode(const struct plan *p, struct buf *out);
MUST_USE int plan_decode(struct arena *a, struct slice bytes, struct plan *ret, struct error *err);

enum { PLAN_BYTES_MAX = 256 * 1024 * 1024 };
