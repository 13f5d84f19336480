/* policy: what has been asked for, each entry with its origin. No I/O.
 *
 * Invariant: every entry has passed its key's check, whether it came from a file or a flag. */
#pragma once

#include "policy/net.h"
#include "policy/syntax.h"

enum key {
    KEY_WORKSPACE,
    KEY_READ,
    KEY_WRITE,
    KEY_HIDE,
    KEY_GUARD,
    KEY_MASK,
    KEY_REVEAL,
    KEY_SOCKETS,
    KEY_HARD_LINKS,
    KEY_PASS,
    KEY_SET,
    KEY_PRESET,
    KEY_UNLISTED,
    KEY_ALLOW,
    KEY_DENY,
    KEY_PUBLISH,
    KEY_HOST_PORTS,
    KEY_PROXY,
    KEY_CA,
    KEY_QUIET,
    KEY_SECRETS,
    KEY_AGENT_COMMAND,
    KEY_AGENT_INSTALL,
    KEY_AGENT_ALWAYS,
    KEY_AGENT_YOLO,
    KEY_AGENT_MOVED,
    KEY_AGENT_INSTRUCTIONS,
    KEY_AGENT_SETTINGS,
    KEY_AGENT_SHOW,
    KEY_AGENT_ENDPOINTS,
    KEY_MEMORY,
    KEY_PROCESSES,
    KEY_CPUS,
    KEY_TIME,
    KEY_TMP,
    KEY_GPU,
    KEY_VM,
    KEY_VM_KERNEL,
    KEY_VM_MEMORY,
    KEY_VM_CPUS,
    KEY_VM_ACCEL,
    KEY_VM_FILES,
    KEY_VM_ROOT,
    KEY_VM_DOCKER,
    KEY_RULES,
    KEY_CHECKS,
    KEY_MCP,
    KEY_LOG_SIZE,
    KEY_SYSLOG,
    KEY_GIT_HOSTS,
    KEY_GIT_REPOS,
    KEY_PUSH_DEFAULT,
    KEY_SSH_KEYS,
    KEY_SSH_HOSTS,
    KEY_SSH_COMMITS,
    KEY_OPEN,
    KEY_CLIPBOARD,
    KEY_X11,
    KEY_WAYLAND,
    KEY_BUS,
    KEY_SOUND,
    KEYS
};

/* From the narrowest to the widest, but that neither of `read` and `clone` is narrower than the other. */
enum workspace_mode { WORKSPACE_NONE, WORKSPACE_READ, WORKSPACE_CLONE, WORKSPACE_REVIEW, WORKSPACE_WRITE };
enum hard_links { HARD_LINKS_COPY, HARD_LINKS_KEEP };

struct entry {
    const char *text;  /* KEY_SET: the variable's name */
    const char *value; /* KEY_SET */
    const char *base;  /* KEY_HIDE, KEY_GUARD: a directory, besides the workspace, that it is relative to */
    bool private;      /* KEY_ALLOW */
    unsigned number;   /* a port, or which of the key's choices */
    struct net_rule *rule;   /* KEY_ALLOW, KEY_DENY */
    const struct node *node; /* a structured value; the key's check blames its lines itself */
    const void *detail;      /* what the check made of it */
    struct origin origin;
};

struct entries {
    struct entry *items;
    size_t len;
};

struct policy {
    struct arena *arena; /* borrowed; holds all the rest */
    struct entries keys[KEYS];
    struct strings files; /* every file that was read */

    /* Set by managed_impose. */
    const struct managed *managed; /* or NULL */
    LIST(struct overruled) overruled;
};

struct key_info {
    const char *section, *name; /* a section that is one key has the name "" */
    enum { SHAPE_SINGLE, SHAPE_LIST, SHAPE_MAP } shape;
    /* ORDERED: an earlier choice is narrower. CEILING: so is a lower number, and having none is widest. */
    enum { WIDENS, NARROWS, ORDERED, CEILING } effect;
    int (*check)(struct arena *a, struct entry *e, struct error *err);
    const char *choices;          /* separated by spaces */
    bool structured;              /* an item may be a map; for SHAPE_MAP, a value may be anything */
    const struct syntax *members; /* if structured: that map's keys; for SHAPE_MAP, one row for any value */
    unsigned is;                  /* what one item may be, where the above does not tell: see syntax.h */
    const char *about;            /* for the schema */
    const char *about_section;    /* likewise; on one key of each section */
};

extern const struct key_info policy_keys[KEYS];

enum { KEY_TEXT_MAX = 64 };

/* "network.allow". Returns `out`. */
const char *key_text(const struct key_info *k, char out[KEY_TEXT_MAX]);

MUST_USE int policy_defaults(struct arena *a, struct policy *ret, struct error *err);

/* Checks and normalises the entry, and adds it. Its strings must last as long as the arena. */
MUST_USE int policy_add(struct policy *p, enum key key, struct entry e, struct error *err);

/* The entry that decides a key with choices: the last. */
const struct entry *policy_choice(const struct policy *p, enum key key);

/* The same for a key that may have no entry: NULL if so. */
const struct entry *policy_last(const struct policy *p, enum key key);

/* The value that env.set gives the variable, or NULL. */
const char *policy_variable(const struct policy *p, const char *name);

/* Whether adding the entry would let the workload do something that `p` does not. */
bool policy_is_widened_by(const struct policy *p, enum key key, const struct entry *e);

/* Adds the entries of `layer`, which shares the arena. */
MUST_USE int policy_merge(struct policy *p, const struct policy *layer, struct error *err);

/* Fails if the network is switched off, and yet the same or a later layer grants some of it. */
MUST_USE int policy_network(const struct policy *p, struct net_policy *ret, struct error *err);

/* Puts "FILE:LINE", or the flag's value, in front of an error about this entry. */
MUST_USE int policy_blame(const struct entry *e, struct error *err);
